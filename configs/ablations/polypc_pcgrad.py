# Table 8: PCGrad.
_base_ = ["../polypc_base.py"]

custom_hooks = [dict(type="TGBHook", weighting=dict(type="EvenWeights"), merging=dict(type="PCGrad"))]
