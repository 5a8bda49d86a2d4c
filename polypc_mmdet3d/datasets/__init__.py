"""Data sets, their transforms, and the converters that prepare them."""

from polypc_mmdet3d.upstream.mmcv_ext import install_stand_in

install_stand_in()
