# The paper's large model.
_base_ = ["polypc_base.py", "_base_/spaces/large.py"]

model = dict(
    tasks=dict(
        cls=dict(space=_base_._large_spaces.cls),
        seg=dict(space=_base_._large_spaces.seg, kind=dict(num_points=16384)),
        det=dict(space=_base_._large_spaces.det),
    )
)
