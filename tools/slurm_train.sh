#!/usr/bin/env bash
# Train as a Slurm job, with one task per GPU.
#   [GPUS=8 GPUS_PER_NODE=8 CPUS_PER_TASK=5 SRUN_ARGS=...] \
#       bash tools/slurm_train.sh PARTITION JOB_NAME CONFIG WORK_DIR [options of train.py]
set -euo pipefail
work_dir=${4:?usage: slurm_train.sh PARTITION JOB_NAME CONFIG WORK_DIR [OPTION...]}
source "$(dirname "$0")/launchers.sh"
launch_slurm "$1" "$2" train "$3" --work-dir "$work_dir" "${@:5}"
