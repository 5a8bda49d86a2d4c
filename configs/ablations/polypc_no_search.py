# One fixed architecture for each task, in place of a supernet and a search.
_base_ = ["../polypc_base.py"]

architectures = "smallest"
