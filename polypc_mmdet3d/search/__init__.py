"""Evolution search for each task's subnet."""

from polypc_mmdet3d.upstream.mmcv_ext import install_stand_in

install_stand_in()
