"""A project as format 2 stored it. It must always open: never change or regenerate its files."""

import shutil
from pathlib import Path

import pytest

import skyloupe
from skyloupe import Box
from skyloupe.formats import cvat_tracks
from tests.support import LEFT_PERSON, RIGHT_PERSON, block, files_in
from tests.videos import draw, open_video, shapes_of

FROZEN = Path(__file__).parent / "fixtures/format-2"
DRONE = {97 + step: (10.5 + 2 * step, 20, 8, 6 + step) for step in range(5)}
PERSON = {99: block(60, 40, 9, 9) - block(63, 43, 3, 3), 100: block(62, 40, 6, 12)}


@pytest.fixture
def root(tmp_path):
    return shutil.copytree(FROZEN, tmp_path / "copy") / "project"


def test_the_still_opens_whole(root):
    still = skyloupe.read_annotations(root)["a.png"]
    (box,), (proposal,) = still.boxes, still.proposals
    assert (still.status, still.mask) == ("in progress", LEFT_PERSON)
    assert (box.class_name, box.rect) == ("dog", (40, 50, 20, 30))
    assert (proposal.mask, proposal.origin.model) == (RIGHT_PERSON, "SAM 2.1 tiny")


def test_the_video_opens_whole_and_nothing_is_rewritten(root):
    before, document = files_in(root), open_video(root / "videos", annotator=None)
    video = document.video
    assert (document.annotator, shapes_of(document)) == ("kim", {1: DRONE, 2: PERSON})
    assert [(x.class_name, x.absent) for x in video.tracks.values()] == [
        ("drone", (range(102, 110),)),
        ("person", ()),
    ]
    assert (video.notes, video.finished) == ({98: "a bird, 鸟"}, {99})
    (proposal,) = video.at(101).proposals
    assert (proposal.mask, video.tracks[proposal.track].number) == (block(64, 40, 6, 12), 2)
    assert (document.problem, files_in(root)) == (None, before)


def test_work_goes_on_in_it(root, tmp_path):
    (root / "videos/one.mp4").rename(root / "videos/two.mp4")
    draw(open_video(root / "videos"), 0, (1, 2, 3, 4))
    skyloupe.convert(root / "videos", tmp_path / "out", "cvat", include_unfinished=True)
    tracks = cvat_tracks.read(tmp_path / "out/two.xml").tracks
    assert tracks == [("drone", {0: (1, 2, 3, 4)} | DRONE), ("person", PERSON)]
    assert skyloupe.export(root / "videos", tmp_path / "frames").exported == ["two_000099.png"]


def test_a_teams_work_opens_whole_under_its_present_names(root):
    team = root.parent / "team"
    before, (flight,) = files_in(team), skyloupe.team_status(team)["items"]
    assert (flight["assigned"], flight["verified"], flight["sent_back"]) == (
        "kim 1–2, leigh 3–4",
        1,
        1,
    )
    assert skyloupe.read_guideline(team) == "Include backpacks, 不含影子."
    kim, verified = (skyloupe.read_annotations(team, annotator=x) for x in ("kim", "verified"))
    (drawn,), (proposal,) = kim["ridge_0.png"].instances, kim["ridge_1.png"].proposals
    assert (drawn.class_name, drawn.track) == ("walker", proposal.track)
    assert (proposal.mask, kim["ridge_1.png"].carried[0].doubt) == (RIGHT_PERSON, "Found again")
    assert verified["ridge_2.png"].mask == LEFT_PERSON | block(100, 40, 9, 9)
    (sent_back,) = verified["ridge_3.png"].verdicts
    assert (sent_back.note, sent_back.place) == ("The shadow is in it.", Box(10, 10, 40, 50))
    assert files_in(team) == before
