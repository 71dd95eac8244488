#!/usr/bin/env bash
# Sets up whatever is missing, then runs skyloupe with these arguments.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bash "$root/packaging/setup.sh" >&2
exec "$root/.venv/bin/skyloupe" "$@"
