# Minutes on a CPU, with no download: furniture and rooms that the package generates.
_base_ = ["polypc_tiny.py", "_base_/spaces/demo.py"]

model = dict(
    tasks=dict(
        cls=dict(
            kind=dict(num_points=256),
            dataset=dict(_delete_=True, type="GeneratedShapes"),
            augment=[],
            batch_size=16,
            group_size=16,
            space=_base_._demo_spaces.cls,
            head=dict(num_classes=4, pool_channels=(96,), channels=(48,)),
        ),
        seg=dict(
            kind=dict(num_points=512, block_size=2.0, stride=1.0, ignore_index=-1, least_points=64, colour_drop=0.3),
            dataset=dict(_delete_=True, type="GeneratedRooms", labels="points"),
            batch_size=8,
            group_size=8,
            space=_base_._demo_spaces.seg,
            head=dict(num_classes=7, fp_channels=((64,), (64,), (48,), (32,)), channels=32),
        ),
        det=dict(
            kind=dict(num_points=2048),
            dataset=dict(_delete_=True, type="GeneratedRooms", labels="boxes"),
            augment=[dict(type="RandomPose", flip=0.5, rotation=3.141593)],
            space=_base_._demo_spaces.det,
            head=dict(
                fp_channels=((64,), (64,)),
                vote_head=dict(
                    bbox_coder=dict(mean_sizes=[[0.8, 1.0, 0.8], [0.7, 0.7, 1.0], [0.8, 1.2, 0.85], [0.5, 0.95, 1.2]]),
                    vote_module_cfg=dict(in_channels=64, conv_channels=(64,)),
                    vote_aggregation_cfg=dict(num_point=64, radius=0.45, mlp_channels=[64, 64, 64]),
                    train_cfg=dict(pos_distance_thr=0.45, neg_distance_thr=0.7),
                    pred_layer_cfg=dict(in_channels=64, shared_conv_channels=(64,)),
                ),
            ),
        ),
    ),
)
train_cfg = dict(max_iters=800, val_interval=800)
custom_hooks = [dict(type="TGBHook", epoch_iters=50)]
default_hooks = dict(checkpoint=dict(interval=200))
search_cfg = dict(population=6, generations=3, parents=3, calibration_groups=6)
