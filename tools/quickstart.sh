#!/usr/bin/env bash
# Generate rooms, train all three stages on them, test on held-out rooms, and draw a few.
#   bash tools/quickstart.sh [WORK_DIR [SEED]]
set -euo pipefail
out=${1:-work_dirs/quickstart}
seed=${2:-0}
source "$(dirname "$0")/setup_env.sh"

# Threads would wait on each other more than they help so small a model. Loading gets the rest.
export OMP_NUM_THREADS=1
config=configs/vote2cap_next_quickstart.py
python tools/create_data.py rooms --out-dir "$out/rooms" --train 1000 --points 4000 --seed "$seed"
python tools/create_data.py scanrefer --scannet "$out/rooms" --annotations "$out/rooms" \
    --out-dir "$out/data"
python tools/train.py $config --data-root "$out/data" --work-dir "$out" --resume \
    --cfg-options randomness.seed="$seed"
python tools/test.py $config "$out/final.pth" --data-root "$out/data" --work-dir "$out" \
    --show-dir "$out/pictures"
echo "Captioned rooms are in $out/pictures: open a .png, or a .html to look around."
