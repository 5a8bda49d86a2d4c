# Section 5.2 of the paper. The cosine ends at train_cfg.max_iters, whatever that is set to.
train_cfg = dict(type="MultiTaskTrainLoop", max_iters=50000, val_interval=5000)
optim_wrapper = dict(
    type="MultiTaskOptimWrapper",
    constructor="MultiTaskOptimConstructor",
    optimizer=dict(type="MaskedAdamW", lr=0.008, weight_decay=0.05),
)
param_scheduler = [dict(type="CosineAnnealingLR", by_epoch=False, eta_min=0.0)]
custom_hooks = [dict(type="TGBHook", epoch_iters=200)]
