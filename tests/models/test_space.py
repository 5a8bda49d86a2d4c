from collections import Counter

import pytest

from polypc_mmdet3d.engine.config import load_config
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.models.space import Space, Stage
from polypc_mmdet3d.seeding import generator
from tests.support import ROOT


def spaces(name):
    tasks = load_config(ROOT / "configs" / f"polypc_{name}.py").model.tasks
    return {task: Space.from_config(entry.space) for task, entry in tasks.items()}


def test_paper_spaces_have_the_supplements_widths_and_centres():
    base, large = spaces("base"), spaces("large")
    assert {task: space.smallest.widths for task, space in base.items()} == {
        "cls": [64, 128, 256, 256, 256],
        "seg": [32, 64, 128, 256, 512],
        "det": [64, 128, 256, 256, 256],
    }
    assert {task: space.largest.widths for task, space in large.items()} == {
        "cls": [80, 144, 144, 288, 560],
        "seg": [48, 80, 144, 288, 560],
        "det": [144, 288, 544, 544, 544],
    }
    assert base["det"].largest.stages[3] == Stage(256, 10, 1.36, 1, 288, 5, 0.75)
    assert large["seg"].smallest.stages[2] == Stage(256, 48, 0.36, 2, 256, 4, 0.5)


def test_samples_are_uniform_and_read_back():
    space = spaces("base")["seg"]
    drawn = [space.sample(generator(step)) for step in range(900)]
    assert all(250 < count < 350 for count in Counter(each.stages[1].width for each in drawn).values())
    assert all(space.read_architecture(each.to_dict(), "file") == each for each in drawn[:20])


def test_an_architecture_outside_the_space_is_refused():
    space = spaces("base")["seg"]
    with pytest.raises(UserError, match=r"'file.stem' is 33. Choose one of \(32, 40, 48\)"):
        space.read_architecture(space.smallest.to_dict() | {"stem": 33}, "file")
