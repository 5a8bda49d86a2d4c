import pytest
import torch
from mmdet3d.registry import MODELS

from polypc_mmdet3d.engine.config import load_config
from polypc_mmdet3d.seeding import generator
from tests.support import ROOT, assert_near, small_model

each_task = pytest.mark.parametrize("task", ["cls", "seg", "det"])


def loss_and_gradient(model, batch, task, architecture):
    loss = sum(model.losses(batch, task, architecture).values())
    gradients = torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)
    return loss.detach(), torch.cat([gradient.flatten() for gradient in gradients])


def test_every_parameter_is_shared_or_belongs_to_one_task():
    model, tasks = small_model()
    parts = [model.shared_parameters(), *map(model.private_parameters, tasks)]
    assert sorted(id(each) for part in parts for each in part) == sorted(map(id, model.parameters()))


def test_the_corner_is_the_least_shape_among_the_tasks_that_reach_a_layer():
    with torch.device("meta"):
        model = MODELS.build(load_config(ROOT / "configs" / "polypc_large.py").model)
    stage = model.backbone.stages[2].convs
    assert stage["last"].shared.shape == (256, 128)
    assert stage["offsets"].shared.shape == (128, 3)
    assert stage["squeeze"].shared is None
    assert list(stage["mid2_in"].below) == ["task_seg"]


@each_task
@pytest.mark.parametrize("seed", range(2))
def test_a_subnet_reads_nothing_but_its_usage(task, seed):
    model, tasks = small_model()
    architecture, batch = model.spaces[task].sample(generator(seed)), tasks[task].training_batch(0, 0, range(1))
    before = model.losses(batch, task, architecture)
    kept = [(usage, usage.parameter.detach().clone()) for usage in model.usage(task, architecture)]
    for parameter in model.parameters():
        parameter.data.fill_(torch.nan)
    for (parameter, rows, columns), values in kept:
        parameter.data.view(len(values), -1)[:rows, :columns] = values.view(len(values), -1)[:rows, :columns]
    torch.testing.assert_close(model.losses(batch, task, architecture), before, rtol=0, atol=0)


@each_task
def test_groups_give_the_same_together_as_alone(task):
    model, tasks = small_model()
    architecture, batch = model.spaces[task].largest, tasks[task].training_batch(0, 0, range(2))
    together = loss_and_gradient(model, batch, task, architecture)
    alone = [loss_and_gradient(model, batch.groups(group, group + 1), task, architecture) for group in range(2)]
    for found, *parts in zip(together, *alone, strict=True):
        assert_near(found, sum(parts) / 2, 1e-4)


@each_task
def test_bf16_gives_an_fp32_loss_close_to_fp32s(task):
    model, tasks = small_model()
    architecture, batch = model.spaces[task].smallest, tasks[task].training_batch(0, 0, range(2))
    exact, _ = loss_and_gradient(model, batch, task, architecture)
    model.precision = "bf16"
    rounded, gradient = loss_and_gradient(model, batch, task, architecture)
    assert rounded.dtype == torch.float32 and rounded != exact and gradient.isfinite().all()
    assert_near(rounded, exact, 0.15)


def test_calibration_forgets_the_past_and_spares_other_tasks():
    model, tasks = small_model()
    batches = {name: [task.calibration_batch(number) for number in range(2)] for name, task in tasks.items()}

    def predict(task):
        return model.predict(batches[task][0].points, task, model.spaces[task].smallest)

    model.calibrate(batches["cls"], "cls", model.spaces["cls"].smallest)
    first = predict("cls")
    model.calibrate(batches["seg"], "seg", model.spaces["seg"].smallest)
    assert torch.equal(predict("cls"), first)
    model.calibrate(batches["cls"][:1], "cls", model.spaces["cls"].largest)
    with pytest.raises(RuntimeError, match="not calibrated"):
        predict("cls")
    model.calibrate(batches["cls"], "cls", model.spaces["cls"].smallest)
    assert torch.equal(predict("cls"), first)


def test_calibration_reaches_every_norm_of_the_head():
    model, tasks = small_model()
    model.calibrate([tasks["det"].calibration_batch(0)], "det", model.spaces["det"].largest)
    means = [buffer for name, buffer in model.head("det").named_buffers() if name.endswith("running_mean")]
    assert len(means) == 6 and all(mean.any() for mean in means)
