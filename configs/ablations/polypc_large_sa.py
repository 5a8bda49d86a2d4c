# Table 7: plain set abstraction in place of Res-SA.
_base_ = ["../polypc_large.py"]

model = dict(backbone=dict(layer="SA"))
