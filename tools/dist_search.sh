#!/usr/bin/env bash
# Searches on up to PROCESSES ranks of this node. Reads NNODES, NODE_RANK, MASTER_ADDR and PORT.
set -euo pipefail
source "$(dirname "$0")/env.sh"
usage 3 "CONFIG CHECKPOINT PROCESSES [OPTIONS...]" "$@"
exec "$PYTHON" -m polypc_mmdet3d.cli.launch "$3" search "$1" "$2" "${@:4}"
