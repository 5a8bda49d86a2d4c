import errno
import os
import shutil
import signal

import pytest
import torch
from mmengine.runner import Runner

from polypc_mmdet3d.cli import main
from polypc_mmdet3d.engine.train_loop import MultiTaskTrainLoop
from polypc_mmdet3d.engine.work_dirs import find_checkpoints
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.files import exclusive
from tests.support import NO_VALIDATION, SMALL, small_config


def train(folder, *flags, interval=2):
    options = NO_VALIDATION | {"train_cfg.max_iters": 4, "default_hooks.checkpoint.interval": interval}
    settings = [f"{key}={value}" for key, value in options.items()]
    return ["train", str(SMALL), "--work-dir", str(folder), *map(str, flags), "--cfg-options", *settings]


def assert_same_end(*folders):
    torch.testing.assert_close(*(torch.load(each / "iter_4.pth")["state_dict"] for each in folders), rtol=0, atol=0)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    main(train(folder := tmp_path_factory.mktemp("unbroken")))
    return folder


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_the_step_and_stops(unbroken, tmp_path, monkeypatch, capsys, number):
    def interrupted(loop, step, draw=MultiTaskTrainLoop.architectures):
        if step == 2:
            signal.raise_signal(number)
        return draw(loop, step)

    monkeypatch.setattr(MultiTaskTrainLoop, "architectures", interrupted)
    handler = signal.getsignal(number)
    with pytest.raises(SystemExit) as stop:
        main(train(tmp_path, interval=100))
    assert stop.value.code == 128 + number and "--resume" in capsys.readouterr().err
    assert list(find_checkpoints(tmp_path)) == [3] and signal.getsignal(number) == handler
    main(train(tmp_path, "--resume"))
    assert_same_end(tmp_path, unbroken)


def test_resuming_passes_over_a_cut_checkpoint(unbroken, tmp_path, capsys, refused):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    os.truncate(folder / "iter_4.pth", 99999)
    main(train(folder, "--resume"))
    assert "iter_4.pth' is cut short or damaged. Taking the one before" in capsys.readouterr().err
    assert_same_end(folder, unbroken)
    for path in find_checkpoints(folder).values():
        os.truncate(path, 0)
    assert "Every checkpoint" in refused(*train(folder, "--resume"))


def test_a_second_run_overwrites_nothing(unbroken, trained, tmp_path, refused):
    saved = {path: path.read_bytes() for path in find_checkpoints(unbroken).values()}
    for other in (unbroken, trained):
        assert "would overwrite or delete" in refused(*train(unbroken, "--resume", other / "iter_2.pth"))
    with exclusive(unbroken):
        assert "Another run is writing" in refused(*train(unbroken, "--resume"))
    with pytest.raises(UserError, match="Add --resume"):
        Runner.from_cfg(small_config(unbroken)).train()
    assert saved == {path: path.read_bytes() for path in find_checkpoints(unbroken).values()}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
@pytest.mark.parametrize(
    ("command", "file"), [("train", "iter_6.pth"), ("search", "search/searched.pth"), ("export", "model.safetensors")]
)
def test_a_full_disk_is_named_and_spoils_nothing(unbroken, tmp_path, refused, command, file):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    (folder / "search").mkdir()
    for earlier in ("search/searched.pth", "model.safetensors"):
        (folder / earlier).write_text("earlier")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.suffix in (".pth", ".safetensors")}
    (partial := (folder / file).with_name(f".partial.{(folder / file).name}")).symlink_to("/dev/full")
    longer = [*train(folder, "--resume"), "train_cfg.max_iters=6", "default_hooks.checkpoint.max_keep_ckpts=1"]
    message = refused(*longer if command == "train" else (command, SMALL, folder / "iter_4.pth", "--work-dir", folder))
    assert f"{file}' cannot be written: {os.strerror(errno.ENOSPC)}" in message
    assert before == {path: path.read_bytes() for path in before} and not partial.is_symlink()
