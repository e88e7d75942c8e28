#!/usr/bin/env bash
# Fine-tuning against training from scratch, for 300 steps each, on generated rooms whose classes
# and words the first model has never seen: all are spelt backwards.
#   [SEEDS="0 1 2"] bash tools/compare_warm_start.sh [WORK_DIR]
set -euo pipefail
out=${1:-work_dirs/compare_warm_start}
source "$(dirname "$0")/setup_env.sh"
export OMP_NUM_THREADS=1
quickstart=$PWD/configs/vote2cap_quickstart.py

make_rooms() { # NAME SEED TRAINING_ROOMS
    python tools/create_data.py rooms --out-dir "$out/$1/rooms" --seed "$2" --train "$3" --points 4000
    python tools/create_data.py scanrefer --scannet "$out/$1/rooms" --annotations "$out/$1/rooms" \
        --out-dir "$out/$1/data"
}

if [ ! -f "$out/other.py" ]; then
    make_rooms first 0 1000
    make_rooms other 1 200
    python - "$out" "$quickstart" <<'END'
import json
import sys
from pathlib import Path

from vote2cap_detr.io.vocabulary import write_vocabulary
from vote2cap_detr.text.vocabulary import Vocabulary

out, sentences = Path(sys.argv[1]), []
for split in ("train", "val", "test"):
    path = out / f"other/data/scanrefer_{split}.json"
    index = json.loads(path.read_text())
    classes = index["metainfo"]["classes"] = [name[::-1] for name in index["metainfo"]["classes"]]
    for item in (item for scan in index["data_list"] for item in scan["objects"]):
        item["descriptions"] = [[word[::-1] for word in words] for words in item["descriptions"]]
        sentences += item["descriptions"] * (split == "train")
    path.write_text(json.dumps(index))
write_vocabulary(out / "other/data/scanrefer_vocabulary.json", Vocabulary.from_descriptions(sentences))
(out / "other.py").write_text(f"""_base_ = {sys.argv[2]!r}
model = dict(classes={classes})
_base_.stages.pop("pretrain")
_base_.stages.pop("scst")
stages = dict(mle=dict(train_cfg=dict(max_iters=300)))
""")
END
fi
python tools/train.py "$quickstart" --data-root "$out/first/data" --work-dir "$out/first" --resume \
    --stage pretrain mle

rows=()
for start in scratch fine-tuned; do
    for seed in ${SEEDS:-0 1 2}; do
        run=$out/$start/seed$seed
        options=(--data-root "$out/other/data" --work-dir "$run" --cfg-options randomness.seed="$seed")
        [ $start = scratch ] && weights=() || weights=(--load-from "$out/first/final.pth")
        python tools/train.py "$out/other.py" --resume "${weights[@]}" "${options[@]}"
        python tools/test.py "$out/other.py" "$run/final.pth" "${options[@]}"
        rows+=("$start=$run")
    done
done
python tools/make_table.py "${rows[@]}" --columns {mAP,CIDEr}_{0.25,0.50} | tee "$out/table.md"
