"""Tasks, and their kinds: everything that differs between classification, segmentation and detection."""

from polypc_mmdet3d.upstream.mmcv_ext import install_stand_in

install_stand_in()
