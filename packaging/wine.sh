#!/usr/bin/env bash
# Tests Skyloupe for Windows under Wine, on Linux x86-64, as root. docs/installing.md describes it.
#
#   bash packaging/wine.sh FOLDER                 the quick tier, and then the smoke test
#   bash packaging/wine.sh FOLDER smoke           only the smoke test
#   bash packaging/wine.sh FOLDER test ARGUMENTS  test.bat, with these arguments for pytest
#   bash packaging/wine.sh FOLDER run ARGUMENTS   run.bat
#
# All that it builds is kept in FOLDER. Set DEBIAN_MIRROR to choose where debootstrap downloads.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
folder=$(realpath -m "${1:?Name a folder for Wine, outside the repository.}")
shift
debian=$folder/debian
drive=$debian/wine/drive_c
checkout='测试 (R & D)'
models=${HF_HOME:-$HOME/.cache/huggingface}

# Debian 12's Wine 8 loads neither recent wheels nor Qt's plug-in for Windows.
build_debian() {
  local packages=(
    wine wine64 ca-certificates fonts-dejavu-core libfontconfig1 libfreetype6 libxcomposite1
    libxcursor1 libxi6 libxrandr2 libxrender1
  )
  debootstrap --variant=minbase --include="$(IFS=,; echo "${packages[*]}")" \
    trixie "$debian" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"}
}

build_prefix() {
  in_wine wineboot --init
  # With a colour profile, Qt calls a function that Wine lacks.
  rm "$drive"/windows/system32/spool/drivers/color/*
}

build_python() {
  micromamba create --yes --prefix "$drive/python" --channel conda-forge --platform win-64 \
    python=3.11 icu
  # Qt needs the ICU of Windows, which Wine lacks. This forwards its names to conda's numbered ones.
  cd "$drive/windows/system32"
  cp "$drive"/python/Library/bin/icu{uc,dt}[0-9]*.dll .
  objdump -p icuuc[0-9]*.dll |
    sed -nE -e '1i EXPORTS' -e 's/^\s*\[ *[0-9]+\] (\w+)_([0-9]+)$/\1 = icuuc\2.\1_\2/p' >icuuc.def
  ld -m i386pep --shared -e 0 -o icuuc.dll icuuc.def
}

# With its own mounts and processes, so that nothing of Wine outlives the command.
in_wine() {
  local variables=(
    HOME=/root PATH=/usr/bin LANG=C.UTF-8 XDG_RUNTIME_DIR=/run WINEPREFIX=/wine WINEDEBUG=-all
    "DISPLAY=${DISPLAY:-}" 'WINEPATH=C:\python;C:\python\Library\bin' 'HF_HOME=Z:\models'
    PIP_COMPILE=false 'PIP_CERT=Z:\certificates.crt' 'SSL_CERT_FILE=Z:\certificates.crt'
    'WINEDLLOVERRIDES=mscoree=;mshtml=;winedbg.exe=d;ucrtbase=n,b' # NumPy needs conda's ucrtbase
    KMP_AFFINITY=disabled                                          # or torch's OpenMP aborts
  ) name
  for name in PIP_INDEX_URL HTTPS_PROXY HF_ENDPOINT HF_HUB_OFFLINE OMP_NUM_THREADS; do
    [[ -z ${!name:-} ]] || variables+=("$name=${!name}")
  done
  mkdir -p "$models" "$debian/models" "$debian/tmp/.X11-unix" "$drive/$checkout"
  cp -L /etc/resolv.conf /etc/hosts "$debian/etc/"
  cp -L "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$debian/certificates.crt"
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child bash -ec '
    mount -t proc proc "$1/proc"
    for place in /dev /sys /tmp/.X11-unix; do mount --rbind "$place" "$1$place"; done
    mount --bind "$2" "$1/models"
    shift 2
    "$@"' - "$debian" "$models" \
    chroot "$debian" env -i -C "/wine/drive_c/$checkout" "${variables[@]}" \
    bash -c 'wine "$@"; code=$?; wineserver -k; wineserver -w; exit $code' - "$@" </dev/null 2>&1 |
    cat # Wine draws a console of its own on a terminal
}

once() {
  [[ -e $folder/$1.done ]] && return
  ("$@")
  touch "$folder/$1.done"
}

# The working tree as it is now, with the line ends that git would give it on Windows.
copy_checkout() (
  export GIT_INDEX_FILE=$folder/index
  cd "$root"
  git read-tree HEAD
  git add --all
  find "$drive/$checkout" -mindepth 1 -maxdepth 1 ! -name .venv ! -name .mypy_cache \
    -exec rm -r {} +
  git -c core.autocrlf=true checkout-index --all --prefix="$drive/$checkout/"
)

smoke() {
  in_wine cmd /c 'packaging\run.bat' --version
  in_wine '.venv\Scripts\python.exe' 'packaging\smoke.py'
}

for tool in debootstrap micromamba ld objdump unshare Xvfb; do
  command -v "$tool" >/dev/null || { echo "$tool is not installed." >&2; exit 1; }
done
((EUID == 0)) || { echo "debootstrap and chroot need root." >&2; exit 1; }
mkdir -p "$folder"
coproc Xvfb -displayfd 1 -screen 0 1366x768x24 2>/dev/null
trap 'kill $COPROC_PID' EXIT
read -r screen <&"${COPROC[0]}"
DISPLAY=:$screen

once build_debian
once build_prefix
once build_python
copy_checkout
case ${1:-all} in
  all) in_wine cmd /c 'packaging\test.bat' -m 'not slow' && smoke ;;
  smoke) smoke ;;
  test | run) in_wine cmd /c "packaging\\$1.bat" "${@:2}" ;;
  *) echo "$1: choose smoke, test or run." >&2; exit 1 ;;
esac
