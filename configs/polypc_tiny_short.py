# The short recipe, shrunk to three minutes on one CPU core.
_base_ = ["polypc_tiny.py", "_base_/recipes/short.py"]

model = dict(
    tasks=dict(
        cls=dict(augment=_base_._short_augment.cls),
        seg=dict(augment=_base_._short_augment.seg, batch_size=12),
        det=dict(batch_size=4),
    )
)
train_cfg = dict(max_iters=1000, val_interval=1000)
custom_hooks = [dict(type="TGBHook", epoch_iters=40)]
# As base's 4 M stand to the full peers' 3.4 M, so this stands to the shrunk peers.
search_cfg = dict(population=6, generations=3, parents=3, calibration_groups=8, total_params=0.457e6)
