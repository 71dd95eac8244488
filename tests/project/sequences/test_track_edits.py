"""Tracks are drawn, split, joined and undone without changing what a frame shows."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skyloupe import SkyloupeError, Status
from skyloupe.core import edits
from skyloupe.core.keyframes import TARGET
from skyloupe.features.propagation.flight_frames import VideoFrames
from skyloupe.features.propagation.jobs import jobs_after_edit, jobs_from
from skyloupe.project.sequences import track_edits
from skyloupe.project.sequences.frame_document import FrameDocument
from tests.footage import gliding, write_rows, write_video
from tests.support import block
from tests.videos import (
    SIZE,
    change_track,
    draw,
    flag,
    instance_of,
    interpolate,
    mark_absent,
    open_video,
    propose,
    shapes_of,
)

LENGTH = 12
KINDS = "box", "box", "mask", "link", "link", "absent", "clear", "propose", "accept", "finish"
frames = st.integers(0, LENGTH - 1)


def steps_of(*kinds):
    step = st.tuples(st.sampled_from(kinds), st.integers(0, 2), frames, st.integers(1, 4))
    return st.lists(step, min_size=4, max_size=14)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """Makes a folder with one video, which may have labels that leave out two frames."""
    footage = write_video(tmp_path_factory.mktemp("video") / "a.mp4", LENGTH).read_bytes()

    def make(*, labelled=False):
        (root := tmp_path_factory.mktemp("set")).joinpath("a.mp4").write_bytes(footage)
        if labelled:
            write_rows(root / "a.txt", [*gliding(4), [], [], *gliding(LENGTH - 6)])
        return root

    return make


def take_step(document, kind, which, frame, count):
    tracks, span = document.video.used_tracks, range(frame, min(LENGTH, frame + count))
    track, rect = (tracks[which] if which < len(tracks) else None), (7 * frame, 20 * count, 5, 6)
    with suppress(SkyloupeError):  # the command is refused
        if kind in ("box", "mask") or not track:
            draw(document, frame, block(*rect) if kind == "mask" else rect, track)
        elif kind == "propose":
            propose(document, frame, rect, track)
        elif kind == "finish":
            document.edit(kind, lambda edit: track_edits.finish(edit, span))
        elif kind == "flag":
            flag(document, frame, str(count))
        else:
            edit, argument = {
                "link": (track_edits.toggle_interpolation, frame),
                "absent": (track_edits.mark_absent, span),
                "clear": (track_edits.clear, span),
                "accept": (track_edits.accept, range(LENGTH)),
                "split": (track_edits.split, frame),
                "join": (track_edits.join, tracks[which - 1]),
            }[kind]
            if argument != track:
                change_track(document, edit, argument, track=track)
    assert document.problem is None


def by_frame(document):
    """What each frame shows, whichever tracks it belongs to."""
    shapes = shapes_of(document).values()
    return [sorted((x[frame] for x in shapes if frame in x), key=repr) for frame in range(LENGTH)]


def state_of(document):
    video = document.video
    shown = [video.at(frame) for frame in range(LENGTH)]
    proposed = [[(x.track, x.bounds) for x in each.proposals] for each in shown]
    return shapes_of(document), [x.status.finished for x in shown], proposed, dict(video.notes)


@settings(max_examples=25)
@given(st.booleans(), steps_of(*KINDS), frames)
def test_a_split_and_then_a_join_change_nothing_that_is_shown(fresh, labelled, steps, frame):
    document = open_video(fresh(labelled=labelled))
    for step in steps:
        take_step(document, *step)
    before, shown = state_of(document), by_frame(document)
    for track in document.video.used_tracks:
        own = before[0].get(number := document.video.tracks[track].number, {})
        if not min(own, default=LENGTH) < frame <= max(own):
            with pytest.raises(SkyloupeError, match="both before this frame and from it on"):
                change_track(document, track_edits.split, frame, track=track)
            continue
        later = change_track(document, track_edits.split, frame, track=track)
        assert shapes_of(document)[number] == {x: y for x, y in own.items() if x < frame}
        assert by_frame(document) == shown
        assert change_track(document, track_edits.join, track, track=later) == track
        assert state_of(document) == before


@settings(max_examples=25)
@given(st.booleans(), steps_of(*KINDS, "absent", "split"))
def test_any_join_keeps_every_shape_or_is_refused(fresh, labelled, steps):
    document = open_video(fresh(labelled=labelled))
    for step in steps:
        take_step(document, *step)
    shown = by_frame(document)
    for which in (1, 2, 0):
        if which < len(document.video.used_tracks):
            take_step(document, "join", which, 0, 1)
            assert by_frame(document) == shown


@settings(max_examples=15)
@given(st.booleans(), steps_of(*KINDS[:7], "finish", "flag", "split", "join"))
def test_undo_redo_and_reloading_pass_through_every_state(fresh, labelled, steps):
    document = open_video(root := fresh(labelled=labelled))
    states = [state_of(document)]
    for step in steps:
        changes = document.changes
        take_step(document, *step)
        states += [state_of(document)] * (document.changes > changes)
    assert state_of(open_video(root)) == states[-1]
    for state in reversed(states[:-1]):
        document.undo()
        assert state_of(document) == state
    assert (document.history.undo_label, state_of(open_video(root))) == (None, states[0])
    for state in states[1:]:
        document.redo()
        assert state_of(document) == state
    assert state_of(open_video(root)) == states[-1]


def test_each_part_of_a_split_keeps_its_share_of_an_interpolation(fresh):
    document = open_video(fresh())
    draw(document, 0, (0, 0, 5, 5))
    draw(document, 4, (40, 0, 5, 9))
    interpolate(document, 4)
    later = change_track(document, track_edits.split, 2)
    assert shapes_of(document) == {
        1: {0: (0, 0, 5, 5), 1: (10, 0, 5, 6)},
        2: {2: (20, 0, 5, 7), 3: (30, 0, 5, 8), 4: (40, 0, 5, 9)},
    }
    draw(document, 1, (50, 50, 5, 5), later)
    with pytest.raises(SkyloupeError, match="Both tracks are on frame 2"):
        change_track(document, track_edits.join, later)


def test_undo_leaves_the_proposals_that_arrived_since(fresh):
    document = open_video(root := fresh())
    draw(document, 0, block(5, 5, 5, 5))
    propose(document, 1, block(6, 5, 5, 5))
    assert document.undo() == 0
    video = open_video(root).video
    assert (video.at(0).objects, video.at(1).proposals[0].mask) == ((), block(6, 5, 5, 5))


def test_a_redone_mask_replaces_what_was_carried_in_its_place(fresh):
    document = open_video(fresh())
    for frame in (0, 1):
        draw(document, frame, block(5, 5, 5, 5))
    document.undo()
    propose(document, 1, block(6, 5, 5, 5))
    document.redo()
    shown = document.video.at(1)
    assert ([x.mask for x in shown.instances], shown.proposals) == ([block(5, 5, 5, 5)], ())


def test_the_boxes_of_a_label_file_never_take_the_place_of_carried_masks(fresh):
    flight = VideoFrames(document := open_video(fresh(labelled=True)))
    draw(document, 0, block(12, 42, 9, 5))
    for frame in (1, 2):
        propose(document, frame, block(14, 42, 9, 5))
    assert [job.boxes for job in jobs_from(flight, 1, 1, None)] == [False]
    before = flight.annotation(0)
    document.undo()
    assert not jobs_after_edit(flight, 0, before)


def test_a_proposal_is_no_truth_until_it_is_accepted(fresh):
    document = open_video(fresh(labelled=True))
    propose(document, 1, (90, 9, 5, 5))
    assert (document.is_corrected, document.truth().at(1)) == (False, (12, 40, 20, 10))
    change_track(document, track_edits.accept, range(LENGTH))
    assert (document.is_corrected, document.truth().at(1)) == (True, (90, 9, 5, 5))
    document.undo()
    assert (document.is_corrected, len(document.video.at(1).proposals)) == (False, 1)


def test_notes_typed_on_two_frames_undo_one_at_a_time(fresh):
    document = open_video(fresh())
    for frame, text in ((0, "a"), (0, "ab"), (1, "c")):
        picture = FrameDocument(document, frame, SIZE)
        picture.apply("note", edits.set_note(picture.annotation, text), typing=True)
    for notes in (["ab", ""], ["", ""]):
        document.undo()
        assert [document.video.at(frame).note for frame in (0, 1)] == notes


@pytest.mark.parametrize(("left", "tracks"), [(12, 1), (19, 2), (60, 2)])
def test_a_new_object_replaces_the_box_that_it_lies_on_and_not_its_neighbour(fresh, left, tracks):
    draw(document := open_video(fresh()), 0, (10, 10, 10, 20))
    picture, mask = FrameDocument(document, 0, SIZE, TARGET), block(left, 10, 10, 20)
    picture.apply("draw", edits.put(picture.annotation, instance_of(mask)))
    assert shapes_of(document) == {1: {0: (10, 10, 10, 20)}, tracks: {0: mask}}


def test_a_frame_with_only_a_box_is_never_finished_as_empty(fresh):
    document = open_video(fresh())
    draw(document, 0, (10, 10, 10, 20))
    draw(document, 1, block(10, 10, 10, 20))
    draw(document, 2, block(10, 10, 10, 20))
    mark_absent(document, range(2, 3))
    propose(document, 3, (10, 10, 10, 20))
    assert document.edit("finish", lambda edit: track_edits.finish(edit, range(4))) == 2
    assert [document.video.at(frame).status for frame in range(4)] == [
        Status.IN_PROGRESS,
        Status.DONE,
        Status.CONFIRMED_EMPTY,
        Status.TODO,
    ]


def test_a_mask_that_arrives_after_its_track_was_undone_starts_a_track(tmp_path):
    document = open_video(write_video(tmp_path / "clip.mp4", 6))
    draw(document, 0, (1, 1, 5, 5))
    waiting = FrameDocument(document, 3, SIZE, draw(document, 0, (50, 50, 5, 5), None), insist=True)
    document.undo()
    waiting.apply("SAM mask", edits.put(waiting.annotation, instance_of(block(50, 50, 5, 5))))
    assert shapes_of(document) == {1: {0: (1, 1, 5, 5)}, 2: {3: block(50, 50, 5, 5)}}
