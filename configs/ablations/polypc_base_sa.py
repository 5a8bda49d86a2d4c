# Table 7: plain set abstraction in place of Res-SA.
_base_ = ["../polypc_base.py"]

model = dict(backbone=dict(layer="SA"))
