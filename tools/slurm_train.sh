#!/usr/bin/env bash
# Trains under Slurm. Reads GPUS, GPUS_PER_NODE, CPUS_PER_TASK and SRUN_ARGS.
set -euo pipefail
source "$(dirname "$0")/env.sh"
usage 4 "PARTITION JOB_NAME CONFIG WORK_DIR [OPTIONS...]" "$@"
on_slurm "$1" "$2" train "$3" --work-dir="$4" "${@:5}"
