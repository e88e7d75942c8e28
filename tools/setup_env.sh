# Sourced by the other scripts: enters the repository and activates .venv, which it creates
# when missing and updates when the requirements change.
#   source tools/setup_env.sh [dev]

cd "$(dirname "${BASH_SOURCE[0]}")/.." || return
bash tools/make_venv.sh "$PWD/.venv" || return
source .venv/bin/activate
# pip would compile far more modules than are ever imported, so Python does it on first use.
# Unless it may keep the result, every command starts twice as slowly.
unset PYTHONDONTWRITEBYTECODE

install_once() {
    local stamp=".venv/$1.installed" wanted
    shift
    wanted=$(cat setup.py requirements/*.txt | cksum)
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
    echo "Installing into .venv: $*"
    python -m pip install --quiet --no-compile -c requirements/constraints.txt "$@" &&
        echo "$wanted" >"$stamp"
}

install_once runtime -r requirements/runtime.txt --no-warn-conflicts &&
    install_once toolbox -r requirements/toolbox.txt --no-deps &&
    install_once package --editable . --no-deps --no-build-isolation &&
    if [ "${1:-}" = dev ]; then install_once dev -r requirements/dev.txt --no-warn-conflicts; fi
