# The config that the files beside it were made with. It is as small as a config can be, and must not be changed.
_stage = dict(neighbours=4, depth=(0, 1), width=(4, 6), expansion=1, reduction=0.5)
_space = dict(stem=4, stages=[dict(_stage, centres=32, radius=0.5), dict(_stage, centres=16, radius=1.0)])
_common = dict(batch_size=2, group_size=2, space=_space)
_rooms = dict(type="GeneratedRooms", train_size=4, test_size=1)
_entropy = dict(type="mmdet.CrossEntropyLoss", reduction="sum")
_smooth = dict(type="mmdet.SmoothL1Loss", reduction="sum")
_vote_head = dict(
    type="BatchedVoteHead",
    num_classes=4,
    bbox_coder=dict(type="PartialBinBasedBBoxCoder", num_dir_bins=2, num_sizes=4, mean_sizes=[[1, 1, 1]] * 4),
    vote_module_cfg=dict(
        in_channels=4, gt_per_seed=3, conv_channels=(4,), vote_loss=dict(type="ChamferDistance", reduction="none")
    ),
    vote_aggregation_cfg=dict(type="PointSAModule", num_point=8, radius=0.5, num_sample=4, mlp_channels=[4, 4, 4]),
    pred_layer_cfg=dict(in_channels=4, shared_conv_channels=(4,), bias=True),
    center_loss=dict(type="ChamferDistance", reduction="sum"),
    **{f"{name}_loss": _entropy for name in ("objectness", "dir_class", "size_class", "semantic")},
    dir_res_loss=_smooth,
    size_res_loss=_smooth,
    train_cfg=dict(pos_distance_thr=0.5, neg_distance_thr=0.6, sample_mode="vote"),
    test_cfg=dict(sample_mode="seed", nms_thr=0.25, score_thr=0.05, per_class_proposal=True),
)

custom_imports = dict(imports=["polypc_mmdet3d.plugin"])
default_scope = "mmdet3d"
randomness = dict(seed=0)
model = dict(
    type="PolyPC",
    backbone=dict(type="ResSABackbone", in_channels=4),
    tasks=dict(
        cls=dict(
            _common,
            kind=dict(type="Classification", num_points=32),
            dataset=dict(type="ShapeDataset", data_root="shapes"),
            in_channels=6,
            head=dict(type="ClassificationHead", num_classes=2, pool_channels=(4,), channels=(4,)),
            metric=dict(type="ClassificationMetric"),
        ),
        seg=dict(
            _common,
            kind=dict(type="Segmentation", num_points=64, block_size=3.0, stride=3.0, least_points=8),
            dataset=dict(_rooms, labels="points"),
            in_channels=9,
            head=dict(type="SegmentationHead", num_classes=7, fp_channels=((4,), (4,)), channels=4),
            metric=dict(type="SegmentationMetric"),
        ),
        det=dict(
            _common,
            kind=dict(type="Detection", num_points=64),
            dataset=dict(_rooms, labels="boxes"),
            in_channels=4,
            head=dict(type="DetectionHead", fp_channels=((4,),), vote_head=_vote_head),
            metric=dict(type="DetectionMetric"),
        ),
    ),
)
train_dataloader = dict()
train_cfg = dict(type="MultiTaskTrainLoop", max_iters=4)
optim_wrapper = dict(
    type="MultiTaskOptimWrapper", constructor="MultiTaskOptimConstructor", optimizer=dict(type="MaskedAdamW", lr=0.05)
)
custom_hooks = [dict(type="TGBHook", epoch_iters=1)]
default_hooks = dict(sampler_seed=None, checkpoint=dict(type="AtomicCheckpointHook"))
log_processor = dict(by_epoch=False)
search_cfg = dict(population=2, generations=1, parents=1, calibration_groups=2)
