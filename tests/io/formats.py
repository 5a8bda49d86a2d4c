"""One cloud in every format, written by each format's own library where there is one."""

import laspy
import numpy as np
import trimesh
from pypcd4 import Encoding, PointCloud


def random_cloud(seed=0, count=200):
    random = np.random.default_rng(seed)
    return random.uniform([-2, -3, 0], [2, 3, 2.5], (count, 3)).round(3), random.integers(256, size=(count, 3))


def write_las(path, xyz, rgb, classes=None):
    header = laspy.LasHeader(point_format=7, version="1.4")
    header.offsets, header.scales = xyz.min(0).round(), np.full(3, 1e-3)
    las = laspy.LasData(header)
    las.xyz, (las.red, las.green, las.blue) = xyz, rgb.T * 257
    las.intensity = np.arange(len(xyz)) % 2**16
    if classes is not None:
        las.classification = classes
    las.write(path)


def _pcd(encoding):
    def write(path, xyz, rgb):
        packed = PointCloud.encode_rgb(rgb.astype(np.uint8))
        PointCloud.from_xyzrgb_points(np.column_stack([xyz.astype(np.float32), packed])).save(path, encoding)

    return write


def _ply(encoding):
    return lambda path, xyz, rgb: trimesh.PointCloud(xyz, rgb.astype(np.uint8)).export(path, encoding=encoding)


def _npy(path, xyz, rgb):
    with path.open("wb") as file:
        np.save(file, np.hstack([xyz, rgb]))


WRITERS = {
    "binary.ply": _ply("binary"),
    "ascii.ply": _ply("ascii"),
    "binary.pcd": _pcd(Encoding.BINARY),
    "compressed.pcd": _pcd(Encoding.BINARY_COMPRESSED),
    "cloud.las": write_las,
    "cloud.laz": write_las,
    "cloud.NPY": _npy,
    "cloud.bin": lambda path, xyz, rgb: np.hstack([xyz, rgb / 255]).astype(np.float32).tofile(path),
    "cloud.pts": lambda path, xyz, rgb: np.savetxt(
        path, np.column_stack([xyz, -rgb[:, 0], rgb]), "%g", header=str(len(xyz)), comments=""
    ),
}
