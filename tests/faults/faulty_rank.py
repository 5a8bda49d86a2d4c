"""A config imports this to break rank 1 in its second step, as `FAULT` says."""

import os
import signal

from polypc_mmdet3d.errors import UserError
from polypc_mmdet3d.tasks.task import Task


def training_batch(task, seed, step, groups, whole=Task.training_batch):
    if step == 1 and os.environ["RANK"] == "1":
        if os.environ["FAULT"] == "data":
            raise UserError("Item 7 is bad.")
        signal.raise_signal(getattr(signal, os.environ["FAULT"]))
    return whole(task, seed, step, groups)


Task.training_batch = training_batch
