import ctypes
import json
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.processes import linux_only, skyloupe

pytestmark = pytest.mark.slow
needs_console = pytest.mark.skipif(
    sys.platform == "win32" and not ctypes.windll.kernel32.GetConsoleWindow(),
    reason="with no console, Qt reports a missing plug-in in a message box, and waits",
)


@pytest.fixture
def site(tmp_path):
    """A folder whose packages stand in front of the installed ones."""
    (folder := tmp_path / "site").mkdir()
    return folder


@pytest.fixture
def examine(tmp_path, site):
    def examine(**variables):
        result = skyloupe(tmp_path / "home", "doctor", "--json", PYTHONPATH=site, **variables)
        report = json.loads(result.stdout)
        checks = {check["name"]: check for check in report["items"]}
        faults = {name for name, check in checks.items() if check["state"] == "fault"}
        assert (result.returncode, report["summary"]["faults"]) == (bool(faults), len(faults))
        assert all(check["fix"] for check in checks.values() if check["state"] != "ok")
        return checks, faults

    return examine


def add_package(site, name, code):
    (site / name).mkdir()
    (site / name / "__init__.py").write_text(code)


def test_a_sound_installation_has_no_fault_and_is_told_how_to_work_offline(examine):
    checks, faults = examine()
    assert not faults
    assert {"torch", "torchvision", "Device", "Qt", "Display", "Video"} <= set(checks)
    assert "skyloupe models --download" in checks["Models"]["fix"]


def test_it_outlives_a_torch_that_crashes_and_a_qt_that_cannot_be_imported(examine, site):
    add_package(site, "torch", "import os; os.abort()")
    add_package(site, "PySide6", "raise ImportError('DLL load failed')")
    checks, faults = examine()
    assert faults == {"torch", "Qt"}
    assert checks["Qt"]["detail"] == "DLL load failed"
    assert checks["Log folder"]["state"] == "ok"


@needs_console
def test_each_clash_between_packages_is_named_with_its_fix(examine, site):
    add_package(site, "torchvision", "raise RuntimeError('operator torchvision::nms is missing')")
    (info := site / "opencv_python-4.12.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: opencv-python\nVersion: 4.12\n")
    checks, faults = examine(QT_QPA_PLATFORM="nonesuch")
    assert faults == {"torchvision", "OpenCV", "Display"}
    assert "install_torch --replace" in checks["torchvision"]["fix"]
    assert "-y opencv-contrib-python-headless opencv-python\n" in checks["OpenCV"]["fix"]
    assert '"nonesuch"' in checks["Display"]["detail"]


@linux_only
def test_missing_libraries_and_unusable_folders_are_all_listed(examine, site, tmp_path):
    real = Path(find_spec("PySide6").origin).parent / "Qt"
    add_package(site, "PySide6", "")
    add_package(site, "torch", "raise ImportError")  # to save time
    (copy := site / "PySide6/Qt/plugins/platforms/libqxcb.so").parent.mkdir(parents=True)
    library = (real / "lib/libQt6XcbQpa.so.6").read_bytes()
    for present, absent in ((b"xcb-cursor.so.0", b"xcb-cursor.so.9"), (b"X11.so.6", b"X11.so.9")):
        library = library.replace(present, absent)
    copy.write_bytes(library)
    (blocked := tmp_path / "a file").touch()
    checks, faults = examine(QT_QPA_PLATFORM="xcb", XDG_STATE_HOME=blocked, HF_HOME=blocked)
    assert faults == {"Qt", "torch", "Log folder", "Model folder"}
    assert "apt install libx11-9 libxcb-cursor9\n" in checks["Qt"]["fix"]
    assert "XDG_STATE_HOME" in checks["Log folder"]["fix"]


@needs_console
def test_a_window_that_cannot_open_points_to_the_doctor(tmp_path):
    result = skyloupe(tmp_path, QT_QPA_PLATFORM="nonesuch")
    assert (result.returncode, "`skyloupe doctor`" in result.stderr) == (1, True)
    assert '"nonesuch"' in next(tmp_path.rglob("skyloupe.log")).read_text()
