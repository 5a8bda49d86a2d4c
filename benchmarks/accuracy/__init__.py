"""Poly-PC, its ablations and its peers, trained on the same samples. Run `python -m benchmarks.accuracy --help`."""
