# Table 6's EXP2: Res-SA and the search, with no SE and no TGB.
_base_ = ["polypc_plain_sum.py"]

model = dict(backbone=dict(se=False))
