#!/usr/bin/env bash
# Lint, check types and test. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/setup_env.sh" dev

ruff check .
ruff format --check .
# The tests' tensors are too small to share among threads, so each core gets a worker.
export OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
mypy &
status=0
pytest --numprocesses logical --maxprocesses 8 --dist worksteal "$@" || status=$?
wait $!
exit $status
