from pathlib import Path

import pytest
import torch

from polypc_mmdet3d.engine import runs
from polypc_mmdet3d.engine.checkpoints import read_checkpoint
from polypc_mmdet3d.engine.work_dirs import find_checkpoints
from polypc_mmdet3d.errors import UserError
from tests.support import NO_VALIDATION, small_config

EVERY_STEP = NO_VALIDATION | {"default_hooks.checkpoint.interval": 1, "default_hooks.checkpoint.max_keep_ckpts": 1}


def test_a_checkpoint_stores_each_weight_once(tmp_path):
    model = runs.train(small_config(tmp_path, EVERY_STEP)).model
    assert list(find_checkpoints(tmp_path)) == [2]
    state = torch.load(tmp_path / "iter_2.pth", weights_only=True)["state_dict"]
    storages = {value.untyped_storage().data_ptr(): value.untyped_storage().nbytes() for value in state.values()}
    assert sum(storages.values()) == sum(each.nbytes for each in (*model.parameters(), *model.buffers()))


def test_a_finished_run_can_be_made_longer(tmp_path):
    runs.train(small_config(tmp_path, EVERY_STEP))
    runner = runs.train(small_config(tmp_path, EVERY_STEP | {"resume": True, "train_cfg.max_iters": 4}))
    assert runner.message_hub.get_scalar("train/lr").data[0][0] == pytest.approx(0.004)


def test_loading_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"polypc": Trap()}, tmp_path / "pickled.pth")
    with pytest.raises(UserError, match="not a Poly-PC checkpoint"):
        read_checkpoint(tmp_path / "pickled.pth")
    runs.train(small_config(tmp_path, EVERY_STEP))
    checkpoint = torch.load(tmp_path / "iter_2.pth")
    checkpoint["meta"]["config"] = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    torch.save(checkpoint, tmp_path / "iter_2.pth")
    runs.train(small_config(tmp_path, EVERY_STEP | {"resume": True}))
    assert not (tmp_path / "ran").exists()


def test_a_newer_format_is_refused(tmp_path):
    torch.save({"polypc": {"format_version": 99}}, tmp_path / "new.pth")
    with pytest.raises(UserError, match="format version 99"):
        read_checkpoint(tmp_path / "new.pth")
