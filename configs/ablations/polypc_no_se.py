# No squeeze and excitation.
_base_ = ["../polypc_base.py"]

model = dict(backbone=dict(se=False))
