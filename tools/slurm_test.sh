#!/usr/bin/env bash
# Tests under Slurm. Reads GPUS, GPUS_PER_NODE, CPUS_PER_TASK and SRUN_ARGS.
set -euo pipefail
source "$(dirname "$0")/env.sh"
usage 4 "PARTITION JOB_NAME CONFIG CHECKPOINT [OPTIONS...]" "$@"
on_slurm "$1" "$2" test "$3" "$4" "${@:5}"
