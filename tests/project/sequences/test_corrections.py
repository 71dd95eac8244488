import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skyloupe.core.corrections import Corrections
from skyloupe.project.sequences.track_document import TrackRecord

from skyloupe.core.errors import SkyloupeError
from skyloupe.project.record_file import ConflictError
from skyloupe.project.sequences.discovery import find_sequences, holds_sequences
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.footage import (
    gliding,
    numbered_frame,
    track_of,
    write_label_json,
    write_rows,
    write_video,
)
from tests.support import block, files_in

LABELS = track_of(gliding(20))
spans = st.builds(
    lambda start, length: range(start, start + length), st.integers(0, 19), st.integers(1, 6)
)


def xs(edits, labels=LABELS):
    track, _ = edits.applied_to(labels, 20)
    return [box and box[0] for box in map(track.at, range(20))]


def test_a_keyframe_changes_its_own_frame_until_it_is_linked():
    edits = Corrections().with_box(2, (100, 0, 5, 5)).with_box(6, (140, 0, 5, 5))
    assert xs(edits)[1:8] == [12, 100, 16, 18, 20, 140, 24]
    edits = edits.with_link(6, True)
    assert xs(edits)[1:8] == [12, 100, 110, 120, 130, 140, 24]
    bent = edits.with_box(4, (100, 0, 5, 5))
    assert xs(bent)[1:8] == [12, 100, 100, 100, 120, 140, 24]
    assert bent.without(range(4, 5)) == edits
    assert xs(edits.without(range(2, 3)))[2:7] == [14, 16, 18, 20, 140]


@given(st.lists(st.tuples(st.sampled_from(["box", "absent", "delete"]), spans), max_size=12))
def test_the_last_edit_of_a_frame_wins_and_survives_storage(steps):
    edits, wanted = Corrections(), xs(Corrections()) + [None] * 6
    for number, (kind, frames) in enumerate(steps):
        if kind == "box":
            edits, wanted[frames.start] = (
                edits.with_box(frames.start, (number + 0.5, 0, 5, 5)),
                number + 0.5,
            )
        else:
            edits = edits.with_absence(frames) if kind == "absent" else edits.without(frames)
            for frame in frames:
                wanted[frame] = None if kind == "absent" else 10 + 2 * frame
    assert xs(edits) == wanted[:20]
    assert TrackRecord.of(edits).to_corrections() == edits


@pytest.fixture
def root(tmp_path):
    write_label_json(tmp_path / "set/a/IR_label.json", gliding(20), OC=[0] * 20)
    write_video(tmp_path / "set/a/IR.mp4", 20)
    return tmp_path / "set"


def test_corrections_are_saved_apart_and_used_only_when_asked(run, root, tmp_path):
    originals, (sequence,) = files_in(root / "a"), SequenceSet(root).sequences
    assert not (root / "skyloupe").exists()
    edits = (
        Corrections()
        .with_absence(range(10, 20))
        .with_box(0, (10, 40, 20, 10), block(10, 40, 20, 10))
    )
    sequence.document.apply(edits.with_note(3, "bird"))
    assert SequenceSet(root / "a/IR.mp4").sequences[0].document.corrections == edits.with_note(
        3, "bird"
    )
    assert files_in(root / "a") == originals
    results = write_rows(tmp_path / "net/a.txt", gliding(20)).parent
    scores = [
        json.loads(run("score", "tracks", results, root, "--json", *flag)[1])
        for flag in ([], ["--corrected"])
    ]
    assert [each["summary"]["sa"] for each in scores] == [100, 50]
    assert "your corrections" in scores[1]["summary"]["notices"][0]


def test_an_export_is_a_whole_label_file_and_never_the_original(root, tmp_path):
    sequences = SequenceSet(root)
    sequences.sequences[0].document.apply(Corrections().with_absence(range(18, 20)))
    sequences.sequences[0].export_labels(path := tmp_path / "IR_label.json")
    assert json.loads(path.read_text()) == {
        "exist": [1] * 18 + [0] * 2,
        "gt_rect": gliding(18) + [[0, 0, 0, 0]] * 2,
        "OC": [0] * 20,
    }
    with pytest.raises(SkyloupeError, match="never changed"):
        sequences.refuse_own_file(root / "a/IR_label.json")


def test_frames_that_nobody_labelled_are_not_exported_as_absent(tmp_path):
    (sequence,) = SequenceSet(write_video(tmp_path / "flight.mkv", 20)).sequences
    sequence.document.apply(Corrections().with_box(0, (1, 1, 5, 5)).with_absence(range(9, 20)))
    assert sequence.truth(sequence.document.corrections) is None
    with pytest.raises(SkyloupeError, match="nothing is said of frames 2–9"):
        sequence.export_labels(tmp_path / "IR_label.json")


def test_another_windows_corrections_are_not_overwritten(root):
    mine, theirs = (SequenceSet(root).sequences[0].document for _ in range(2))
    theirs.apply(Corrections().with_note(1, "theirs"))
    mine.apply(Corrections().with_note(2, "mine"))
    assert (type(mine.problem), mine.unsaved) == (ConflictError, True)
    (kept,) = mine.keep_mine()
    assert "theirs" in kept.read_text()
    assert SequenceSet(root).sequences[0].document.corrections.notes == {2: "mine"}


def test_the_datasets_layouts_are_found_as_they_are(tmp_path):
    names = (
        "410/test/a/000001.jpg 410/test/a/IR_label.json 410/test/list.txt 410/annos/test/a.txt "
        "300/b/infrared.mp4 300/b/infrared.json 300/b/visible.mp4 300/b/visible.json "
        "300/c/infrared/infraredI0000.jpg 300/c/visible/visibleI0000.jpg "
        "300/c/infrared.json 300/c/visible.json "
        "2020/d/IR.mp4 2020/d/IR_label.json 2020/d/RGB.mp4 2020/d/RGB_label.json "
        "track2/e/000001.jpg loose/F.MOV loose/f.txt loose/g.txt loose/att/g.txt"
    )
    for name in names.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = {
        each.name: [[x and x.name for x in (y.media, y.labels)] for y in each.recordings.values()]
        for each in find_sequences(tmp_path)
    }
    assert found == {
        "410/test/a": [["a", "IR_label.json"]],
        "300/b": [["infrared.mp4", "infrared.json"], ["visible.mp4", "visible.json"]],
        "300/c": [["infrared", "infrared.json"], ["visible", "visible.json"]],
        "2020/d": [["IR.mp4", "IR_label.json"], ["RGB.mp4", "RGB_label.json"]],
        "track2/e": [["e", None]],
        "loose/F": [["F.MOV", "f.txt"]],
        "loose/g": [[None, "g.txt"]],
    }
    assert [holds_sequences(tmp_path / x) for x in ("410", "loose", "track2")] == [
        True,
        True,
        False,
    ]


def test_a_label_with_the_first_box_only_is_no_truth(tmp_path):
    write_label_json(tmp_path / "a/IR_label.json", gliding(1))
    for number in range(3):
        Image.fromarray(numbered_frame(number)).save(tmp_path / f"a/{number}.jpg")
    (sequence,) = SequenceSet(tmp_path).sequences
    assert (sequence.length, sequence.truth(None)) == (3, None)
    assert np.array_equal(sequence.corrected(Corrections())[1], [1, 0, 0])


def test_a_video_corrected_on_its_own_keeps_its_corrections_in_the_set(root):
    SequenceSet(root / "a/IR.mp4").sequences[0].document.apply(Corrections().with_note(1, "first"))
    document = SequenceSet(root).sequences[0].document
    document.apply(document.corrections.with_note(2, "second"))
    assert SequenceSet(root / "a").sequences[0].document.corrections.notes == {
        1: "first",
        2: "second",
    }
