#!/usr/bin/env bash
# Test as a Slurm job. It reads the same variables as slurm_train.sh.
#   bash tools/slurm_test.sh PARTITION JOB_NAME CONFIG CHECKPOINT [options of test.py]
set -euo pipefail
checkpoint=${4:?usage: slurm_test.sh PARTITION JOB_NAME CONFIG CHECKPOINT [OPTION...]}
source "$(dirname "$0")/launchers.sh"
launch_slurm "$1" "$2" test "$3" "$checkpoint" "${@:5}"
