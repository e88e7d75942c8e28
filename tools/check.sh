#!/usr/bin/env bash
# Lint, check types and test. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/setup_env.sh" dev

ruff check .
ruff format --check .
mypy
pytest "$@"
