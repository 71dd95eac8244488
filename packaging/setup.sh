#!/usr/bin/env bash
# Makes .venv with Skyloupe in it and, on Debian or Ubuntu, installs the system libraries that
# Qt needs. Does nothing if all is in place. Set PYTHON to choose the interpreter.
# With --system-only, it makes no .venv.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}

install_system_packages() {
  local wanted=(
    fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libx11-xcb1
    libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0
    libxcb-shape0 libxcb-xkb1 libxkbcommon-x11-0
  )
  "$python" -c 'import ensurepip' 2>/dev/null || wanted+=(python3-venv)
  local missing=() package installed as_root=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
  for package in "${wanted[@]}"; do
    # Newer releases have added "t64" to some names.
    grep -qxE "installed $package(t64)?" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing system packages: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
  install_system_packages
fi
[[ ${1:-} == --system-only ]] || exec "$python" packaging/bootstrap.py setup
