#!/usr/bin/env bash
# Sets up whatever is missing, then runs every check. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
bash packaging/setup.sh
PATH=$PWD/.venv/bin:$PATH
ruff check
ruff format --check
mypy
lint-imports
pytest "$@"
