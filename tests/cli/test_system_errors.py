"""Paths and outputs that the operating system refuses give a message, in every command."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skyloupe
from skyloupe import SkyloupeError
from skyloupe.core.errors import system_errors
from skyloupe.core.files import write_atomically
from tests.landscapes import ground, landscape, write_frames
from tests.processes import environment_in, linux_only
from tests.support import LEFT_PERSON, annotate, write_masks

pytestmark = linux_only

LONG, LATIN = "x" * 300, "caf\udce9"
COMMANDS = [  # each word with an @ is replaced in turn
    "open @ds",
    "stats @ds --images @ds/Imgs --csv @o.csv --card @o.md",
    "check @ds --images @ds/Imgs --csv @o.csv",
    "split @ds -o @out --csv @o.csv",
    "split @work --project @work",
    "convert @ds @out --to coco --csv @o.csv",
    "convert @ds @out --to skyloupe",
    "convert @videos @out --to cvat",
    "frames @videos -o @out --csv @o.csv",
    "score masks @maps @ds --csv @o.csv --table @o.tex",
    "score tracks @results @videos --table @o.md --failures @o.csv",
    "agree @maps @ds/GT --csv @o.csv",
    "agree kim lee --project @work",
    "predict @ds/Imgs -o @out",
    "carry @ds/Imgs @maps -o @out --csv @o.csv",
    "correct @ds",
    "team assign @work --to kim",
    "team status @work",
    "track @videos -o @out --tracker kcf",
    "audit start @work --auditor ann --annotator kim --count 1",
    "audit list @work",
    "audit pack @work -o @o.zip",
    "audit unpack @job.zip -o @out",
    "audit hand-in @work",
    "audit import @work @job.zip",
    "audit report @work --csv @o.csv",
]


def write_inputs(root, name):
    """A dataset, maps, a project, videos and results, each of the items `a` and `name`."""
    for seed, stem in enumerate(("a", name)):
        for folder in ("ds/Imgs", "work"):
            landscape(root / folder / f"{stem}.png", seed)
        for folder in ("ds/GT", "maps"):
            write_masks(root / folder, **{stem: LEFT_PERSON})
        for annotator in ("kim", "lee"):
            annotate(root / "work", annotator, {f"{stem}.png": [LEFT_PERSON]})
        write_frames(root / f"videos/{stem}/IR.mp4", [ground(0, (64, 64))] * 3)
        labels = {"exist": [1] * 3, "gt_rect": [[10, 10, 12, 12]] * 3}
        (root / f"videos/{stem}/IR_label.json").write_text(json.dumps(labels))
        (root / "results").mkdir(exist_ok=True)
        (root / f"results/{stem}.txt").write_text("10,10,12,12\n" * 3)


@pytest.fixture
def inputs(tmp_path, monkeypatch, run):
    write_inputs(tmp_path, "b")
    monkeypatch.chdir(tmp_path)
    run("audit", "start", "work", "--auditor", "zoe", "--annotator", "kim", "--count", 2)
    assert run("audit", "pack", "work", "-o", "job.zip")[0] == 0
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("stem", [LONG, "loop"], ids=["long", "loop"])
def test_each_path_of_each_command_is_named(run, inputs, stem):
    for words in map(str.split, COMMANDS):
        for word in (word for word in words if word.startswith("@")):
            bad = Path(stem + Path(word).suffix)
            if stem == "loop" and not bad.is_symlink():
                bad.symlink_to(bad)
            code, _, errors = run(*(bad if x is word else x.lstrip("@") for x in words))
            assert (code, stem in errors) == (1, True), (words, word, errors)


def test_a_deleted_working_folder_is_named(run, inputs, monkeypatch):
    (gone := inputs / "gone").mkdir()
    monkeypatch.chdir(gone)
    monkeypatch.setenv("PWD", str(gone))
    gone.rmdir()
    for command in COMMANDS:
        code, _, errors = run(*command.replace("@", "").split())
        assert (code, errors.count(f"{gone}: the working folder was deleted")) == (1, 1), command
    for call in (skyloupe.Sam, skyloupe.Predictor, lambda: skyloupe.stats("ds")):
        with pytest.raises(SkyloupeError, match="working folder was deleted"):
            call()


@pytest.mark.parametrize("bad", [LONG, "loop"], ids=["long", "loop"])
def test_python_calls_raise_our_own_error(inputs, bad):
    Path("loop").symlink_to("loop")
    for call, *arguments in [
        (skyloupe.read_mask, bad),
        (skyloupe.read_annotations, bad),
        (skyloupe.export, "work", bad),
        (skyloupe.convert, bad, "out", "coco"),
        (skyloupe.convert, "ds", bad, "coco"),
        (skyloupe.split, bad),
        (skyloupe.stats, bad),
        (skyloupe.check_masks, bad),
        (skyloupe.score_masks, bad, "ds"),
        (skyloupe.score_tracks, "results", bad),
        (skyloupe.agree, "maps", bad),
    ]:
        with pytest.raises(SkyloupeError, match=bad):
            call(*arguments)


def test_a_link_to_itself_inside_a_folder_stops_nothing(inputs):
    for folder in ("ds/Imgs", "videos"):
        Path(folder, "loop").symlink_to("loop")
    assert skyloupe.stats("ds")["summary"]["images"] == 2
    assert skyloupe.score_tracks("results", "videos")["summary"]["sequences"] == 2


def test_a_failed_write_names_its_target_and_a_bug_stays_a_bug(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: Path("/dev/full").write_text("a"))
    with pytest.raises(SkyloupeError, match=r"a\.png: .*No space left"), system_errors():
        write_atomically(tmp_path / "a.png", b"")
    with pytest.raises(RuntimeError), system_errors():
        raise RuntimeError


@pytest.mark.slow
@pytest.mark.parametrize("words", ["--help", "stats ds", "stats ds --json"])
def test_a_full_disk_under_the_output_is_named_and_a_closed_pipe_is_quiet(inputs, words):
    def ending(output):
        command = [sys.executable, "-m", "skyloupe", *words.split()]
        environment = environment_in(inputs)
        result = subprocess.run(command, env=environment, stdout=output, stderr=subprocess.PIPE)
        return result.returncode, result.stderr.decode()

    with Path("/dev/full").open("wb") as full:
        message = "Error: Standard output cannot be written (No space left on device)\n"
        assert ending(full) == (1, message)
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert ending(pipe) == (1, "")


@pytest.fixture
def latin(tmp_path, monkeypatch):
    """Inputs in a folder whose name is not UTF-8, each with such a name among its items."""
    write_inputs(tmp_path / LATIN, LATIN)
    monkeypatch.chdir(tmp_path / LATIN)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "count"),
    [
        ("stats ds", "images"),
        ("split work", "images"),
        (f"score masks {LATIN} ds", "images"),
        ("agree kim lee --project work", "images"),
        (f"score tracks {LATIN}s videos", "sequences"),
        ("frames videos -o out", "videos"),
    ],
    ids=ascii,
)
def test_names_that_are_not_utf8_are_read_and_reported(run, latin, command, count):
    shutil.copytree("maps", LATIN)
    shutil.copytree("results", f"{LATIN}s")
    code, printed, _ = run(*command.split(), "--json", "--csv", "o.csv", "--report", "o.html")
    assert (code, json.loads(printed)["summary"][count]) == (0, 2)
    assert all("caf" in Path(name).read_text("utf-8") for name in ("o.csv", "o.html"))


@pytest.mark.parametrize("to", ["png", "isat", "labelme", "coco", "cvat", "yolo"])
def test_a_name_that_is_not_utf8_keeps_its_mask_in_an_export(latin, to):
    skyloupe.convert("ds", "out", to)
    assert [len(image["targets"]) for image in skyloupe.stats("out")["items"]] == [1, 1]


def test_an_audit_names_the_image_that_its_file_cannot_hold(run, latin):
    code, _, errors = run("audit", "start", "work", "--auditor", "zoe", "--annotator", "kim")
    assert (code, r"caf\udce9.png: the name is not UTF-8" in errors) == (1, True), errors


@pytest.mark.slow
@pytest.mark.parametrize("command", ["predict ds/Imgs", "track videos --tracker kcf"])
def test_a_batch_writes_and_resumes_with_names_that_are_not_utf8(run, latin, command):
    for outcome in ("written", "kept"):
        code, printed, _ = run(*command.split(), "-o", LATIN, "--json")
        assert (code, json.loads(printed)["summary"][outcome]) == (0, 2)
