"""Between a user's axes and units and the project's, which are z up and metres."""

from dataclasses import dataclass

import numpy as np

from polypc_mmdet3d.errors import check_choice

UNITS = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
# The user's axes that become x, y and z, counted from 1 and signed. Each is a rotation, so nothing is mirrored.
UP_AXES = {"z": (1, 2, 3), "y": (1, -3, 2), "x": (2, 3, 1), "-z": (1, -2, -3), "-y": (1, 3, -2), "-x": (2, -3, -1)}
_CORNERS = np.array([[x, y, z] for z in (0, 1) for x, y in ((0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5))])


@dataclass(frozen=True)
class Frame:
    """None means that the user did not say: z and metres are assumed, and a scan that speaks against it is refused.

    In either frame a box is its bottom centre, its length, width and height, and its turn about the upward axis.
    """

    up: str | None = None
    units: str | None = None

    def __post_init__(self) -> None:
        check_choice(self.up or "z", "--up", UP_AXES)
        check_choice(self.units or "m", "--units", UNITS)

    @property
    def metres(self) -> float:
        return UNITS[self.units or "m"]

    def to_project(self, xyz: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        out = np.empty(xyz.shape) if out is None else out
        for ours, theirs in enumerate(UP_AXES[self.up or "z"]):
            np.multiply(xyz[..., abs(theirs) - 1], np.sign(theirs) * self.metres, out=out[..., ours])
        return out

    def to_user(self, xyz: np.ndarray) -> np.ndarray:
        return xyz @ self.to_project(np.eye(3)).T / self.metres**2

    def boxes_to_project(self, boxes: np.ndarray) -> np.ndarray:
        return np.hstack([self.to_project(boxes[:, :3]), boxes[:, 3:6] * self.metres, boxes[:, 6:]])

    def boxes_to_user(self, boxes: np.ndarray) -> np.ndarray:
        return np.hstack([self.to_user(boxes[:, :3]), boxes[:, 3:6] / self.metres, boxes[:, 6:]])


def box_corners(boxes: np.ndarray) -> np.ndarray:
    """Return (P, 8, 3) for z-up boxes: round the bottom, then round the top."""
    x, y, z = np.moveaxis(_CORNERS * boxes[:, None, 3:6], -1, 0)
    cos, sin = np.cos(boxes[:, 6:]), np.sin(boxes[:, 6:])
    return boxes[:, None, :3] + np.stack([x * cos - y * sin, x * sin + y * cos, z], -1)
