_modelnet40 = dict(
    kind=dict(type="Classification", num_points=1024),
    dataset=dict(type="ShapeDataset", data_root="data/modelnet40"),
    # As in PointNet++: any turn about the upright axis, scale, shift and jitter.
    augment=[
        dict(type="RandomPose", rotation=3.141593, scale=(0.8, 1.25), shift=0.058),
        dict(type="RandomJitterPoints", jitter_std=0.01, clip_range=0.05),
    ],
    batch_size=128,
    group_size=16,
    max_grad_norm=10.0,
    in_channels=6,
    head=dict(type="ClassificationHead", num_classes=40),
    metric=dict(type="ClassificationMetric"),
)
