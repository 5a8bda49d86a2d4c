# Table 9 and the supplement's section D: add ScanObjectNN to a trained model, with the shared weights frozen.
_base_ = ["../polypc_large.py"]

load_from = "work_dirs/polypc_large/search/searched.pth"
model = dict(
    tasks=dict(
        objects=dict(
            _base_.model.tasks.cls,
            phase=1,
            dataset=dict(type="ShapeDataset", data_root="data/scanobjectnn"),
            batch_size=16,
            head=dict(_base_.model.tasks.cls.head, num_classes=15),
        )
    )
)
# 100 epochs of the 10,274 shapes that are left once a tenth of PB_T50_RS is held out.
train_cfg = dict(max_iters=64200)
