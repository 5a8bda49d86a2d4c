custom_imports = dict(imports=["polypc_mmdet3d.plugin"])
default_scope = "mmdet3d"
randomness = dict(seed=0)
env_cfg = dict(mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0), dist_cfg=dict(backend="nccl"))
model_wrapper_cfg = dict(type="PassThroughWrapper")

# Data, batch sizes and metrics belong to the tasks, in model.tasks.
train_dataloader = dict(num_workers=0)
val_dataloader = dict(num_workers=0)
test_dataloader = dict(num_workers=0)
val_evaluator = dict()
test_evaluator = dict()
val_cfg = dict(type="MultiTaskValLoop")
test_cfg = dict(type="MultiTaskTestLoop")

default_hooks = dict(
    sampler_seed=None,
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
    checkpoint=dict(type="AtomicCheckpointHook", interval=1000, max_keep_ckpts=3),
)
log_processor = dict(by_epoch=False, window_size=50, num_digits=3, mean_pattern=r".*(loss|time|sign_conflict)$")
visualizer = dict(type="Visualizer", vis_backends=[dict(type="LocalVisBackend"), dict(type="TensorboardVisBackend")])
