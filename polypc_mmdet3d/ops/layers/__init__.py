"""Chains of linear map, batch norm and ReLU, on points or on the edges of balls.

`plain` defines them in torch. `fused` gives the same from a backend's kernels: it computes each distinct edge once,
stores one tensor for a layer, and need not store the widest.
"""
