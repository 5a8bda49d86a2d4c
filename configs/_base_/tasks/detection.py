# VoteNet's recipe, on SUN RGB-D and on the boxes round the furniture and doors of S3DIS.


def _summed(loss: str, weight: float, **options: object) -> dict:
    return dict(type=f"mmdet.{loss}", reduction="sum", loss_weight=weight, **options)


def _task(dataset: dict, mean_sizes: list) -> dict:
    vote_head = dict(
        type="BatchedVoteHead",
        num_classes=len(mean_sizes),
        bbox_coder=dict(
            type="PartialBinBasedBBoxCoder", num_dir_bins=12, num_sizes=len(mean_sizes), mean_sizes=mean_sizes
        ),
        vote_module_cfg=dict(
            in_channels=256,
            gt_per_seed=3,
            conv_channels=(256, 256),
            vote_loss=dict(type="ChamferDistance", mode="l1", reduction="none", loss_dst_weight=10.0),
        ),
        vote_aggregation_cfg=dict(
            type="PointSAModule",
            num_point=256,
            radius=0.3,
            num_sample=16,
            mlp_channels=[256, 128, 128, 128],
            normalize_xyz=True,
        ),
        pred_layer_cfg=dict(in_channels=128, shared_conv_channels=(128, 128), bias=True),
        objectness_loss=_summed("CrossEntropyLoss", 5.0, class_weight=[0.2, 0.8]),
        center_loss=dict(
            type="ChamferDistance", mode="l2", reduction="sum", loss_src_weight=10.0, loss_dst_weight=10.0
        ),
        dir_class_loss=_summed("CrossEntropyLoss", 1.0),
        dir_res_loss=_summed("SmoothL1Loss", 10.0),
        size_class_loss=_summed("CrossEntropyLoss", 1.0),
        size_res_loss=_summed("SmoothL1Loss", 10.0 / 3.0),
        semantic_loss=_summed("CrossEntropyLoss", 1.0),
        train_cfg=dict(pos_distance_thr=0.3, neg_distance_thr=0.6, sample_mode="vote"),
        test_cfg=dict(sample_mode="seed", nms_thr=0.25, score_thr=0.05, per_class_proposal=True),
    )
    return dict(
        kind=dict(type="Detection", num_points=20000),
        dataset=dataset,
        augment=[dict(type="RandomPose", flip=0.5, rotation=0.523599, scale=(0.85, 1.15))],
        batch_size=64,
        group_size=8,
        max_grad_norm=10.0,
        in_channels=4,
        head=dict(type="DetectionHead", fp_channels=((256, 256), (256, 256)), vote_head=vote_head),
        metric=dict(type="DetectionMetric"),
    )


_sunrgbd = _task(
    dict(type="SUNRGBDDetection", data_root="data/sunrgbd"),
    mean_sizes=[
        [2.114256, 1.620300, 0.927272],  # bed
        [0.791118, 1.279516, 0.718182],  # table
        [0.923508, 1.867419, 0.845495],  # sofa
        [0.591958, 0.552978, 0.827272],  # chair
        [0.699104, 0.454178, 0.756250],  # toilet
        [0.695190, 1.346299, 0.736364],  # desk
        [0.528526, 1.002642, 1.172878],  # dresser
        [0.500618, 0.632163, 0.683424],  # night_stand
        [0.404671, 1.071108, 1.688889],  # bookshelf
        [0.765840, 1.398258, 0.472728],  # bathtub
    ],
)
_s3dis_boxes = _task(
    dict(type="S3DISDetection", data_root="data/s3dis", classes=("table", "chair", "bookcase", "door"), test_area=5),
    mean_sizes=[[1.41, 1.33, 0.62], [0.62, 0.58, 0.79], [1.0, 0.74, 1.29], [0.9, 0.98, 2.2]],
)
