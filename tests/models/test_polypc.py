import pytest
import torch
from mmdet3d.registry import MODELS

from polypc_mmdet3d.engine.config import load_config
from polypc_mmdet3d.ops import cpu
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


def assert_same_gradients(pairs):
    """Among a million ReLUs, one within rounding of zero often opens in only one of two runs, and shows as 1e-3."""
    errors = [(found - expected).norm() / expected.norm() for found, expected in pairs]
    assert min(errors) < 1e-4 and max(errors) < 5e-2


@each_task
def test_groups_give_the_same_together_as_alone(task):
    model, tasks = small_model()
    architecture, gradients = model.spaces[task].largest, []
    for step in range(4):
        batch = tasks[task].training_batch(0, step, range(2))
        together = loss_and_gradient(model, batch, task, architecture)
        first, second = (
            loss_and_gradient(model, batch.groups(group, group + 1), task, architecture) for group in range(2)
        )
        assert_near(together[0], (first[0] + second[0]) / 2, 1e-5)
        gradients.append((together[1], (first[1] + second[1]) / 2))
    assert_same_gradients(gradients)


@each_task
def test_the_number_of_threads_changes_no_activation(task):
    model, tasks = small_model({f"model.tasks.{task}.group_size": 8, f"model.tasks.{task}.batch_size": 8})
    batch, threads, results = tasks[task].training_batch(0, 0, range(1)), torch.get_num_threads(), []
    for count in (1, 3, threads):
        torch.set_num_threads(count)
        results.append(loss_and_gradient(model, batch, task, model.spaces[task].largest))
    assert results[0][0] == results[1][0]
    assert_near(results[0][1], results[1][1], 1e-5)


@each_task
def test_bf16_gives_fp32_losses_close_to_fp32s(task):
    model, tasks = small_model()
    architecture, batch = model.spaces[task].smallest, tasks[task].training_batch(0, 0, range(2))
    exact, *_ = model.losses(batch, task, architecture).values()
    model.precision = "bf16"
    rounded, *_ = model.losses(batch, task, architecture).values()  # A detector's later terms jump with its proposals.
    assert rounded.dtype == torch.float32 and rounded != exact
    assert_near(rounded, exact, 0.02)
    assert loss_and_gradient(model, batch, task, architecture)[1].isfinite().all()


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


@each_task
def test_the_fused_network_is_the_plain_one(task):
    (fused, tasks), (plain, _) = small_model(), small_model({"model.fused": False})
    architecture, gradients = fused.spaces[task].largest, []
    for step in range(6):
        batch = tasks[task].training_batch(0, step, range(2))
        losses, pair = zip(
            *(loss_and_gradient(model, batch, task, architecture) for model in (fused, plain)), strict=True
        )
        assert_near(*losses, 1e-4)
        gradients.append(pair)
    assert_same_gradients(gradients)
    for model in (fused, plain):
        model.calibrate([batch], task, architecture)
    torch.testing.assert_close(list(fused.buffers()), list(plain.buffers()), rtol=1e-4, atol=1e-5)
    assert_near(*(model.predict(batch.points, task, architecture)[0][0] for model in (fused, plain)), 1e-4)


def test_flops_are_those_of_the_stock_heads_and_the_papers_range():
    config = load_config(ROOT / "configs" / "polypc_base.py").model
    with torch.device("meta"):
        model = MODELS.build(config)
    stock_segmenter = 64 * (768 * 256 + 256**2) + 256 * (384 * 256 + 256**2) + 1024 * (320 * 256 + 256 * 128)
    stock_segmenter += 4096 * (4 * 128**2 + 128 * 13)
    assert model.head("seg").multiply_adds([4096, 1024, 256, 64, 16], [32, 64, 128, 256, 512]) == stock_segmenter
    for task, papers in {"cls": 2.9e9, "seg": 1.0e9, "det": 6.1e9}.items():
        space, points = model.spaces[task], config.tasks[task].kind.num_points
        assert (
            model.multiply_adds(task, space.smallest, points)
            < papers
            < model.multiply_adds(task, space.largest, points)
        )


@each_task
def test_a_subnet_keeps_its_weights_once_and_predicts_the_same(task, monkeypatch):
    model, tasks = small_model()
    architecture, (first, second) = model.spaces[task].largest, map(tasks[task].calibration_batch, range(2))
    model.calibrate([first], task, architecture)
    subnet, expected = model.subnet(task, architecture), model.predict(second.points, task, architecture)
    subnet(first.points)
    monkeypatch.setattr(cpu.layers, "laid_out", pytest.fail)
    torch.testing.assert_close(subnet(second.points), expected, rtol=0, atol=0)
