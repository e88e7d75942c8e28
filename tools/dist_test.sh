#!/usr/bin/env bash
# Test on several GPUs. It reads the same variables as dist_train.sh.
#   bash tools/dist_test.sh CONFIG CHECKPOINT GPUS [options of test.py]
set -euo pipefail
gpus=${3:?usage: dist_test.sh CONFIG CHECKPOINT GPUS [OPTION...]}
source "$(dirname "$0")/launchers.sh"
launch_torch "$gpus" test "$1" "$2" "${@:4}"
