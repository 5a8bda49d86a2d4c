"""Importing this registers every Poly-PC component with mmdet3d. Configs name it in `custom_imports`."""

import polypc_mmdet3d.datasets.generated.datasets
import polypc_mmdet3d.datasets.s3dis
import polypc_mmdet3d.datasets.scenes
import polypc_mmdet3d.datasets.shapes
import polypc_mmdet3d.datasets.sunrgbd
import polypc_mmdet3d.datasets.transforms
import polypc_mmdet3d.engine.balance_baselines
import polypc_mmdet3d.engine.checkpoint_hook
import polypc_mmdet3d.engine.optim_wrapper
import polypc_mmdet3d.engine.optimizer
import polypc_mmdet3d.engine.picture_hook
import polypc_mmdet3d.engine.score_loops
import polypc_mmdet3d.engine.tgb_hook
import polypc_mmdet3d.engine.train_loop
import polypc_mmdet3d.evaluation.boxes
import polypc_mmdet3d.evaluation.labels
import polypc_mmdet3d.models.drop_in
import polypc_mmdet3d.models.heads.classification
import polypc_mmdet3d.models.heads.detection
import polypc_mmdet3d.models.heads.segmentation
import polypc_mmdet3d.models.heads.vote
import polypc_mmdet3d.models.polypc
import polypc_mmdet3d.tasks.classification
import polypc_mmdet3d.tasks.detection
import polypc_mmdet3d.tasks.segmentation  # noqa: F401
