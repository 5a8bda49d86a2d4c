# Sourced by the scripts beside it: finds the package, and the checkout's .venv when no environment is active.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PYTHONPATH=$ROOT${PYTHONPATH:+:$PYTHONPATH}
if [[ -z ${PYTHON:-}${VIRTUAL_ENV:-} && -x $ROOT/.venv/bin/python ]]; then
    PYTHON=$ROOT/.venv/bin/python
fi
PYTHON=${PYTHON:-python3}

# usage COUNT TEXT ARGUMENTS...: stop unless there are at least COUNT arguments.
usage() {
    if (($# - 2 < $1)); then
        echo "usage: $0 $2" >&2
        exit 2
    fi
}

# on_slurm PARTITION JOB_NAME COMMAND ARGUMENTS...
on_slurm() {
    local gpus=${GPUS:-8}
    local per_node=${GPUS_PER_NODE:-$((gpus < 8 ? gpus : 8))}
    # SRUN_ARGS holds several words.
    exec srun -p "$1" --job-name="$2" --gres="gpu:$per_node" --ntasks="$gpus" --ntasks-per-node="$per_node" \
        --cpus-per-task="${CPUS_PER_TASK:-5}" --kill-on-bad-exit=1 ${SRUN_ARGS:-} \
        "$PYTHON" -u -m polypc_mmdet3d "${@:3}" --launcher=slurm
}
