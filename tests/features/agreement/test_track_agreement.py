import json

import pytest

import skyloupe
from tests.footage import write_video
from tests.support import LEFT_PERSON, block
from tests.videos import annotate_twice, draw, open_video


@pytest.fixture
def videos(tmp_path):
    return annotate_twice(tmp_path / "videos")


def test_tracks_are_matched_by_overlap(run, videos, tmp_path):
    files = "--csv", tmp_path / "tracks.csv", "--report", tmp_path / "tracks.html"
    code, text, _ = run("agree", "kim", "LEE", "--project", videos, "--json", *files)
    result = json.loads(text)
    summary = result["summary"]
    assert (code, result) == (0, skyloupe.agree("kim", "lee", project=videos))
    tracks = [(x["first_track"], x["second_track"], x["iou"]) for x in result["items"]]
    assert tracks == [(3, None, 0), (1, 2, 0.5), (2, 1, 1)]
    assert (summary["frames"], summary["frames_of_one"], summary["id_switches"]) == (4, 1, 0)
    assert (summary["mean_iou"], summary["mean_outline_iou"]) == (6 / 10, 6 / 8)
    assert summary["idf1"] == 16 / 18
    assert summary["by_annotator"]["lee"]["only_others"] == 1
    assert result["items"][0]["worst_frame"] == 3
    assert "--tracks" in files[3].read_text(encoding="utf-8")


def test_a_video_of_one_annotator_is_not_scored(run, videos):
    write_video(videos / "moor.mp4", 3)
    draw(open_video(videos, "moor"), 0, LEFT_PERSON, None)
    code, text, errors = run("agree", "kim", "lee", "--project", videos)
    assert (code, "moor: annotated only by kim" in errors) == (0, True)
    assert "Mean IoU 0.600" in text
    code, _, errors = run("agree", "kim", "ann", "--project", videos)
    assert (code, "(kim, lee)" in errors) == (1, True)


def test_a_damaged_file_is_named_and_not_scored(run, videos):
    damaged = max((videos / "skyloupe").rglob("lee/frames-*.json"))
    damaged.write_text("{")
    code, text, errors = run("agree", "kim", "lee", "--project", videos, "--json")
    assert (code, json.loads(text)["summary"]["mean_iou"]) == (1, None)
    assert damaged.name in errors


def test_labels_that_neither_changed_do_not_count_as_agreement(tmp_path):
    write_video(tmp_path / "ridge/IR.mp4", 4)
    labels = {"exist": [1] * 4, "gt_rect": [[10, 10, 10, 20]] * 4}
    (tmp_path / "ridge/IR_label.json").write_text(json.dumps(labels))
    draw(open_video(tmp_path), 1, LEFT_PERSON)
    draw(open_video(tmp_path, annotator="lee"), 1, block(10, 10, 10, 10))
    summary = skyloupe.agree("kim", "lee", project=tmp_path)["summary"]
    assert (summary["frames"], summary["frames_untouched"], summary["mean_iou"]) == (1, 3, 0.5)


@pytest.mark.parametrize("to", ["mot", "cvat"])
def test_exported_tracks_are_compared_too(videos, tmp_path, to):
    for name in ("kim", "lee"):
        skyloupe.convert(videos, tmp_path / name, to, annotator=name, include_unfinished=True)
    summary = skyloupe.agree(tmp_path / "kim", tmp_path / "lee", tracks=to == "cvat")["summary"]
    assert (summary["matched"], summary["only_first"], summary["mean_outline_iou"]) == (2, 1, 0.75)
