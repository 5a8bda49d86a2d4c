# Table 8: dynamic weight average.
_base_ = ["../polypc_base.py"]

custom_hooks = [dict(type="TGBHook", weighting=dict(type="DynamicWeightAverage"), merging=dict(type="MeanGradient"))]
