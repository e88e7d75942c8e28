#!/usr/bin/env bash
# Make a virtual environment with the Python in .python-version, or with $PYTHON. Of one that
# exists already, only check the Python.
#   bash tools/make_venv.sh ABSOLUTE_DIR
set -euo pipefail
cd "$(dirname "$0")/.."
wanted=$(<.python-version)
python=${PYTHON:-python$wanted}

is_new_enough() { "$1" -c "import sys; sys.exit(sys.version_info < (${wanted/./, }))" 2>/dev/null; }
fail() { echo "error: $*" >&2 && exit 1; }

if [ -f "$1/bin/activate" ]; then
    is_new_enough "$1/bin/python" || fail "$1 lacks Python $wanted. Delete it, and run this again."
else
    is_new_enough "$python" ||
        fail "$python is missing, or older than $wanted. Install Python $wanted, for example with" \
            "\`uv python install $wanted\`, or give its path in PYTHON."
    "$python" -m venv "$1"
fi
