"""Every workaround for mmcv, mmengine and mmdet3d, each with its reason. Nothing is patched anywhere else."""
