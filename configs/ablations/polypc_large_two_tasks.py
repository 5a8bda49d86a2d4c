# Table 4's Poly-PC*: classification and segmentation only.
_base_ = ["../polypc_large.py"]

model = dict(tasks=dict(det=None))
