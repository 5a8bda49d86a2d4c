#!/usr/bin/env python3
"""`polypc search` under its OpenMMLab name."""

import sys

from polypc_mmdet3d.cli import main

if __name__ == "__main__":
    main(["search", *sys.argv[1:]])
