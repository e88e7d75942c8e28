#!/usr/bin/env bash
# Install a wheel of this checkout, or the given pip requirement, into a new environment with
# plain pip. Then use it as a cluster would: elsewhere, read-only, and with spaces in its path.
#   bash tools/check_install.sh ["git+file://$PWD"]
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d -t "vote2cap install.XXXXXX")
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH PYTHONDONTWRITEBYTECODE XDG_CACHE_HOME
bash "$repository/tools/make_venv.sh" "$scratch/env"
export PATH="$scratch/env/bin:$PATH"

if [ $# = 0 ]; then
    mkdir sources # a build in the checkout would pick up what earlier ones left there
    cp -r "$repository"/{setup.py,pyproject.toml,MANIFEST.in,LICENSE,README.md,model-index.yml} sources
    cp -r "$repository"/{configs,projects,requirements,tools} sources
    pip wheel --quiet --no-deps --wheel-dir dist ./sources
    rm -r sources
    set -- dist/*.whl
fi
pip install --quiet --no-compile --constraint "$repository/requirements/constraints.txt" "$1"
pip check
python -c "import vote2cap_detr" # compiles a small part of what pip would have

mkdir home
chmod -R a-w env home
run=(env "HOME=$scratch/home")
if [ "$(id -u)" = 0 ]; then # permissions bind root only without this capability
    run+=(setpriv --bounding-set -dac_override --inh-caps -dac_override)
fi
run+=(vote2cap)
options=(--data-root "my data" --work-dir "my run")

"${run[@]}" create-data rooms --out-dir "my rooms" --train 8 --val 2 --test 2
"${run[@]}" create-data scanrefer --scannet "my rooms" --annotations "my rooms" --out-dir "my data"
"${run[@]}" train vote2cap_quickstart "${options[@]}" --cfg-options train_cfg.max_iters=2
"${run[@]}" test vote2cap_quickstart "my run/final.pth" "${options[@]}"
grep -q METEOR_0.50 "my run/metrics.json"
scans=("my rooms"/scans/*/*_vh_clean_2.ply)
"${run[@]}" caption "${scans[0]}" --weights "my run/final.pth" --out-dir "my captions"
ls "my captions"/*.{json,html,png}
echo "The installed package works."
