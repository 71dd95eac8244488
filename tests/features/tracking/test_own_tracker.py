"""A tracker in a file of the user's, as researchers write them."""

import json
import os
import py_compile
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skyloupe
from skyloupe import SkyloupeError
from skyloupe.inference.trackers.catalogue import classes_in, set_up
from skyloupe.project.sequences.run_folder import RunFolder
from tests.flights import Still, write_flight
from tests.support import files_in
from tests.test_docs import blocks

pytestmark = pytest.mark.slow

MINE = """
from __future__ import annotations
import argparse, os
from dataclasses import dataclass
from steps import STEP

argparse.ArgumentParser().parse_args()
print("loading")

@dataclass
class MyTracker:
    gain: float = 1
    label: str = ""
    up: bool = False
    config: str | None = None

    def start(self, frame, box):
        os.chdir(os.path.dirname(__file__))
        from parts.late import DROP
        self.y = 1 + DROP + 100 * self.up

    def update(self, frame):
        frame[:] = 0
        return STEP * self.gain, self.y, 5 + len(self.label), 5
"""
BASE = "class Base:\n  def start(s, f, b): pass\n  def update(s, f): return s.x, 1, 2, 2"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def edit(name, old, new):
    """Within one tick of the clock, so that cached bytecode would pass for current."""
    before = Path(name).stat()
    py_compile.compile(name)
    Path(name).write_text(Path(name).read_text().replace(old, new))
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def box(name="a", out="out"):
    return json.loads(Path(out, f"{name}.txt").read_text())["res"][1]


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        write_flight(Path("set", name), 4)
    write({"My code/Mine.py": MINE, "My code/steps.py": "STEP = 2"})
    write({"My code/parts/late.py": "DROP = 3"})


@pytest.fixture
def track(run):
    def track(*options, tracker="My code/Mine.py:MyTracker", source="set"):
        _, text, errors = run(
            "track", source, "-o", "out", "--tracker", tracker, "--json", *options
        )
        return [item["outcome"] for item in json.loads(text)["items"]] if text else [], errors

    return track


def test_a_file_runs_with_its_arguments_and_leaves_no_path(track, tmp_path):
    write({"net.yaml": "depth: 1"})
    values = "gain=1.5", "label=1.10", "up=off", f"config={tmp_path / 'net.yaml'}"
    options = [word for value in values for word in ("--set", value)]
    assert track(*options, "--workers", 2)[0] == ["written"] * 2
    assert box("a") == box("b") == [3, 4, 9, 5]
    assert not [x for x, data in files_in(Path("out")).items() if tmp_path.name.encode() in data]
    assert RunFolder(Path("out")).read_record().files.keys() == {
        "Mine.py",
        "steps.py",
        "parts/late.py",
        "net.yaml (config)",
    }
    assert track(*options)[0] == ["kept"] * 2
    write({"net.yaml": "depth: 2"})
    assert "is stale, since net.yaml (config) changed" in track(*options)[1]


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("Mine.py", "1 + DROP", "2 + DROP", [2, 5, 5, 5]),
        ("steps.py", "2", "7", [7, 4, 5, 5]),
        ("parts/late.py", "3", "8", [2, 9, 5, 5]),
    ],
)
def test_an_edit_makes_the_results_stale(track, run, file, old, new, expected):
    track()
    assert skyloupe.score_tracks("out", "set")["summary"]["stale"] is False
    edit(f"My code/{file}", old, new)
    shutil.copytree("out", "copy")
    assert skyloupe.score_tracks("out", "set")["summary"]["stale"] is True
    assert f"copy is stale: {file} changed" in run("score", "tracks", "copy", "set")[2]
    outcomes, notices = track()
    assert outcomes == ["written"] * 2
    assert f"a: the earlier result is stale, since {file} changed" in notices
    assert box() == expected
    assert Path("out/a.txt.kept-1").read_text() == Path("copy/a.txt").read_text()
    assert skyloupe.score_tracks("out", "set")["summary"]["stale"] is False


def test_other_arguments_leave_no_old_result_in_the_folder(track):
    track()
    outcomes, notices = track("--set", "gain=3", source="set/a")
    assert (outcomes, box()[0]) == (["written"], 6)
    assert "b: the earlier result is stale, since it was made with other arguments" in notices
    assert not Path("out/b.txt").exists()


def test_a_copy_of_the_code_is_judged_by_its_own_files(track):
    track()
    shutil.copytree("My code", "second")
    edit("second/parts/late.py", "3", "8")
    track(tracker="second/Mine.py:MyTracker")
    assert box()[1] == 9


def test_an_edit_during_a_run_does_not_mix_two_versions(track):
    crash = "open('steps.py', 'w').write('STEP = 9'); os._exit(1)"
    edit("My code/Mine.py", "frame[:] = 0", f"if STEP == 2: {crash}")
    outcomes, errors = track()
    assert outcomes == ["failed"] * 2
    assert "steps.py: edited during the run" in errors


@pytest.mark.parametrize("tracker", ["lib/trackers/csv.py:Sub", "lib.trackers.csv:Sub"])
def test_a_file_in_a_package_imports_as_it_does_there(track, tracker):
    code = "from ..base import Base\nfrom lib import X\nclass Sub(Base):\n    x = X"
    write({"lib/__init__.py": "X = 6", "lib/base.py": BASE, "lib/trackers/csv.py": code})
    write({"lib/trackers/__init__.py": ""})
    assert track(tracker=tracker)[0] == ["written"] * 2
    assert box() == [6, 1, 2, 2]
    edit("lib/__init__.py", "6", "7")
    assert "lib/__init__.py changed" in track(tracker=tracker)[1]


def test_a_file_imports_from_its_repository_and_from_a_package_of_its_own_name(track):
    code = "from lib.x import X\nfrom net import Base\nclass Sub(Base):\n    x = X"
    write({"repo/.git/HEAD": "", "repo/lib/x.py": "X = 6", "repo/tools/net.py": code})
    write({"repo/tools/net/__init__.py": BASE})
    track(tracker="repo/tools/net.py:Sub", source="set/a")
    assert box() == [6, 1, 2, 2]


@pytest.mark.parametrize(
    ("old", "new", "options", "causes"),
    [
        ("print(", "print((", [], ["SyntaxError: '(' was never closed (Mine.py, line 8)", "^"]),
        ("print(", "exit(", [], ["with SystemExit: loading (Mine.py, line 8)", "Traceback"]),
        ("from steps", "from stops", [], ["No module named 'stops' (Mine.py, line 5)"]),
        ("MyTracker", "Mytracker", [], ["no class MyTracker in it. It has Mytracker"]),
        ("def start", "def initialize", [], ["has no method start", "adapter"]),
        ("", "", ["--set", "gian=2"], ["no argument gian. The nearest is gain"]),
        ("", "", ["--set", "up=maybe"], ["up must be true or false"]),
        ("float = 1", "float", [], ["needs a value for gain"]),
    ],
)
def test_what_cannot_be_loaded_is_explained_and_writes_nothing(track, old, new, options, causes):
    write({"My code/Mine.py": MINE.replace(old, new)})
    _, errors = track(*options)
    assert [cause for cause in causes if cause not in errors] == []
    assert "importlib" not in errors
    assert "user_code.py" not in errors
    assert not Path("out").exists()


def test_an_error_comes_with_the_users_frames():
    write({"My code/steps.py": "class Step:\n  def __mul__(a, b): return {}['k']\nSTEP = Step()"})
    item = skyloupe.track("set/a", "out", "My code/Mine.py")["items"][0]
    assert item["problem"].endswith(
        "frame 2: Mine.py:MyTracker failed with KeyError: 'k' (steps.py, line 2)."
    )
    calls = [x.rpartition(" in ")[2] for x in item["traceback"].splitlines() if "File" in x]
    assert calls == ["update", "__mul__"]


def test_a_plain_script_can_track_and_its_prints_are_kept_apart():
    call = "skyloupe.track('set', 'out', 'My code/Mine.py:MyTracker', settings={'gain': 2})"
    write({"script.py": f"import skyloupe\nprint({call}['summary']['written'])"})
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr, box()[0]) == ("2\n", "loading\n", 4)


def test_python_takes_the_class_itself():
    assert skyloupe.track("set/a", "out", Still)["summary"]["tracker"] == "tests.flights:Still"


def test_the_manuals_adapter_runs_a_tracker_in_the_style_of_pytracking():
    tracker = """
class Atom:
    def __init__(self, params): self.step = params
    def initialize(self, image, info): self.state = info["init_bbox"]
    def track(self, image, info=None):
        self.state[0] += self.step
        return {"target_bbox": self.state}
def get_tracker_class(): return Atom
"""
    write({"repo/adapter.py": blocks("docs/running-trackers.md", "python")[1]})
    write({"repo/pytracking/tracker/atom/__init__.py": tracker, "repo/pytracking/__init__.py": ""})
    write({"repo/pytracking/parameter/atom/default.py": "def parameters(): return 4"})
    settings = {"name": "atom", "parameters": "default"}
    skyloupe.track("set/a", "out", "repo/adapter.py:Adapter", settings=settings)
    first, second, *_ = json.loads(Path("out/a.txt").read_text())["res"]
    assert second == pytest.approx([first[0] + 4, *first[1:]])


def test_a_run_from_elsewhere_names_no_code_to_run(track, tmp_path, monkeypatch):
    track()
    record = json.loads(Path("out/skyloupe-run.json").read_text())
    record["setup"]["file"] = str(tmp_path / "out/Mine.py")
    write({"out/skyloupe-run.json": json.dumps(record), "out/Mine.py": MINE})
    folder = RunFolder(Path("out"))
    assert folder.setup_to_repeat(folder.read_record()).file == str(tmp_path / "My code/Mine.py")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another computer"))
    assert folder.setup_to_repeat(folder.read_record()).file is None


def test_choosing_a_tracker_reads_its_file_and_does_not_run_it(tmp_path):
    name = "C:/code/Two.PY" if os.name != "nt" else str(tmp_path / "Two.PY")
    write({name: f"open('ran', 'w')\n{MINE.partition('print')[2]}\nclass B(MyTracker): 0"})
    assert classes_in(Path(name)) == ["MyTracker", "B"]
    assert set_up(f"{name}:B").tracker == "Two.PY:B"
    with pytest.raises(SkyloupeError, match=r"as Two.PY:CLASS. It has MyTracker, B"):
        set_up(name)
    assert not Path("ran").exists()


def test_set_changes_a_built_in_trackers_settings():
    given = set_up("focustrack-nano", None, {"sra": "off", "largest_factor": "12"})
    assert given == set_up("focustrack-nano", sra=False, largest_factor=12)
    for arguments, cause in (
        ({"rsa": "1"}, "It has presence"),
        ({"largest_factor": "x"}, "number"),
    ):
        with pytest.raises(SkyloupeError, match=cause):
            set_up("focustrack-nano", None, arguments)
