"""A label for each point of a scene, learnt and predicted on upright blocks."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

import numpy as np
import torch
from mmdet3d.datasets.transforms import IndoorPatchPointSample
from mmdet3d.registry import TASK_UTILS
from mmdet3d.structures.points import DepthPoints
from torch import Tensor

from polypc_mmdet3d.datasets.frames import within_bounds
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.seeding import generator
from polypc_mmdet3d.structures import NO_LABEL, Sample
from polypc_mmdet3d.tasks.kind import Network, Results, TaskKind, move_to_scene_frame

_STOCK_MARGIN = 0.2


@TASK_UTILS.register_module()
class Segmentation(TaskKind):
    """The input is xyz about the block's axis, colour from 0 to 1, and xyz within the scene's bounds.

    Blocks are `block_size` metres wide in training and prediction alike; prediction places one every `stride` metres.
    Points labelled `ignore_index` are neither learnt nor scored. `least_points` replaces mmdet3d's test for a block
    worth training on, which asks for a dense scan.
    """

    channels = 9

    def __init__(
        self,
        num_points: int,
        block_size: float = 1.4,
        stride: float = 0.7,
        ignore_index: int = NO_LABEL,
        least_points: int | None = None,
    ) -> None:
        super().__init__(num_points)
        if not 0 < stride <= block_size or block_size <= 2 * _STOCK_MARGIN:
            raise UserError(f"'kind.block_size' must be above 0.4 and at least 'kind.stride', but is {block_size}.")
        self.block_size, self.stride, self.ignore_index = block_size, stride, ignore_index
        self._cut_block = IndoorPatchPointSample(
            num_points,
            block_size - 2 * _STOCK_MARGIN,
            ignore_index=ignore_index,
            enlarge_size=_STOCK_MARGIN,
            min_unique_num=least_points,
        )

    def sample(self, results: Results, augment: Callable[[Results], Results] | None) -> Sample:
        move_to_scene_frame(results)
        scene = results["points"]
        columns = [scene.coord, scene.color / 255, torch.from_numpy(within_bounds(scene.coord.numpy()))]
        results["points"] = DepthPoints(torch.cat(columns, 1), self.channels, {"color": [3, 4, 5]})
        rows: np.ndarray | slice = slice(None)
        if augment:
            results = augment(self._cut_block(results))
            # A sparse block comes in file order, and ball query takes the first points that it meets.
            rows = self.draw_points(len(results["points"]))
        labels = torch.tensor(results["pts_semantic_mask"][rows], dtype=torch.long)
        return Sample(results["points"].tensor[rows], labels.masked_fill(labels == self.ignore_index, NO_LABEL))

    def predict(self, network: Network, clouds: Sequence[Tensor], batch_size: int) -> list[Tensor]:
        return [self._predict_scene(network, points, batch_size) for points in clouds]

    def _predict_scene(self, network: Network, points: Tensor, batch_size: int) -> Tensor:
        votes = None
        blocks = self._blocks(points[:, :2].numpy())
        while some := list(islice(blocks, batch_size)):
            rows, axes = (torch.from_numpy(np.stack(part)) for part in zip(*some, strict=True))
            inputs = points[rows]
            inputs[..., :2] -= axes[:, None]
            # A point near a block's rim has half its surroundings cut off, and counts for less there.
            centrality = (1 - 2 * inputs[..., :2].abs() / self.block_size).clamp(min=0.01).prod(-1, keepdim=True)
            scores = (network(inputs).cpu() * centrality).flatten(0, 1)
            votes = scores.new_zeros(len(points), scores.shape[1]) if votes is None else votes
            votes.index_add_(0, rows.flatten(), scores)
        assert votes is not None
        return votes.argmax(1)

    def _blocks(self, xy: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield `num_points` rows and their block's axis, until every point of every block has had a turn.

        There is a block wherever its axis is the nearest to some point, so none is a mere sliver of the scene's edge.
        """
        random = generator("blocks")
        steps = xy.astype(np.float64) / self.stride
        reach = self.block_size / self.stride / 2
        first = np.ceil(steps - reach).astype(np.int64)
        members, cells = [], []
        for shift in product(range(int(2 * reach) + 1), repeat=2):
            inside = np.flatnonzero((first + shift <= steps + reach).all(1))
            members.append(inside)
            cells.append(first[inside] + shift)
        rows, cell = np.concatenate(members), np.concatenate(cells)
        order = np.lexsort(cell.T)
        for block in np.split(order, np.flatnonzero(np.diff(cell[order], axis=0).any(1)) + 1):
            if not (np.round(steps[rows[block]]) == cell[block[0]]).all(1).any():
                continue
            turns = -(-len(block) // self.num_points)
            for turn in np.resize(random.permutation(rows[block]), (turns, self.num_points)):
                yield turn, (cell[block[0]] * self.stride).astype(np.float32)
