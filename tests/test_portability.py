"""Other systems' rules for files, as far as they can be played on this one."""

import errno
import io
import os
import re
import stat
import sys
from functools import partial
from pathlib import Path, PureWindowsPath

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

import skyloupe
from skyloupe import SkyloupeError
from skyloupe.cli.main import main
from skyloupe.core import edits, files
from skyloupe.core.streams import prepare_streams
from skyloupe.core.translation import english
from skyloupe.core.windows import is_portable_name, portable_path
from skyloupe.features.loupe.found_boxes import FoundBoxes, ImageRecord, ScoredBox
from skyloupe.features.training.config import TrainConfig, checkpoint_of
from skyloupe.features.training.driver import TrainingJob
from skyloupe.inference.export_cache import write_once
from skyloupe.media.folders import common_folder
from skyloupe.project.annotators import annotator_id
from skyloupe.project.project import Project
from skyloupe_models.ranks import SINGLE_PROCESS
from skyloupe_models.training import TrainTask
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    files_in,
    noise_image,
    open_document,
    person,
)
from tests.teams import assign
from tests.windows_rules import WindowsRules

ROOT = Path(__file__).parents[1]


@pytest.fixture
def windows(monkeypatch):
    return WindowsRules(monkeypatch)


def add_person(document, mask=LEFT_PERSON):
    document.apply("add", edits.put(document.annotation, person(mask)))


def kims(folder, item):
    return open_document(Project(folder, annotator="kim"), item)


def leftovers(folder):
    return list(folder.rglob("*.tmp"))


def test_a_file_that_is_held_for_a_moment_is_still_saved_and_read(windows, tmp_path):
    (path := tmp_path / "a.json").write_text("old")
    windows.keep_open(lambda x: x == path and windows.refusals % 4 < 3, readable=False)
    files.write_text(path, "new")
    windows.refusals += 1
    assert (files.read_text(path, 100), list(tmp_path.iterdir())) == ("new", [path])
    assert windows.refusals == 7


def test_a_table_that_is_open_in_excel_is_reported_and_left_whole(windows, tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    windows.keep_open(lambda x: x == path)
    with pytest.raises(SkyloupeError, match=r"cannot be written .*a\.csv may be open in another"):
        files.write_text(path, "new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_report_has_the_likely_reason_in_english(windows, chinese, tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    windows.keep_open(lambda x: x == path, readable=False)
    with pytest.raises(SkyloupeError, match="无法读取") as caught:
        files.read_text(path, 100)
    cause = "Permission denied; a.csv may be open in another program, or read-only"
    assert english(str(caught.value)) == f"{path}: cannot be read ({cause})"


def test_an_edit_outlasts_a_long_hold_and_the_window_waits_only_briefly(windows, folder):
    add_person(document := kims(folder, "a.png"))
    windows.keep_open(lambda x: x.name == "a.png.json" and windows.waited < 1)
    add_person(document, RIGHT_PERSON)
    assert (document.unsaved, windows.waited < 1) == (True, True)
    assert "a.png.json may be open in another program" in str(document.problem)
    document.save()
    assert (len(kims(folder, "a.png").annotation.instances), leftovers(folder)) == (2, [])


def test_exports_and_packages_get_past_a_slow_virus_scanner(windows, folder, tmp_path):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    skyloupe.start_audit(folder, "lee")
    skyloupe.convert(folder, plain := tmp_path / "plain/out", "yolo")
    windows.scan(3)
    for force in (False, True):
        skyloupe.convert(folder, out := tmp_path / "out", "yolo", force=force)
    skyloupe.pack_audit(folder, tmp_path / "job.zip")
    write_once(tmp_path / "cache/export", lambda x: (x / "a.onnx").write_text("graph"))
    assert (len(files_in(out)), leftovers(tmp_path)) == (len(files_in(plain)), [])
    assert (tmp_path / "cache/export/a.onnx").exists()
    assert windows.refusals


def test_a_folder_with_read_only_parts_is_removed(tmp_path):
    (inner := tmp_path / "old/inner").mkdir(parents=True)
    (inner / "a.txt").touch(stat.S_IREAD)
    inner.chmod(stat.S_IREAD | stat.S_IEXEC)
    files.remove_folder(tmp_path / "old")
    assert not list(tmp_path.iterdir())


def test_a_scratch_folder_is_as_open_to_colleagues_as_any_other(tmp_path):
    (plain := tmp_path / "plain").mkdir()
    with files.scratch_folder(tmp_path) as scratch:
        assert scratch.stat().st_mode == plain.stat().st_mode


def test_files_are_moved_and_deleted_in_one_place():
    """Anywhere else, a virus scanner's hold would not be waited for."""
    raw = re.compile(
        r"(?<!store)\.(unlink|rename)\(|\brmtree\b|import tempfile|os\.(replace|remove)\("
    )
    sources = (ROOT / "app/skyloupe").rglob("*.py")
    found = {x.name for x in sources if raw.search(x.read_text(encoding="utf-8"))}
    assert found <= {"files.py", "log.py", "store.py"}


class Unwatched:
    def training(self, state):
        pass


def train_briefly(output):
    net = torch.nn.Linear(1, 1)
    task = TrainTask(net, {net: 0.1}, lambda _: torch.ones(1), lambda x: net(x).sum(), lambda: 1)
    job = TrainingJob(task, lambda x: repr(x).encode(), {}, [], [], "toy", 2, False, True)
    return job.run(output, TrainConfig(steps=4), Unwatched(), False, SINGLE_PROCESS)


def test_training_gets_past_a_slow_virus_scanner(windows, tmp_path):
    windows.scan(3)
    assert train_briefly(output := tmp_path / "模型/mine.safetensors").steps == 4
    assert list(output.parent.iterdir()) == [output]


def test_training_ends_though_a_sync_program_never_lets_go_of_its_checkpoint(windows, tmp_path):
    checkpoint = checkpoint_of(output := tmp_path / "mine.safetensors")
    windows.keep_open(lambda x: x == checkpoint and x.exists())
    assert train_briefly(output).steps == 4
    assert sorted(tmp_path.iterdir()) == [output, checkpoint]


def test_a_checkpoint_that_is_in_use_is_not_called_damaged(windows, tmp_path):
    (checkpoint := checkpoint_of(output := tmp_path / "mine.safetensors")).touch()
    windows.keep_open(lambda x: x == checkpoint, readable=False)
    with pytest.raises(SkyloupeError, match="cannot be read"):
        train_briefly(output)


@pytest.fixture
def deep(tmp_path):
    """Its image has a path that Windows allows, but the image's annotation has not."""
    folder = tmp_path / "d".ljust(200 - len(str(tmp_path)), "e")
    noise_image(folder / (item := "a" * 40 + ".png"))
    return folder, item


def test_an_edit_with_too_long_a_path_is_kept_and_saved_elsewhere(windows, deep, tmp_path):
    windows.limit_paths()
    project = Project(deep[0], annotator="kim")
    add_person(document := open_document(project, deep[1]))
    assert (document.unsaved, "too long for Windows" in str(document.problem)) == (True, True)
    project.save_elsewhere(tmp_path / "short")
    assert not document.unsaved


def test_a_colleagues_work_with_too_long_a_path_does_not_pass_for_none(windows, deep):
    annotate(deep[0], "kim", {deep[1]: [LEFT_PERSON]})
    windows.limit_paths()
    assert "too long for Windows" in str(kims(*deep).problem)
    assert open_document(Project(deep[0], annotator="lee"), deep[1]).problem is None


@pytest.fixture
def from_linux(tmp_path):
    """Images with names that Windows refuses, or takes for one."""
    names = ["12:30:05.png", "A.png", "a.png", "aux/b?.png"]
    if os.name == "nt" or sys.platform == "darwin":
        pytest.skip("this file system cannot hold the names")
    for seed, name in enumerate(names):
        noise_image(tmp_path / "home" / name, seed=seed)
    return tmp_path / "home", names


def test_an_audit_from_linux_is_done_on_windows(from_linux, tmp_path, monkeypatch):
    home, names = from_linux
    annotate(home, "kim", dict.fromkeys(names, (LEFT_PERSON,)))
    skyloupe.start_audit(home, "lee", count=4)
    skyloupe.pack_audit(home, job := tmp_path / "job.zip")
    with monkeypatch.context() as patch:
        WindowsRules(patch)
        items = Project(away := skyloupe.unpack_audit(job)).items
        assert len({item.lower() for item in items}) == 4
        annotate(away, "lee", dict.fromkeys(items, (LEFT_PERSON,)))
        skyloupe.hand_in_audit(away, back := tmp_path / "back.zip")
    assert sorted(skyloupe.import_audit(home, back)["imported"]) == names


def test_a_share_from_linux_is_done_on_windows(from_linux, tmp_path, monkeypatch):
    home, names = from_linux
    assign(home, names, "kim")
    skyloupe.pack_team_work(home, job := tmp_path / "job.zip", annotator="kim")
    with monkeypatch.context() as patch:
        WindowsRules(patch)
        skyloupe.import_team_work(away := tmp_path / "away", job)
        assert len({item.lower() for item in Project(away).items}) == 4
        annotate(away, "kim", dict.fromkeys(Project(away).items, (LEFT_PERSON,)))
        skyloupe.pack_team_work(away, back := tmp_path / "back.zip", annotator="kim")
    assert not skyloupe.import_team_work(home, back)["summary"]["failed"]
    assert all(kims(home, name).annotation.instances for name in names)


@given(st.text(st.sampled_from("conulCM1:?. /\\\n中")))
@example("nul .txt/com1")
def test_any_path_can_be_made_portable(path):
    parts = filter(None, portable_path(path.lstrip("/")).split("/"))
    assert all(map(is_portable_name, parts))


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
    assert is_portable_name(folder)
    assert folder == folder.lower() == annotator_id(name.casefold())


def test_images_on_two_drives_are_refused_by_name():
    folders = map(PureWindowsPath, ("D:/a", "d:/b", "//server/share/c"))
    with pytest.raises(SkyloupeError, match=r"D:.a and ..server.share.c: .* one drive"):
        common_folder(folders)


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


@pytest.mark.parametrize(
    ("page", "shown"),
    [("cp936", "A-B × 人"), ("cp1252", r"A-B × \u4eba"), ("cp437", r"A-B x \u4eba")],
)
def test_redirected_output_takes_any_text_in_a_code_page(monkeypatch, page, shown):
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, stream := io.TextIOWrapper(io.BytesIO(), page))
        prepare_streams()
        print("A−B × 人", end="", file=stream, flush=True)
        assert stream.buffer.getvalue().decode(page) == shown


def test_a_command_works_with_no_console(folder, tmp_path, monkeypatch):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    with pytest.raises(SystemExit) as stop:
        main(["convert", str(folder), str(tmp_path / "out"), "--to", "png"])
    assert (stop.value.code, sys.stderr.write("as a tracker's progress bar does")) == (0, 32)
    assert (tmp_path / "out/GT/a.png").exists()


def test_wildcards_are_expanded_as_a_shell_would(windows, tmp_path, monkeypatch):
    for name in ("[2] b", "[2] a", "2 c"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["skyloupe", "agree", "[2]*", "--annotator", "who?"])
    monkeypatch.setattr("skyloupe.cli.main.start_log", lambda: None)
    monkeypatch.setattr("skyloupe.cli.main._run", (words := []).extend)
    main()
    assert words == ["agree", "[2] a", "[2] b", "--annotator", "who?"]


def test_found_boxes_with_chinese_names_open_in_excel(tmp_path):
    found = FoundBoxes(tmp_path)
    found.write("key", ImageRecord("model", [ScoredBox(1, 2, 3, 4, 0.5)]))
    for name, start in (("a.jpg", "image,"), ("山.jpg", "\N{BYTE ORDER MARK}image,")):
        found.write_table({tmp_path / name: "key"})
        assert found.table.read_text(encoding="utf-8").startswith(start)


@pytest.mark.slow
def test_a_network_is_quantised_for_a_user_with_a_chinese_name(tmp_path, monkeypatch):
    import onnx
    from onnxruntime.quantization import CalibrationDataReader, quantize_dynamic, quantize_static

    from skyloupe_models.onnx_session import open_session
    from skyloupe_models.onnx_tracing import quietly, traced, unicode_paths

    class Calibration(CalibrationDataReader):
        get_next = partial(next, iter([{"x": torch.ones(1, 64).numpy()}]), None)

    (home := tmp_path / "张三").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(home))
    monkeypatch.setattr(onnx.shape_inference, "infer_shapes_path", print)  # it writes elsewhere
    net, ones = torch.nn.Linear(64, 64, bias=False), torch.ones(1, 64)
    with quietly(), unicode_paths(), torch.no_grad():
        onnx.save(graph := traced(net, [ones], ["x"], {}), home / "static.onnx")
        quantize_static(
            home / "static.onnx", home / "static.onnx", Calibration(), reduce_range=True
        )
        quantize_dynamic(graph, home / "dynamic.onnx", reduce_range=True)
        for name in ("static.onnx", "dynamic.onnx"):
            (result,) = open_session(home / name, 1).run(None, {"x": ones.numpy()})
            assert result == pytest.approx(net(ones).numpy(), abs=0.05)
