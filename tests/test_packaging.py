"""The parts of the stand-alone build that can be tested without making one."""

import runpy
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

from tests.processes import environment_in, linux_only, python

ROOT = Path(__file__).parents[1]
PACKAGING = ROOT / "packaging"


@pytest.mark.slow
def test_the_notices_follow_the_files_that_are_bundled():
    notices = runpy.run_path(str(PACKAGING / "notices.py"))["third_party_notices"]
    text = notices(file.locate() for file in metadata.files("av"))
    assert f"av {metadata.version('av')}: BSD-3-Clause" in text
    assert "Redistribution and use in source and binary forms" in text
    assert "x264 and x265, which are under the GPL" in text
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text
    assert not any(word in text for word in ("NVIDIA", "PySide6", "numpy"))


def test_the_launcher_works_with_no_output_streams(tmp_path):
    code = (
        "import runpy, sys; sys.stdout = sys.stderr = None; sys.argv[1:] = ['models'];"
        f"runpy.run_path({str(PACKAGING / 'launcher.py')!r}, run_name='__main__')"
    )
    assert python(tmp_path, "-c", code).returncode == 0


@linux_only
def test_the_menu_entry_points_at_the_build_wherever_it_lies(tmp_path):
    (build := tmp_path / "R & D").mkdir()
    for name in ("add-to-menu.sh", "skyloupe.desktop"):
        shutil.copy(PACKAGING / name, build)
    shutil.copy(ROOT / "resources/skyloupe_resources/icons/skyloupe.svg", build)
    (build / "skyloupe").touch(0o755)
    subprocess.run(["bash", build / "add-to-menu.sh"], env=environment_in(tmp_path), check=True)
    entry = (tmp_path / ".local/share/applications/skyloupe.desktop").read_text()
    assert f'\nExec="{build}/skyloupe" open %f\nIcon=skyloupe\n' in entry
    assert (tmp_path / ".local/share/icons/hicolor/scalable/apps/skyloupe.svg").is_file()
