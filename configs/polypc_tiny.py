# Real data on a laptop: ModelNet40, and the labels and boxes of the S3DIS rooms.
_base_ = ["polypc_base.py", "_base_/spaces/tiny.py"]

_boxes = _base_._s3dis_boxes

model = dict(
    backbone=dict(in_channels=16),
    tasks=dict(
        cls=dict(
            kind=dict(num_points=512),
            augment=[dict(type="RandomPose", scale=(0.8, 1.25), shift=0.058)],
            batch_size=32,
            group_size=32,
            space=_base_._tiny_spaces.cls,
            head=dict(pool_channels=(128, 256), channels=(128,), dropout=0.2, label_smoothing=0.1),
        ),
        seg=dict(
            kind=dict(num_points=1024, least_points=512),
            batch_size=16,
            group_size=16,
            space=_base_._tiny_spaces.seg,
            head=dict(fp_channels=((96,), (96,), (64,), (64,)), channels=48, dropout=0.0),
        ),
        det=dict(
            kind=dict(num_points=4096, tile_size=5.0),
            dataset=_boxes.dataset,
            batch_size=8,
            group_size=8,
            space=_base_._tiny_spaces.det,
            head=dict(
                fp_channels=((96,), (96,)),
                vote_head=dict(
                    num_classes=_boxes.head.vote_head.num_classes,
                    bbox_coder=_boxes.head.vote_head.bbox_coder,
                    vote_module_cfg=dict(in_channels=96, conv_channels=(96,)),
                    vote_aggregation_cfg=dict(num_point=64, num_sample=12, mlp_channels=[96, 96, 96]),
                    pred_layer_cfg=dict(in_channels=96, shared_conv_channels=(96,)),
                ),
            ),
        ),
    ),
)
train_cfg = dict(max_iters=4000, val_interval=1000)
train_dataloader = dict(num_workers=0)
custom_hooks = [dict(type="TGBHook", epoch_iters=100)]
default_hooks = dict(checkpoint=dict(interval=500))
