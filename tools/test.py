#!/usr/bin/env python3
"""`polypc test` under its OpenMMLab name."""

import sys

from polypc_mmdet3d.cli import main

if __name__ == "__main__":
    main(["test", *sys.argv[1:]])
