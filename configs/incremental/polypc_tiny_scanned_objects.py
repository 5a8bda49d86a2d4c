# Add five classes of scanned objects, one folder for each, to a trained tiny model.
_base_ = ["../polypc_tiny.py"]

load_from = "work_dirs/polypc_tiny/search/searched.pth"
model = dict(
    tasks=dict(
        objects=dict(
            _base_.model.tasks.cls,
            phase=1,
            dataset=dict(type="ShapeDataset", data_root="data/scanned_objects"),
            augment=[dict(type="RandomPose", rotation=3.141593, scale=(0.8, 1.25))],
            head=dict(_base_.model.tasks.cls.head, num_classes=5),
        )
    )
)
train_cfg = dict(max_iters=1100)
