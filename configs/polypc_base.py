# The paper's base model. A group is what one of its 24 GPUs holds.
_base_ = [
    "_base_/runtime.py",
    "_base_/schedules/cosine.py",
    "_base_/spaces/base.py",
    "_base_/tasks/modelnet40.py",
    "_base_/tasks/s3dis.py",
    "_base_/tasks/detection.py",
]

model = dict(
    type="PolyPC",
    backbone=dict(type="ResSABackbone", in_channels=32),
    tasks=dict(
        cls=dict(_base_._modelnet40, space=_base_._base_spaces.cls),
        seg=dict(_base_._s3dis, space=_base_._base_spaces.seg),
        det=dict(_base_._sunrgbd, space=_base_._base_spaces.det),
    ),
)
train_dataloader = dict(num_workers=8)
