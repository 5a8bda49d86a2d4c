# Table 8: gradient-magnitude homogenisation alone.
_base_ = ["../polypc_base.py"]

custom_hooks = [dict(type="TGBHook", weighting=dict(type="MagnitudeHomogenisation"), merging=dict(type="MeanGradient"))]
