# shellcheck shell=bash
# What the dist_ and slurm_ scripts share. The variables and their defaults are mmdet3d's.
tools=$(dirname "${BASH_SOURCE[0]}")

launch_torch() {  # RANKS TOOL ARGUMENT...
    exec python -m torch.distributed.run \
        --nnodes="${NNODES:-1}" --node-rank="${NODE_RANK:-0}" --nproc-per-node="$1" \
        --master-addr="${MASTER_ADDR:-127.0.0.1}" --master-port="${PORT:-29500}" \
        "$tools/$2.py" "${@:3}" --launcher pytorch
}

launch_slurm() {  # PARTITION JOB_NAME TOOL ARGUMENT...
    local gpus=${GPUS:-8}
    local per_node=${GPUS_PER_NODE:-$((gpus < 8 ? gpus : 8))}
    # On SIGTERM srun kills its tasks, but SIGUSR1 it passes on, and then they save. In a process
    # group of its own, srun hears only what is sent to it here.
    set -m
    # shellcheck disable=SC2086  # SRUN_ARGS holds several options
    srun --partition="$1" --job-name="$2" --ntasks="$gpus" --ntasks-per-node="$per_node" \
        --gres="gpu:$per_node" --cpus-per-task="${CPUS_PER_TASK:-5}" --kill-on-bad-exit=1 \
        ${SRUN_ARGS:-} python -u "$tools/$3.py" "${@:4}" --launcher slurm </dev/null &
    local srun=$! stopped=0 status=0
    trap 'stopped=143; kill -USR1 $srun' TERM USR1 HUP
    trap '((stopped)) && kill $srun || kill -USR1 $srun; stopped=130' INT
    wait $srun || status=$?
    while kill -0 $srun 2>/dev/null; do wait $srun || true; done # a signal ends only the waiting
    return $((stopped ? stopped : status))
}
