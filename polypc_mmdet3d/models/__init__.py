"""The supernet: search spaces, entangled layers, Res-SA, the backbone and the heads."""

from polypc_mmdet3d.upstream.mmcv_ext import install_stand_in

install_stand_in()
