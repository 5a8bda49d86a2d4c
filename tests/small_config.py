# The demo, shrunk until a step takes a fraction of a second. Every task has several groups.
_base_ = ["../configs/polypc_demo.py"]

_sizes = dict(train_size=12, test_size=3)

model = dict(
    tasks=dict(
        cls=dict(kind=dict(num_points=96), dataset=_sizes, batch_size=8, group_size=4),
        seg=dict(
            kind=dict(num_points=160, stride=2.0),
            dataset=dict(_sizes, test_size=1),
            augment=[dict(type="GlobalRotScaleTrans")],
            batch_size=2,
            group_size=1,
            head=dict(dropout=0.3),
        ),
        det=dict(kind=dict(num_points=320), dataset=_sizes, batch_size=6, group_size=1),
    )
)
train_cfg = dict(max_iters=2)
val_cfg = dict(calibration_groups=2)
test_cfg = dict(calibration_groups=2)
custom_hooks = [dict(type="TGBHook", epoch_iters=2)]
default_hooks = dict(logger=dict(interval=1))
visualizer = dict(vis_backends=[dict(type="LocalVisBackend")])
search_cfg = dict(population=3, generations=2, parents=2, calibration_groups=2)
