#!/usr/bin/env bash
# Train on several GPUs, or without any on several CPU ranks. Run it once on each machine.
#   [NNODES=1 NODE_RANK=0 MASTER_ADDR=127.0.0.1 PORT=29500] \
#       bash tools/dist_train.sh CONFIG GPUS [options of train.py]
set -euo pipefail
gpus=${2:?usage: dist_train.sh CONFIG GPUS [OPTION...]}
source "$(dirname "$0")/launchers.sh"
launch_torch "$gpus" train "$1" "${@:3}"
