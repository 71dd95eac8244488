"""Builds the stand-alone application for this system, from the packages that are installed.

pip install ".[bundle]"
python packaging/build_app.py [--output DIR] [--archive]
"""

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_ICON = _HERE.parent / "resources/skyloupe_resources/icons/skyloupe.svg"


def build(output: Path) -> Path:
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".building-", dir=output) as work:
        places = "--distpath", str(output), "--workpath", work
        command = sys.executable, "-m", "PyInstaller", "--noconfirm", *places
        if subprocess.run([*command, str(_HERE / "skyloupe.spec")]).returncode:
            sys.exit("PyInstaller failed. Its messages above give the cause.")
    folder = output / "skyloupe"
    if sys.platform == "darwin":
        shutil.rmtree(folder)  # the .app is a copy of it
        return output / "Skyloupe.app"
    extras = [folder / "_internal" / name for name in ("LICENSE", "THIRD-PARTY-NOTICES.txt")]
    if sys.platform == "linux":
        extras += [_ICON, _HERE / "skyloupe.desktop", _HERE / "add-to-menu.sh"]
    for extra in extras:
        shutil.copy(extra, folder)
    return folder


def archive(application: Path) -> str:
    """A zip file would lose the links and permissions that Linux and macOS need."""
    name = f"skyloupe-{version('skyloupe')}-{platform.system()}-{platform.machine()}".lower()
    kind = "zip" if sys.platform == "win32" else "gztar"
    output = application.parent
    return shutil.make_archive(str(output / name), kind, output, application.name)


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the stand-alone application.")
    parser.add_argument("--output", "-o", type=Path, default=_HERE.parent / "dist", metavar="DIR")
    parser.add_argument("--archive", action="store_true", help="also pack it into one file")
    options = parser.parse_args()
    if not (find_spec("PyInstaller") and find_spec("skyloupe")):
        sys.exit('Skyloupe and PyInstaller must be installed. Run: pip install ".[bundle]"')
    application = build(options.output.resolve())
    files = (file for file in application.rglob("*") if file.is_file())
    print(f"{application}: {sum(file.lstat().st_size for file in files) / 1e6:,.0f} MB")
    if any(application.rglob("*cublas*")):
        print(
            "It holds CUDA. For a smaller build, and before passing it on, see docs/installing.md."
        )
    if options.archive:
        print(archive(application))


if __name__ == "__main__":
    main()
