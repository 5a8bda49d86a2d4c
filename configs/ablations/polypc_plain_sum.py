# Table 6's EXP3: no TGB, so the tasks' gradients are plainly summed.
_base_ = ["../polypc_base.py"]

custom_hooks = []
