# The better recipe at tiny's size: minutes on a laptop.
_base_ = ["polypc_tiny_short.py", "_base_/recipes/plus.py"]

_tasks = _base_._plus
_tasks.cls.head.dropout = 0.0
_tasks.det.head.vote_head.vote_aggregation_cfg.num_point = 128
model = dict(tasks=_tasks)
