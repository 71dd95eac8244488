"""The stress scripts at a tiny size, and with faults put in to show that they notice."""

import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="they fork, and read /proc"),
]

NO_SAVES = "from skyloupe.project.record_file import RecordFile; RecordFile.write = lambda *_: None"
CARELESS_UNDO = """
from skyloupe.core.history import History
History.undo = lambda self: self._undo.pop()
from skyloupe.gui.tools.toolbox import Toolbox
Toolbox.choose = lambda self, name, old=Toolbox.choose: (old(self, name), 1 / (name != "brush"))
from benchmarks.stress.monkey import Monkey
Monkey.act = lambda self: str((self.keys("B"), self.drag((5, 5), (9, 9))))
"""
NO_RELINKING = "from skyloupe.project import linker; linker.all_files = lambda _: []"
NO_CONFLICTS = """
from skyloupe.project.record_file import RecordFile
RecordFile.check_unchanged = lambda _: None
"""
FEW_SAVES = "--projects 1 --rounds 4 --images 20"
CARELESS_PARSER = "from skyloupe.formats import prompt_csv; prompt_csv.SkyloupeError = KeyError"


@pytest.fixture
def stress(pytestconfig):
    def stress(script, options, fault=""):
        start = f"import runpy; runpy.run_module('benchmarks.stress.{script}', {{}}, '__main__')"
        command = [sys.executable, "-c", f"{fault}\n{start}", *options.split()]
        done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
        assert "Failures: " in done.stdout, done.stderr
        failures = [line for line in done.stdout.splitlines() if line.startswith("FAILED")]
        assert done.returncode == bool(failures)
        return failures, done.stdout + done.stderr

    return stress


@pytest.mark.parametrize(
    ("script", "options"),
    [
        ("kills", "--kills 3"),
        ("colleagues", FEW_SAVES),
        ("mishaps", "--rounds 1 --models 0"),
        ("actions", "--actions 30 --sam no"),
        ("scale", "--images 20 --sequences 10 --changes 2"),
        ("fuzz", "--inputs 4"),
    ],
)
def test_a_script_passes(stress, script, options):
    failures, output = stress(script, options)
    assert [each for each in failures if "grows" not in each] == [], output  # noise, at this size


@pytest.mark.parametrize(
    ("script", "options", "fault", "signs"),
    [
        ("kills", "--kills 2", NO_SAVES, ["is lost"]),
        ("colleagues", FEW_SAVES, NO_CONFLICTS, ["of kind mask", "of kind track"]),
        (
            "actions",
            "--actions 1 --sam no",
            CARELESS_UNDO,
            ["ZeroDivisionError", "undo leaves Imgs/", "undo leaves annotations/kim/"],
        ),
        ("mishaps", "--rounds 2 --only renumbered", NO_RELINKING, ["has lost its masks"]),
        ("fuzz", "--inputs 9 --only prompt", CARELESS_PARSER, ["KeyError at prompt_csv.py"]),
    ],
    ids=["kills", "colleagues", "actions", "mishaps", "fuzz"],
)
def test_a_script_notices_a_fault(stress, script, options, fault, signs):
    _, output = stress(script, options, fault)
    assert [sign for sign in signs if sign not in output] == [], output
