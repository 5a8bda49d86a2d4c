# Can the detector learn at all? It trains alone, without augmentation, on the SUN RGB-D scenes that it is scored on.
_base_ = ["../polypc_tiny.py"]

_scenes = _base_._sunrgbd

model = dict(
    tasks=dict(
        cls=None,
        seg=None,
        det=dict(
            dataset=dict(_scenes.dataset, _delete_=True),
            train_split="test",
            augment=[],
            head=dict(vote_head=dict(num_classes=10, bbox_coder=_scenes.head.vote_head.bbox_coder)),
        ),
    )
)
train_cfg = dict(max_iters=1000)
val_cfg = val_dataloader = val_evaluator = None
