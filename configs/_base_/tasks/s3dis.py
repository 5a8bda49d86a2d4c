_s3dis = dict(
    kind=dict(type="Segmentation", num_points=4096, block_size=1.4, stride=0.7, ignore_index=13),
    dataset=dict(type="S3DISSegmentation", data_root="data/s3dis", test_area=5),
    # As in PointNet++: any turn of a block about its axis.
    augment=[dict(type="RandomPose", rotation=3.141593)],
    batch_size=64,
    group_size=8,
    max_grad_norm=10.0,
    in_channels=9,
    head=dict(type="SegmentationHead", num_classes=13),
    metric=dict(type="SegmentationMetric"),
)
