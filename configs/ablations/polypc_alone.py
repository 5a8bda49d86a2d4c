# Table 5: one subnet, trained alone from scratch. For a searched one, add
# --cfg-options architectures=work_dirs/polypc_base/search/searched.py
_base_ = ["../polypc_base.py"]

architectures = "smallest"
model = dict(tasks=dict(seg=None, det=None))
