# Base for minutes on one GPU: 3,000 steps on ModelNet40, and on the labels and boxes of the S3DIS rooms.
_base_ = ["polypc_base.py", "_base_/recipes/short.py"]

_boxes = _base_._s3dis_boxes

model = dict(
    tasks=dict(
        cls=dict(augment=_base_._short_augment.cls),
        seg=dict(augment=_base_._short_augment.seg, batch_size=48),
        det=dict(kind=dict(tile_size=5.0), dataset=_boxes.dataset, head=_boxes.head, batch_size=8),
    )
)
train_cfg = dict(max_iters=3000, val_interval=3000)
custom_hooks = [dict(type="TGBHook", epoch_iters=100)]
search_cfg = dict(population=12, generations=4, parents=4, total_params=4e6)
