# The network and budget of the short recipe, trained better. Its segmenter also takes scans with no colour.
_base_ = ["polypc_base_short.py", "_base_/recipes/plus.py"]

model = dict(tasks=_base_._plus)
