#!/usr/bin/env bash
# Adds the stand-alone build in this folder to the user's menu of applications, on Linux.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
if [[ ! -x $here/skyloupe ]]; then
  echo "$here: no stand-alone build here. Run the copy of this script that is in one." >&2
  exit 1
fi
if [[ $here == *[\"\`\$\\%]* ]]; then
  echo "$here: a menu entry cannot hold \", \`, \$, \\ or % plainly. Rename the folder." >&2
  exit 1
fi
install -Dm644 "$here/skyloupe.svg" "$data/icons/hicolor/scalable/apps/skyloupe.svg"
mkdir -p "$data/applications"
entry=$(<"$here/skyloupe.desktop")
printf '%s\n' "${entry%%Exec=skyloupe*}Exec=\"$here/skyloupe\"${entry#*Exec=skyloupe}" \
  >"$data/applications/skyloupe.desktop"
echo "Added $data/applications/skyloupe.desktop. Run this again if you move the folder."
