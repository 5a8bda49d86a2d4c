import pytest
import torch

from polypc_mmdet3d.engine.optim_wrapper import MultiTaskOptimConstructor
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.seeding import generator
from tests.support import small_model


def build():
    model, tasks = small_model()
    config = dict(type="MultiTaskOptimWrapper", optimizer=dict(type="MaskedAdamW", lr=0.01), max_skipped_in_a_row=3)
    return model, tasks, MultiTaskOptimConstructor(config)(model)


def step(model, tasks, wrapper, architectures, factor=1.0):
    usages = {task: model.usage(task, architecture) for task, architecture in architectures.items()}
    wrapper.zero_grad()
    for task, architecture in architectures.items():
        losses = model.losses(tasks[task].training_batch(0, 0, range(1)), task, architecture)
        wrapper.accumulate(task, sum(losses.values()) * factor, usages[task])
    return wrapper.update(usages, {})


@pytest.mark.parametrize("task", ["cls", "seg", "det"])
def test_a_step_on_one_task_changes_what_it_sampled_and_nothing_else(task):
    model, tasks, wrapper = build()
    step(model, tasks, wrapper, {name: space.largest for name, space in model.spaces.items()})  # Gives all momentum.
    before = {parameter: parameter.detach().clone() for parameter in model.parameters()}
    architecture = model.spaces[task].sample(generator(task))
    step(model, tasks, wrapper, {task: architecture})

    changed = {parameter: (parameter != values).view(len(values), -1) for parameter, values in before.items()}
    for other in set(tasks) - {task}:
        assert not any(changed[parameter].any() for parameter in model.private_parameters(other))
    for parameter, rows, columns in model.usage(task, architecture):
        assert changed[parameter][:rows, :columns].any()
        changed[parameter][:rows, :columns] = False
    assert not any(elements.any() for elements in changed.values())


def test_non_finite_steps_are_skipped_and_a_run_of_them_stops_training():
    model, tasks, wrapper = build()
    architectures = {"cls": model.spaces["cls"].smallest}
    step(model, tasks, wrapper, architectures, torch.inf)
    step(model, tasks, wrapper, architectures)
    before = wrapper.layout.weights.detach().clone()
    wrapper.balancer.record = pytest.fail
    assert [step(model, tasks, wrapper, architectures, torch.nan) for _ in range(2)] == [{"skipped": 2}, {"skipped": 3}]
    with pytest.raises(UserError, match=r"3 steps in a row.*the last in cls\."):
        step(model, tasks, wrapper, architectures, torch.nan)
    assert torch.equal(wrapper.layout.weights, before)
