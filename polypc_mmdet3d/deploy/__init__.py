"""Exported models: writing them and running them."""

from polypc_mmdet3d.upstream.mmcv_ext import install_stand_in

install_stand_in()
