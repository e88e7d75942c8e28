#!/usr/bin/env bash
# Three of the papers' comparisons, with vote2cap_quickstart on generated rooms: vote queries
# against 3DETR-m, local context against none, and ++ against the first model.
#   [SEEDS="0 1 2" ROOMS="--train 1000 --points 4000" JOBS=<cores>] \
#       bash tools/compare_on_rooms.sh [WORK_DIR [KEY=VALUE...]]
# Each KEY=VALUE overrides the config of every run. Run it again to continue: WORK_DIR keeps
# its rooms and its copy of the config, so use a new one after changing either.
set -euo pipefail
out=${1:-work_dirs/compare_on_rooms}
overrides=("${@:2}")
seeds=${SEEDS:-0 1 2}
jobs=${JOBS:-$(env -u OMP_NUM_THREADS nproc)}
source "$(dirname "$0")/setup_env.sh"
export OMP_NUM_THREADS=1
config=$out/configs/vote2cap_quickstart.py

if [ ! -f "$config" ]; then
    # shellcheck disable=SC2086  # ROOMS holds several options
    python tools/create_data.py rooms --out-dir "$out/rooms" ${ROOMS:---train 1000 --points 4000}
    python tools/create_data.py scanrefer --scannet "$out/rooms" --annotations "$out/rooms" \
        --out-dir "$out/data"
    cp -r configs "$out"
fi

# ++ has an adapter for each decoder layer. It refines after at most three, and never the last.
layers=$(python -c "import sys, mmengine
config = mmengine.Config.fromfile(sys.argv[1], import_custom_modules=False)
print(config.model.bbox_head.decoder.num_layers)" "$config")
refinements=$((layers > 3 ? 3 : layers - 1))
head=model.bbox_head
declare -A options=(
    [vote]=""
    [3detr]="$head.queries.at_votes=False $head.queries.pooling=None $head.loss.vote_weights=[0]"
    [no_context]="model.caption_head.context_size=0"
    [pp]="$head.queries.bounded=True $head.decoder.num_refinements=$refinements
        $head.loss.vote_weights=[$(printf '10,%.0s' $(seq "$refinements"))60]
        model.caption_head.spatial_clues=True model.caption_head.num_adapters=$layers"
)

train_and_test() {  # VARIANT SEED STAGE [OPTION of train.py...]
    local run=$out/$1/seed$2 switches
    read -rd '' -a switches <<<"${options[$1]}" || true
    local common=(--data-root "$out/data" --stage "$3" --cfg-options "randomness.seed=$2"
        {train,val,test}_dataloader.num_workers=0 "${switches[@]}" "${overrides[@]}")
    mkdir -p "$run"
    if ! {
        python tools/train.py "$config" --work-dir "$run" --resume "${@:4}" "${common[@]}" &&
            python tools/test.py "$config" "$run/$3/best.pth" --work-dir "$run/test_$3" "${common[@]}"
    } >>"$run/$3.log" 2>&1; then
        echo "Failed: see $run/$3.log" >&2
        return 1
    fi
}

start() {  # The same, in the background once a core is free, unless it has its result.
    [ ! -f "$out/$1/seed$2/test_$3/metrics.json" ] || return 0
    while (($(jobs -rp | wc -l) >= jobs)); do wait -n || true; done
    echo "$(date +%T) $1, seed $2, $3"
    train_and_test "$@" &
}

# Background jobs of a script ignore Ctrl-C. With groups of their own they can be told to stop.
set -m
trap 'for job in $(jobs -rp); do kill -- "-$job"; done; wait; exit 130' INT TERM

for seed in $seeds; do
    for variant in pp vote 3detr; do start $variant "$seed" pretrain; done
done
wait
for seed in $seeds; do
    start pp "$seed" mle
    start vote "$seed" mle
    start no_context "$seed" mle --load-from "$out/vote/seed$seed/pretrain/best.pth"
done
wait

rows=()
row() { for seed in $seeds; do rows+=("$1=$out/$2/seed$seed/test_$3/metrics.json"); done; }
row "Pretraining: 3DETR-m queries" 3detr pretrain
row "Pretraining: vote queries" vote pretrain
row "Pretraining: ++" pp pretrain
row "MLE: no context" no_context mle
row "MLE: local context" vote mle
row "MLE: ++" pp mle
python tools/make_table.py "${rows[@]}" \
    --columns {mAP,CIDEr}_{0.25,0.50} {BLEU-4,METEOR,ROUGE-L}_0.50 | tee "$out/table.md"
