import os
import sys

import pytest

from skyloupe.core.log import MAX_BYTES, OLDER_KEPT
from tests.processes import linux_only, python

# A command with a bug in it, run as the `skyloupe` program would run it.
PROGRAM = """
import ctypes, sys, threading
from skyloupe.cli import main, models
from skyloupe.core.log import log, log_file

def bug(*_, **__):
    {}
    sys.exit(0)

models.manage_models = bug
sys.argv = ["skyloupe", "models"]
main.main()
"""


@pytest.fixture
def fail(tmp_path):
    return lambda bug, **variables: python(tmp_path, "-c", PROGRAM.format(bug), **variables)


def test_a_bug_in_a_command_is_logged_and_the_message_names_the_log(fail, tmp_path):
    result = fail("raise KeyError('Zürich')")
    log = next(tmp_path.rglob("skyloupe.log"))
    assert (result.returncode, f"The details are in {log}" in result.stderr) == (1, True)
    assert "in bug\nKeyError: 'Zürich'" in log.read_text("utf-8")


def test_a_bug_in_a_thread_is_logged(fail, tmp_path):
    fail("(thread := threading.Thread(target=lambda: 1 / 0)).start(); thread.join()")
    assert "ZeroDivisionError" in next(tmp_path.rglob("skyloupe.log")).read_text("utf-8")


def test_a_native_crash_leaves_its_place(fail, tmp_path):
    assert fail("ctypes.string_at(0)").returncode
    assert "in bug" in next(tmp_path.rglob("crashes.log")).read_text("utf-8")


@pytest.mark.slow
def test_a_workers_crash_is_logged(fail, tmp_path):
    fail(
        "from skyloupe.workers.child import Child; from tests.processes import crash; "
        "Child('x').submit(crash).result()",
        PYTHONPATH=os.pathsep.join(sys.path),
    )
    assert "in crash" in next(tmp_path.rglob("crashes.log")).read_text("utf-8")


def test_only_the_newest_logs_are_kept(fail, tmp_path):
    fail(f"[log.error(str(number) * {MAX_BYTES}) for number in range(7)]")
    logs = sorted(tmp_path.rglob("skyloupe.log*"))
    assert len(logs) == OLDER_KEPT + 1
    assert [path.read_text("utf-8")[-2] for path in logs] == ["6", "5", "4", "3"]


@linux_only
def test_a_log_that_cannot_be_written_is_not_promised(fail, tmp_path):
    (blocked := tmp_path / "a file").touch()
    errors = fail("raise KeyError('lost')", XDG_STATE_HOME=blocked).stderr
    assert ("KeyError: 'lost'" in errors, "The details are in" in errors) == (True, False)


def test_a_log_that_another_process_holds_open_grows_and_drops_no_older_one(fail, tmp_path):
    held = "import os, pathlib; os.rename = lambda *_: pathlib.Path().read_text()"  # an OSError
    write = f"[log.error(number * {MAX_BYTES}) for number in '{{}}']"
    fail(f"{write.format('012')}; {held}; {write.format('34')}")
    logs = [path.read_text("utf-8") for path in sorted(tmp_path.rglob("skyloupe.log*"))]
    assert ["".join(line[-1] for line in x.splitlines()) for x in logs if x] == ["234", "1", "0"]


def test_a_full_log_of_crashes_is_set_aside(fail, tmp_path):
    fail("pass")
    next(tmp_path.rglob("crashes.log")).write_bytes(bytes(MAX_BYTES))
    fail("pass")
    assert [x.stat().st_size for x in sorted(tmp_path.rglob("crashes.log*"))] == [0, MAX_BYTES]
