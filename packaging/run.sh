#!/usr/bin/env bash
# Sets up whatever is missing, then runs skyloupe with these arguments.
set -euo pipefail
here=$(dirname "$0")
bash "$here/setup.sh" --system-only >&2
exec "${PYTHON:-python3}" "$here/bootstrap.py" run "$@"
