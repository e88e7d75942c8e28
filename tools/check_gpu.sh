#!/usr/bin/env bash
# Test and time the GPU path, with the `python` on PATH. Without a GPU it rehearses on the CPU.
#   bash tools/check_gpu.sh [--out DIR] [--parts "PART..."] [CONFIG[=CHECKPOINT]...] \
#       [-- OPTION of benchmark.py, such as --data-root DIR...]
# A part is `tests`, or one of the benchmark's rows. `precision` runs for the first config alone.
set -uo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=work_dirs/check_gpu
parts="tests pretrain mle scst validation evaluation scan precision"
models=()
while (($#)); do
    case $1 in
    --out) out=${2:?needs a folder} && shift 2 ;;
    --parts) parts=${2:?needs a list of parts} && shift 2 ;;
    --) shift && break ;;
    -*) sed -n '2,5s/^# //p' "$0" >&2 && exit 2 ;;
    *) models+=("$1") && shift ;;
    esac
done
((${#models[@]})) || models=(vote2cap_scanrefer vote2cap_pp_scanrefer vote2cap_next_scanrefer)
mkdir -p "$out" || exit
export PYTHONPATH=$root/projects${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1
turns=$(mktemp) # held together while testing and compiling, and alone while timing
trap 'rm -f "$turns"' EXIT
set -m # so that each job can be stopped with its children
trap 'for job in $(jobs -rp); do kill -- "-$job"; done; wait; exit 130' INT TERM

names=() processes=()
start() { # NAME COMMAND...
    ("${@:2}" 2>&1 | tee "$out/$1.log" | sed -u "s|^|[$1] |") </dev/null &
    names+=("$1") processes+=($!)
}

rows=()
for part in $parts; do
    if [ "$part" = tests ]; then
        start tests flock --shared "$turns" python -m pytest -v --no-header --tb=short \
            "$root"/tests/{ops/test_point_kernels,engine/test_gpu_step,multiview/test_on_gpu}.py
    else
        rows+=("$part")
    fi
done
reports=()
for model in "${models[@]}"; do
    ((${#rows[@]})) || break
    config=${model%%=*}
    name=$(basename -- "$config" .py)
    reports+=("$out/$name.json")
    rm -f "$out/$name.json"
    options=(--config "$config" --rows "${rows[@]}" --json "$out/$name.json" --turns "$turns")
    [ "$config" = "$model" ] || options+=(--checkpoint "${model#*=}")
    start "$name" python "$root/tools/benchmark.py" "${options[@]}" "$@"
    mapfile -t rows < <(printf '%s\n' "${rows[@]}" | grep -vx precision)
done

failed=()
for index in "${!names[@]}"; do
    wait "${processes[index]}" || failed+=("$out/${names[index]}.log")
done
echo
python "$root/tools/compare_benchmarks.py" "${reports[@]}" | tee "$out/table.md"
echo "Took $SECONDS s."
if ((${#failed[@]})); then
    echo "Failed: see ${failed[*]}" >&2
    exit 1
fi
