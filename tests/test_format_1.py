"""A project as format 1 stored it. It must always open: never change or regenerate its files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import skyloupe
from skyloupe import Box
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.agreement.audit_packages import unpack
from skyloupe.project import record_file
from skyloupe.project.project import Project
from skyloupe.project.sequences.run_folder import Restart, RunFolder, unpack_map
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.store import UpgradeNeededError
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block, files_in
from tests.videos import draw, open_video, shapes_of

FROZEN = Path(__file__).parent / "fixtures/format-1"


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(FROZEN, tmp_path / "copy") / "project"


def test_the_annotations_open_whole_and_nothing_is_rewritten(root):
    before = files_in(root)
    kim = skyloupe.read_annotations(root, annotator="kim")
    assert {item: each.status for item, each in kim.items()} == {
        "a.png": "done",
        "b.png": "done",
        "c.png": "confirmed empty",
        "d.png": "in progress",
        "e.png": "done",
        "flight 2/f.png": "todo",
    }
    assert (kim["e.png"].mask, kim["a.png"].attributes) == (
        LEFT_PERSON,
        {"scene": "forest", "split": "train"},
    )
    begun, ring = kim["d.png"], (block(0, 10, 10, 10) - block(3, 13, 4, 4)) | block(0, 30, 1, 1)
    assert [(x.class_name, x.origin.source, x.origin.model) for x in begun.instances] == [
        ("person", "sam", "SAM 2.1 tiny"),
        ("person", "brush", None),
        ("person", "polygon", None),
        ("person", "import", None),
        ("dog", "proposal", "rgam-starter"),
    ]
    assert (begun.instances[0].mask, begun.instances[0].created.year) == (ring, 2026)
    (box,) = begun.boxes
    assert (begun.note, box.class_name, box.box) == ("无人机 é", "person", Box(5, 50, 25, 90))
    (waiting,), prompt = begun.waiting, Prompt((Click(3, 4, positive=False),), Box(1, 2, 9, 9))
    assert (waiting.prompt, waiting.refines, waiting.finishes) == (
        prompt,
        begun.instances[0].id,
        True,
    )
    assert (begun.inspected, begun.rejected) == ({Box(0, 0, 80, 60)}, {Box(100, 100, 110, 110)})
    assert (Project(root).store.classes, files_in(root)) == (["person", "dog"], before)


def test_the_audit_and_its_verdicts_open(root):
    (audit,), problems = Project(root).store.audits()
    assert (audit.auditor, audit.seed, audit.stratified_by, bool(audit.closed)) == (
        "lee",
        7,
        "size",
        True,
    )
    assert (audit.items, problems) == (["a.png", "b.png", "c.png", "e.png"], [])
    verified = skyloupe.read_annotations(root, annotator="verified")
    assert verified["a.png"].mask == block(10, 10, 12, 20) | RIGHT_PERSON
    verdicts = [*verified["a.png"].verdicts, *verified["b.png"].verdicts]
    assert [(x.choice, x.annotators, x.verifier, x.note) for x in verdicts] == [
        ("take", ("kim",), "pat", ""),
        ("union", ("kim", "lee"), "pat", "both"),
        ("send back", ("lee",), "pat", "the feet"),
    ]
    assert skyloupe.read_annotations(root, annotator="lee")["b.png"].status == "sent back"
    unpacked = Project(unpack(root.parent / "package.zip", None))
    assert (unpacked.annotator, unpacked.blind_audit.items) == ("lee", audit.items)


def check_corrections(document):
    video, shapes = document.video, shapes_of(document)
    assert {frame: shape for frame, shape in shapes[1].items() if frame} == {
        1: block(12, 10, 8, 6),
        2: (14, 10, 8, 6),
        3: (16, 10, 8, 6),
        4: (18.5, 10, 8, 6),
        5: document.sequence.labels.track.at(5),
    }
    keys = video.keyframes["target"].at
    assert [(x, y.linked, y.by_hand) for x, y in sorted(keys.items()) if x] == [
        (1, False, True),
        (3, True, True),
        (4, False, False),
    ]
    assert video.at(4).boxes[0].origin.model == "focustrack-nano"
    assert (video.tracks["target"].absent, video.notes) == ((range(6, 8),), {2: "a bird"})
    assert (list(shapes), document.problem) == ([1], None)


@pytest.mark.parametrize("annotator", [None, "kim"])
def test_the_corrections_to_a_video_open_whole_and_nothing_is_rewritten(root, annotator):
    before = files_in(root)
    check_corrections(open_video(root / "videos", annotator=annotator))
    assert files_in(root) == before


def test_an_edit_to_a_video_waits_for_the_upgrade_which_raises_project_json_first(
    root, monkeypatch
):
    before, annotations = files_in(root), skyloupe.read_annotations(root, annotator="kim")
    sequences = SequenceSet(root / "videos", annotator="kim")
    draw(document := sequences.document(sequences.sequences[0]), 0, RIGHT_PERSON)
    sequences.save_all()
    assert (type(document.problem), document.unsaved) == (UpgradeNeededError, True)
    assert files_in(root) == before

    written, write = [], record_file.write_atomically

    def noting(path, data):
        written.append((path.name, json.loads(data)["version"]))
        write(path, data)

    monkeypatch.setattr(record_file, "write_atomically", noting)
    sequences.upgrade()
    assert (written[0], document.unsaved) == (("project.json", 2), False)
    changed = {path.name for path, data in before.items() if path.read_bytes() != data}
    assert changed == {"project.json", "thermal.json"}
    for annotator, has_mask in (("kim", True), (None, True), ("lee", False)):
        check_corrections(again := open_video(root / "videos", annotator=annotator))
        assert (shapes_of(again)[1][0] == RIGHT_PERSON) == has_mask
    assert skyloupe.read_annotations(root, annotator="kim") == annotations


def test_runs_open(root):
    run = RunFolder(root / "skyloupe/runs/nano")
    record, (first, *_, last) = run.read_record(), run.read_trace("one")
    assert (record.setup.tracker, record.restart) == (
        "focustrack-nano",
        Restart(2, (12, 10, 8, 6), True, "csrt", 1),
    )
    assert (first.box, first.presence, last.box) == ((10, 10, 8, 6), 0.9, None)
    assert np.array_equal(unpack_map(first.score_map), 255 * np.eye(4))
    assert skyloupe.score_tracks(run.path, root / "videos")["summary"]["sa"] == 75


def test_work_goes_on_in_it(root, tmp_path):
    annotate(root, "kim", {"d.png": [RIGHT_PERSON]})
    result = skyloupe.export(root, tmp_path / "out", annotator="kim")
    assert (len(result.exported), result.verified, result.failed) == (5, ["a.png"], {})
    assert {json.loads(x.read_bytes())["version"] for x in root.glob("skyloupe/**/*.json")} == {1}
