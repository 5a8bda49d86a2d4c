"""A label for each point of a scene, learnt and predicted on upright blocks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch
from mmdet3d.registry import TASK_UTILS
from mmdet3d.structures.points import DepthPoints
from torch import Tensor

from polypc_mmdet3d.datasets.blocks import MARGIN, FloorPlan
from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.datasets.frames import moved_rows, robust_bounds, within_bounds
from polypc_mmdet3d.datasets.voxels import carry_labels, floor_cells
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.seeding import generator
from polypc_mmdet3d.structures import NO_LABEL, PointLabels, Sample
from polypc_mmdet3d.tasks.kind import CLOUDS_AT_ONCE, MAX_HEIGHT, Augment, Network, SceneKind

_TRIES, _LEAST_LABELLED = 10, 0.7
_MOST_TURNS, _VOXELS_ACROSS = 3, 56
_SLACK = 1e-6
"""Keeps rounding from leaving a point between two blocks that only touch."""


@TASK_UTILS.register_module()
class Segmentation(SceneKind):
    """The input is xyz about the block's axis, colour from 0 to 1, and xyz within the scene's bounds.

    Blocks are `block_size` metres wide in training and prediction alike; prediction places one every `stride` metres.
    Points labelled `ignore_index` are neither learnt nor scored. `least_points` replaces mmdet3d's test for a block
    worth training on, which asks for a dense scan. Training blanks the colour of the share `colour_drop` of its
    blocks. Above 0, the model also takes scans with no colour; at 1, it never looks at colour.
    """

    channels = 9

    def __init__(
        self,
        num_points: int,
        block_size: float = 1.4,
        stride: float = 0.7,
        ignore_index: int = NO_LABEL,
        least_points: int | None = None,
        colour_drop: float = 0.0,
        max_height: float = MAX_HEIGHT,
    ) -> None:
        super().__init__(num_points, max_height)
        if not 0 < stride <= block_size or block_size <= 2 * MARGIN:
            raise UserError(f"'kind.block_size' must be above 0.4 and at least 'kind.stride', but is {block_size}.")
        if not 0 <= colour_drop <= 1:
            raise UserError(f"'kind.colour_drop' must be from 0 to 1, but is {colour_drop}.")
        self.block_size, self.stride, self.ignore_index = block_size, stride, ignore_index
        self.least_points, self.colour_drop = least_points, colour_drop
        self.reads_colour, self.needs_colour = colour_drop < 1, colour_drop == 0

    @property
    def window(self) -> float:
        return self.block_size

    def sample(self, cloud: Cloud, augment: Augment | None) -> Sample:
        if augment:
            rows, axis = self._training_block(cloud)
            points, labels = self._inputs(cloud, rows), cloud.labels[rows]
            points[:, :2] -= axis
            results = augment(
                {"points": DepthPoints(points, self.channels, {"color": [3, 4, 5]}), "pts_semantic_mask": labels}
            )
            points, labels = results["points"].tensor.numpy(), results["pts_semantic_mask"]
            if self.colour_drop and np.random.random() < self.colour_drop:
                points[:, 3:6] = 0
        else:
            points, labels = self._inputs(cloud, np.arange(len(cloud.points), dtype=np.int32)), cloud.labels
        return Sample(
            torch.from_numpy(points), torch.from_numpy(np.where(labels == self.ignore_index, NO_LABEL, labels))
        )

    def survey(self, clouds: Iterable[Cloud]) -> None:
        for cloud in clouds:
            cloud.floor_plan  # noqa: B018

    def _training_block(self, cloud: Cloud) -> tuple[np.ndarray, np.ndarray]:
        """Draw as mmdet3d's `IndoorPatchPointSample` does: round a random point, until a block is full and labelled."""
        for _ in range(_TRIES):
            axis = cloud.points[np.random.randint(len(cloud.points)), :2].astype(np.float64)
            rows, full = cloud.floor_plan.draw_block(
                cloud.points, axis, self.block_size, self.num_points, self.least_points
            )
            if full and np.mean(cloud.labels[rows] != self.ignore_index) >= _LEAST_LABELLED:
                break
        return rows, axis - cloud.origin[:2]

    def _inputs(self, cloud: Cloud, rows: np.ndarray) -> np.ndarray:
        xyz = moved_rows(cloud.points, rows, cloud.origin)
        coloured = self.reads_colour and cloud.points.shape[1] > 3
        colour = cloud.points.take(rows, 0)[:, 3:] / np.float32(255) if coloured else np.zeros_like(xyz)
        return np.hstack([xyz, colour, within_bounds(xyz, cloud.bounds - cloud.origin)], dtype=np.float32)

    def launches(self, clouds: Sequence[Tensor], batch_size: int) -> Iterator[tuple[Tensor, Any]]:
        for scene, points in enumerate(clouds):
            blocks = self._blocks(np.ascontiguousarray(points[:, :3].numpy()), None)
            for inputs, note in self._launches(points, blocks, batch_size):
                yield inputs, (scene, note)

    def combine(self, clouds: Sequence[Tensor], outputs: Iterable[tuple[Any, Any]]) -> list[Tensor]:
        return [
            _votes(len(clouds[scene]), ((scores, note) for scores, (_, note) in launches)).argmax(1)
            for scene, launches in groupby(outputs, key=lambda launch: launch[1][0])
        ]

    def answer(self, network: Network, cloud: Cloud, every_point: bool = False) -> PointLabels:
        """A block of a dense scan is thinned at random, which leaves it as training blocks are."""
        xyz = moved_rows(cloud.points, np.arange(len(cloud.points), dtype=np.int32), cloud.origin)
        blocks = list(self._blocks(xyz, None if every_point else _MOST_TURNS * self.num_points))
        seen = np.zeros(len(xyz), bool)
        for rows, _ in blocks:
            seen[rows] = True
        places = np.cumsum(seen, dtype=np.int32) - 1
        points = torch.from_numpy(self._inputs(cloud, np.flatnonzero(seen).astype(np.int32)))
        launches = self._launches(points, ((places[rows], axis) for rows, axis in blocks), CLOUDS_AT_ONCE)
        votes = _votes(len(points), ((network(inputs), note) for inputs, note in launches)).numpy()
        return PointLabels(carry_labels(xyz, seen, votes, self.block_size / _VOXELS_ACROSS))

    def _blocks(self, xyz: np.ndarray, most: int | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each block's rows, in random order and no more than `most`, and its axis.

        There is a block wherever its axis is the nearest to some point, so none is a mere sliver of the scene's edge.
        All blocks follow one random order, so those that overlap vote on the same points.
        """
        plan, turn = FloorPlan(xyz, robust_bounds(xyz)), generator("blocks").random(len(xyz))
        for axis in floor_cells(xyz, self.stride)[0] * self.stride:
            rows = plan.rows_within(xyz, axis, self.block_size + _SLACK)
            if most and len(rows) > most:
                rows = rows[np.argpartition(turn[rows], most)[:most]]
            yield rows[np.argsort(turn[rows])], axis.astype(np.float32)

    def _launches(
        self, points: Tensor, blocks: Iterable[tuple[np.ndarray, np.ndarray]], batch_size: int
    ) -> Iterator[tuple[Tensor, tuple[Tensor, Tensor]]]:
        """Give each block as many turns of `num_points` as it takes. The note holds the rows and their weights."""
        turns = (
            (turn, axis)
            for rows, axis in blocks
            for turn in np.resize(rows, (-(-len(rows) // self.num_points), self.num_points))
        )
        while some := list(islice(turns, batch_size)):
            rows, axes = (torch.from_numpy(np.stack(part)) for part in zip(*some, strict=True))
            inputs = points[rows]
            inputs[..., :2] -= axes[:, None]
            # A point near a block's rim has half its surroundings cut off, and counts for less there.
            centrality = (1 - 2 * inputs[..., :2].abs() / self.block_size).clamp(min=0.01).prod(-1, keepdim=True)
            yield inputs, (rows.flatten().long(), centrality)


def _votes(size: int, outputs: Iterable[tuple[Tensor, tuple[Tensor, Tensor]]]) -> Tensor:
    votes = torch.zeros(0)
    for scores, (rows, centrality) in outputs:
        votes = votes if len(votes) else torch.zeros(size, scores.shape[-1])
        votes.index_add_(0, rows, (scores.cpu() * centrality).flatten(0, 1))
    return votes
