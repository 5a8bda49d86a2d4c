# Table 8: both halves of TGB, which is what polypc_base.py uses.
_base_ = ["../polypc_base.py"]

custom_hooks = [
    dict(type="TGBHook", weighting=dict(type="MagnitudeHomogenisation"), merging=dict(type="DirectionHomogenisation"))
]
