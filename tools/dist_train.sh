#!/usr/bin/env bash
# Trains on up to PROCESSES ranks of this node. Reads NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -euo pipefail
source "$(dirname "$0")/env.sh"
usage 2 "CONFIG PROCESSES [OPTIONS...]" "$@"
exec "$PYTHON" -m polypc_mmdet3d.cli.launch "$2" train "$1" "${@:3}"
