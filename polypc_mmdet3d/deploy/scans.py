"""From a user's scan to the cloud that a task takes, and from its answer back to the scan's frame and order."""

from functools import cached_property

import numpy as np

from polypc_mmdet3d.datasets.cloud import Cloud
from polypc_mmdet3d.datasets.voxels import carry_labels, floor_cells
from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.io.frame import Frame
from polypc_mmdet3d.io.meshes import sample_surface
from polypc_mmdet3d.io.scan import Scan, usable_rows
from polypc_mmdet3d.structures import NO_LABEL, Answer, FoundBoxes, PointLabels
from polypc_mmdet3d.tasks.kind import SceneKind, TaskKind

_SAMPLE = 2**16
_FEW_WINDOWS, _LEAST_IN_WINDOW = 300, 8
_STOREY, _HALL, _LEAST_ROOM, _NARROW_ROOM = (2.0, 4.0), 6.0, 2.0, 1.2
_CARRYING_VOXEL = 1e-3


class PlacedScan:
    """A scan, z up and in metres. Its `cloud` has the finite rows or, for a mesh, points drawn from its surface."""

    def __init__(self, scan: Scan, frame: Frame, name: str) -> None:
        self.scan, self.frame, self.name = scan, frame, name
        points = scan.points(frame)
        self.finite = usable_rows(points)
        if not self.finite.any():
            raise UserError(f"{name} has no point whose numbers are all finite.")
        points[~self.finite] = np.nan
        surface = None if scan.faces is None else sample_surface(points, scan.faces)
        points = points if self.finite.all() else points[self.finite]
        self._vertices = None if surface is None else points[:, :3]
        self.cloud = Cloud(points if surface is None else surface, np.zeros(0, np.int64))

    @cached_property
    def extent(self) -> np.ndarray:
        """In metres, without the outermost hundredth of the points, and without one stray point however few."""
        xyz = np.sort(self.cloud.points[:: len(self.cloud.points) // _SAMPLE + 1, :3], axis=0)
        outer = min(max(1, len(xyz) // 100), (len(xyz) - 1) // 2)
        return xyz[-1 - outer] - xyz[outer]

    @property
    def is_room_sized(self) -> bool:
        return bool(
            self.extent[:2].min() > _LEAST_ROOM
            or (self.extent.min() > _NARROW_ROOM and self.extent.max() > _LEAST_ROOM)
        )

    @property
    def other_upward_axis(self) -> str | None:
        """If the scan is higher than a storey and none was given: the axis along which it is one storey high."""
        if self.frame.up or self.extent[2] <= _STOREY[1]:
            return None
        return next((axis for axis in "yx" if _STOREY[0] <= self.extent["xy".index(axis)] <= _STOREY[1]), None)

    def check(self, kind: TaskKind, task: str) -> None:
        """Refuse a scan on which the task's answer would be wrong."""
        if kind.needs_colour and self.scan.rgb is None:
            why = "".join(f"; {note}" for note in self.scan.notes)
            raise UserError(
                f"{self.name} has no colour{why}, and the task '{task}' needs colour. Name its colours with --columns "
                "and --colour-range, choose other tasks with --task, or train with 'kind.colour_drop'."
            )
        if not isinstance(kind, SceneKind):
            return
        size = f"{self.name} is {' × '.join(f'{side:,.4g}' for side in self.extent.tolist())} m"
        units = "Give its units with --units (mm, cm, in, ft, or m if that is right), and its upward axis with --up."
        if self.extent[2] > kind.max_height and not self.frame.units:
            raise UserError(f"{size}, and the task '{task}' expects at most {kind.max_height:g} m of height. {units}")
        if self.other_upward_axis and self.extent[2] > _HALL and not self.frame.units:
            axis = self.other_upward_axis
            raise UserError(f"{size}, like a room on its side. Give --up {axis}, or --up z if that is right.")
        counts = floor_cells(self.cloud.points, kind.window, self.cloud.origin)[1]
        if (counts < _LEAST_IN_WINDOW).sum() > max(_FEW_WINDOWS, counts.sum() / 50):
            raise UserError(
                f"{size}, and its points lie too far apart for the task '{task}', which looks at {kind.window:g} m at "
                "a time. If it is not in those units, give --units."
            )

    def to_user(self, answer: Answer) -> Answer:
        if isinstance(answer, FoundBoxes):
            return answer._replace(boxes=self.frame.boxes_to_user(answer.boxes))
        if isinstance(answer, PointLabels):
            labels = np.full(len(self.finite), NO_LABEL)
            labels[self.finite] = answer.labels if self._vertices is None else self._of_vertices(answer.labels)
            return PointLabels(labels)
        return answer

    def _of_vertices(self, labels: np.ndarray) -> np.ndarray:
        assert self._vertices is not None
        xyz = (np.vstack([self.cloud.points[:, :3], self._vertices]) - self.cloud.origin).astype(np.float32)
        votes = np.eye(labels.max() + 1, dtype=np.float32)[labels]
        return carry_labels(xyz, np.arange(len(xyz)) < len(labels), votes, _CARRYING_VOXEL)[len(labels) :]
