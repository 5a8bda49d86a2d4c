import io
from contextlib import redirect_stdout

import pytest
import torch

import polypc_mmdet3d.plugin  # noqa: F401
from polypc_mmdet3d.cli import main
from tests.support import SMALL, write_downloads


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs the demo and all that needs it, and one runs a file's other tests, which share fixtures."""
    items.sort(key=lambda item: "demo" not in item.fixturenames)
    for item in items:
        group = "demo" if "demo" in item.fixturenames else f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("downloads")
    write_downloads(folder)
    return folder


@pytest.fixture(scope="session")
def prepared(downloads, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / "data"
    main(["prepare", str(downloads), "--out", str(folder)])
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The work directory of two steps of the small config."""
    folder = tmp_path_factory.mktemp("trained")
    main(["train", str(SMALL), "--work-dir", str(folder)])
    return folder


@pytest.fixture(scope="session")
def searched(tmp_path_factory):
    """The searched checkpoint of a small model that has trained for long enough for scores to differ."""
    folder = tmp_path_factory.mktemp("searched")
    main(["train", str(SMALL), "--work-dir", str(folder), "--cfg-options", "train_cfg.max_iters=15"])
    main(["search", str(SMALL), str(folder / "iter_15.pth"), "--work-dir", str(folder)])
    return folder / "search" / "searched.pth"


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The work directory of `polypc demo`, with what it printed in `printed.txt`."""
    folder = tmp_path_factory.mktemp("demo")
    with redirect_stdout(io.StringIO()) as printed:
        main(["demo", "--work-dir", str(folder)])
    (folder / "printed.txt").write_text(printed.getvalue())
    return folder


@pytest.fixture
def refused(capsys):
    """Run a command that must exit 2, and return its message."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        assert stop.value.code == 2
        return capsys.readouterr().err

    return run


@pytest.fixture(autouse=True)
def two_threads_for_kernels(request):
    """A race in a kernel would not show on the one thread that `make test` gives a process."""
    before = torch.get_num_threads()
    torch.set_num_threads(2 if request.path.parent.name in ("ops", "models") else before)
    yield
    torch.set_num_threads(before)
