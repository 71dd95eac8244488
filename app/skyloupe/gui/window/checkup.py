"""Whether the window can open. Qt is loaded only in another process, as it aborts if it cannot."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.checkup import Check, check_in_child, reinstall
from skyloupe.inference.probes import Probe

_IRREGULAR_PACKAGES = dict.fromkeys(("libglib-2.0.so.0", "libgthread-2.0.so.0"), "libglib2.0-0") | {
    "libz.so.1": "zlib1g"
}


def has_display() -> bool:
    screens = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
    return sys.platform != "linux" or any(map(os.environ.get, screens))


def check_window() -> Iterator[Check]:
    if missing := _missing_libraries():
        yield Check("Qt", "fault", f"needs {', '.join(missing)}", _how_to_install(missing))
        return
    probes = [Probe("Qt", _try_import, reinstall("PySide6-Essentials shiboken6"))]
    if has_display():
        fix = (
            "Unset QT_QPA_PLATFORM, QT_PLUGIN_PATH and QT_QPA_PLATFORM_PLUGIN_PATH.\n"
            "On Linux, check that DISPLAY names a screen that you may use.\n"
            f"The plug-in itself may be lost. {reinstall('PySide6-Essentials shiboken6')}"
        )
        probes.append(Probe("Display", _try_display, fix))
    yield from check_in_child(probes)
    if not has_display():
        fix = "For the window, work on a desktop or set DISPLAY."
        yield Check("Display", "note", "There is none. Only the window needs one", fix)


def _missing_libraries() -> list[str]:
    """All the system libraries that Qt lacks on Linux. An import would name only the first."""
    spec = find_spec("PySide6")
    if sys.platform != "linux" or not (spec and spec.origin and shutil.which("ldd")):
        return []
    root = Path(spec.origin).parent / "Qt"
    wayland = os.environ.get("WAYLAND_DISPLAY") and not os.environ.get("DISPLAY")
    platform = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if wayland else "xcb")
    plug_in = root / "plugins/platforms" / f"libq{re.split('[:;]', platform)[0]}.so"
    files = root / "lib/libQt6Widgets.so.6", plug_in
    listing = subprocess.run(
        ["ldd", *files], capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}
    ).stdout
    # A missing part of Qt itself is for pip to mend.
    return sorted(set(re.findall(r"\s(?!libQt6)(\S+) => not found", listing)))


def _how_to_install(libraries: list[str]) -> str:
    packages = dict.fromkeys(map(_debian_package, libraries))
    by_file = " ".join(f"'{name}()(64bit)'" for name in libraries)
    return (
        f"On Debian or Ubuntu, run: sudo apt install {' '.join(packages)}\n"
        f"On Fedora, run: sudo dnf install {by_file}"
    )


def _debian_package(library: str) -> str:
    """The package of a library: libegl1 for libEGL.so.1, and libdbus-1-3 for libdbus-1.so.3."""
    name, _, version = library.lower().partition(".so.")
    return _IRREGULAR_PACKAGES.get(library) or f"{name}{'-' * name[-1].isdigit()}{version}"


def _try_import() -> str:
    from PySide6 import QtCore, QtWidgets  # noqa: F401

    return f"PySide6 with Qt {QtCore.qVersion()}"


def _try_display() -> str:
    from PySide6.QtCore import QtMsgType, qInstallMessageHandler
    from PySide6.QtGui import QFontDatabase
    from PySide6.QtWidgets import QApplication

    causes: list[str] = []

    def on_qt_message(kind: QtMsgType, _: object, text: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            error = SkyloupeError(f"Qt's platform plug-in cannot start: {'; '.join(causes)}")
            sys.excepthook(SkyloupeError, error, None)
        elif "xcb-cursor0" not in text:  # it blames that library whatever went wrong
            causes.append(text.partition("\n")[0])

    qInstallMessageHandler(on_qt_message)
    app = QApplication([])
    if not app.screens():
        raise SkyloupeError(f"Qt's platform plug-in {app.platformName()} finds no screen")
    size, ratio = app.primaryScreen().size(), app.primaryScreen().devicePixelRatio()
    fonts = "" if QFontDatabase.families() else ", but no fonts"
    return f"{app.platformName()}, {size.width()} × {size.height()} at {ratio:.0%}{fonts}"
