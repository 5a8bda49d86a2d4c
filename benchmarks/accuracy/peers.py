"""Training and scoring a peer on a task's own batches, with the peer's own optimiser."""

from collections.abc import Callable
from functools import partial
from math import cos, pi

import torch
from mmengine.config import Config, ConfigDict
from torch import nn

from benchmarks import peers
from benchmarks.measure import DEVICE
from benchmarks.recipes import stock_config
from polypc_mmdet3d.engine.loading import BatchLoader
from polypc_mmdet3d.models.space import Space
from polypc_mmdet3d.tasks.task import Task


def _cosine(done: float) -> float:
    return (1 + cos(pi * done)) / 2


# The optimiser, the schedule and the gradient's limit. Those of seg and det are from mmdet3d's configs.
_RECIPES: dict[str, tuple[Callable, Callable[[float], float], float]] = {
    "cls": (partial(torch.optim.AdamW, lr=0.002, weight_decay=0.05), _cosine, 1),
    "seg": (partial(torch.optim.Adam, lr=0.001, weight_decay=0.001), _cosine, torch.inf),
    "det": (
        partial(torch.optim.AdamW, lr=0.008, weight_decay=0.01),
        lambda done: 0.1 ** ((done >= 24 / 36) + (done >= 32 / 36)),
        10,
    ),
}
_PAPERS = (partial(torch.optim.AdamW, lr=0.008, weight_decay=0.05), _cosine, 10)


def train(task: Task, config: Config, shrunk: bool, papers_optimiser: bool) -> nn.Module:
    seed, steps = config.randomness.seed, config.train_cfg.max_iters
    torch.manual_seed(seed)
    model = _build(task, shrunk).to(DEVICE)
    make, schedule, limit = _PAPERS if papers_optimiser else _RECIPES[task.name]
    optimiser = make(model.parameters())
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: schedule(step / steps))
    batches = partial(task.training_batch, seed, groups=range(task.groups))
    task.survey()
    for batch in BatchLoader(batches, steps, config.train_dataloader, "train_dataloader").starting_at(0):
        optimiser.zero_grad()
        peers.loss_on(task.name, batch.to(DEVICE))(model).backward()
        nn.utils.clip_grad_norm_(model.parameters(), limit)
        optimiser.step()
        scheduler.step()
    return model.eval()


@torch.no_grad()
def score(model: nn.Module, task: Task, split: str) -> float:
    metric, summaries = task.build_metric(split), []
    for indices in task.scoring_batches(split):
        samples = [task.scoring_sample(split, index) for index in indices]
        predictions = task.kind.predict(
            lambda points: peers.predict(task.name, model, points.to(DEVICE)),
            [sample.points for sample in samples],
            task.group_size,
        )
        summaries += map(metric.summarise, samples, predictions)
    return float(metric.compute_metrics(summaries)[metric.steadier or metric.primary])


def _build(task: Task, shrunk: bool) -> nn.Module:
    """A shrunk peer has about as many parameters as tiny's smallest subnet, and tiny's balls, head and dropout."""
    head = task.entry["head"]
    if task.name == "cls":
        return peers.Classifier(20, ((128, 0.25, 16), (32, 0.5, 32)), head.dropout) if shrunk else peers.Classifier()
    stock = stock_config(peers.CONFIGS[task.name]).model
    if shrunk:
        stages = Space.from_config(task.entry["space"]).largest.stages
        stock.backbone.update(
            num_points=[stage.centres for stage in stages],
            radius=[stage.radius for stage in stages],
            num_samples=[stage.neighbours for stage in stages],
        )
        _narrow(stock.backbone, ("sa_channels", "fp_channels"), 5 / 16 if task.name == "seg" else 3 / 8)
    if task.name == "det":
        stock.bbox_head.update({key: value for key, value in head.vote_head.items() if key != "type"})
    else:
        stock.decode_head.ignore_index = -1
        if shrunk:
            _narrow(stock.decode_head, ("fp_channels",), 5 / 16)
            stock.decode_head.update(channels=stock.decode_head.fp_channels[-1][-1], dropout_ratio=head.dropout)
    return peers.build(stock)


def _narrow(settings: ConfigDict, keys: tuple[str, ...], factor: float) -> None:
    for key in keys:
        settings[key] = [[int(width * factor) for width in widths] for widths in settings[key]]
