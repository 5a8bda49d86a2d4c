# Table 6's EXP1: Res-SA alone. With no search, every stage has one pair of residual blocks.
_base_ = ["polypc_exp2.py"]

architectures = {
    task: dict(
        stem=min(entry.space.stem),
        stages=[
            {key: 1 if key == "depth" else value if key == "centres" else min(value) for key, value in stage.items()}
            for stage in entry.space.stages
        ],
    )
    for task, entry in _base_.model.tasks.items()
}
