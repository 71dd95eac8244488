"""Other systems' rules for files, as far as they can be played on this one."""

import errno
import os
import stat
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from skyloupe import SkyloupeError
from skyloupe.core import files
from skyloupe.project.annotators import annotator_id


@pytest.fixture
def windows(monkeypatch):
    """`hold` makes a method of paths fail some times, as when a virus scanner has the file."""
    monkeypatch.setattr(files, "_ON_WINDOWS", True)

    def hold(method, times):
        real, refusals = getattr(Path, method), [errno.EACCES] * times

        def held(*arguments):
            if refusals:
                raise PermissionError(refusals.pop(), "Access is denied")
            return real(*arguments)

        monkeypatch.setattr(Path, method, held)

    return hold


def test_a_file_that_is_held_for_a_moment_is_still_saved_and_read(windows, tmp_path):
    (path := tmp_path / "a.json").write_text("old")
    windows("replace", 3)
    files.write_text(path, "new")
    windows("read_bytes", 3)
    assert (files.read_text(path, 100), list(tmp_path.iterdir())) == ("new", [path])


def test_a_file_that_stays_held_is_reported_and_left_whole(windows, tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    windows("replace", 100)
    with pytest.raises(SkyloupeError, match=r"a\.csv: cannot be written \(Access is denied"):
        files.write_text(path, "new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize(
    "name", ["NUL", "aux.jpg.json", "Com1 .csv", "con/a.png", "out./a.png", "a ", "12:30.csv", "a?"]
)
def test_a_name_that_windows_would_swallow_or_change_is_refused(windows, tmp_path, name):
    with pytest.raises(SkyloupeError, match="Windows does not allow the name"):
        files.write_text(tmp_path / name, "lost")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["console.csv", "com10", "a.nul", ".gitignore", "b/../Zürich 1"])
def test_names_that_only_look_reserved_are_written(windows, tmp_path, name):
    files.write_text(tmp_path / name, "kept")
    assert (tmp_path / name).read_text() == "kept"


@given(st.text(min_size=1).filter(str.strip))
@example("CON")
@example("Lpt1")
@example("kim.")
def test_any_annotator_gets_a_folder_that_every_system_allows(name):
    folder = annotator_id(name)
    assert files.is_portable_name(folder)
    assert folder == folder.lower() == annotator_id(name.casefold())


def test_a_shared_drive_that_cannot_sync_a_folder_still_takes_a_save(tmp_path, monkeypatch):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync)
    files.write_text(tmp_path / "a.json", "saved")
    assert (tmp_path / "a.json").read_text() == "saved"


def test_an_output_that_differs_from_the_source_only_in_case_is_refused(run, folder):
    (table := folder / "p.csv").write_text("image,x,y\na.png,9,9")
    for command in (("segment", table), ("predict", folder)):
        code, _, errors = run(*command, "-o", folder.with_name("IMAGES"), "--force")
        assert (code, "Choose another folder" in errors) == (1, True)
