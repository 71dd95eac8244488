#!/usr/bin/env bash
# Sets up whatever is missing, then runs every check. Arguments go to pytest.
set -euo pipefail
here=$(dirname "$0")
bash "$here/setup.sh" --system-only
exec "${PYTHON:-python3}" "$here/bootstrap.py" test "$@"
