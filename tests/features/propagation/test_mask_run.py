"""Carrying masks into an annotator's work, with the real SAM."""

from dataclasses import replace
from functools import partial
from threading import Event

import pytest
from PIL import Image

import skyloupe
from skyloupe.core import carried, edits
from skyloupe.core.annotation import NoteKind, Status
from skyloupe.core.mask import Mask
from skyloupe.core.translation import LANGUAGES, set_language
from skyloupe.features.propagation.jobs import jobs_after_edit, jobs_from, load_jobs, save_jobs
from skyloupe.features.propagation.mask_run import MaskRun
from skyloupe.metrics.masks import iou
from tests.carried import draw, open_flight, person, record, tracks_of, update, write_stills

pytestmark = pytest.mark.slow


def carry(jobs, sam, steps=100):
    (job,) = jobs
    run = MaskRun(job, sam)
    while steps and (work := run.next_work()):
        work(Event())()
        steps -= 1
    return run


def proposed(flight):
    return [x for x in range(len(flight)) if flight.annotation(x).proposals]


def test_the_users_work_stays_and_bad_frames_are_named_and_skipped(tmp_path, engine):
    flight = open_flight(write_stills(tmp_path, 8))
    draw(flight, 0, person(0, 0), "1-a")
    drawn = draw(flight, 2, person(0, 2))
    update(flight, 3, edits.finish)
    (tmp_path / "ridge_004.png").write_bytes(b"not a picture")
    Image.new("RGB", (90, 60)).save(tmp_path / "ridge_005.png")
    record(flight, 6, "1-a", person(0, 6))
    update(flight, 6, lambda old: edits.reject(old, old.proposals[0]))

    run = carry(jobs_from(flight, 0, 1, None), engine)
    saved = open_flight(tmp_path)
    assert proposed(saved) == [1, 7]
    assert iou(saved.annotation(7).proposals[0].mask, person(0, 7)) > 0.8
    (linked,) = saved.annotation(2).instances
    assert (linked.id, linked.mask, linked.track) == (drawn.id, drawn.mask, "1-a")
    assert saved.annotation(3).status is Status.CONFIRMED_EMPTY
    assert ["ridge_004.png" in run.skipped[0], "ridge_005.png: its size" in run.skipped[1]] == [
        True
    ] * 2
    assert (run.withheld, run.reason) == (1, "Carried to the last frame.")


@pytest.mark.parametrize("language", LANGUAGES)  # the stored doubt is the same in each
def test_a_saved_job_goes_on_backwards_and_hands_over_to_the_track_that_it_meets(
    tmp_path, engine, language
):
    set_language(language)
    flight = open_flight(write_stills(tmp_path, 5))
    draw(flight, 4, person(0, 4), "1-a")
    draw(flight, 1, person(0, 1), "2-b")
    save_jobs(flight, [carry(jobs_from(flight, 4, -1, None), engine, steps=2).job])
    first = flight.annotation(3)
    assert proposed(flight) == [3]

    flight = open_flight(tmp_path)
    carry(load_jobs(flight), engine)
    assert flight.annotation(3) == first
    assert [tracks_of(flight.annotation(x).proposals) for x in range(3)] == [["2-b"], [], ["1-a"]]
    assert carried.note_of(flight.annotation(1), "1-a").doubt == "It goes on as track 2"
    save_jobs(flight, [])
    assert not load_jobs(flight)


def test_carrying_ends_when_its_first_mask_is_removed(tmp_path, engine):
    flight = open_flight(write_stills(tmp_path, 4))
    draw(flight, 0, person(0, 0), "1-a")
    run = carry(jobs_from(flight, 0, 1, None), engine, steps=2)
    update(flight, 0, lambda old: replace(old, instances=()))
    assert run.next_work() is None
    assert run.reason == "Carrying stopped, since its first mask was removed."


def test_a_person_who_is_drawn_anew_replaces_the_proposals_of_the_removed_mask(tmp_path, engine):
    flight, box = open_flight(write_stills(tmp_path, 5)), person(0, 1).box
    record(flight, 1, "1-a", person(0, 1) & Mask.filling(replace(box, top=box.bottom - 9)))
    record(flight, 2, "1-a", kind=NoteKind.LOST)
    record(flight, 3, "1-a", person(0, 3))
    record(flight, 3, "3-c", person(1, 3))
    draw(flight, 4, person(0, 4), "1-a")
    draw(flight, 0, person(0, 0), "2-b")
    carry(jobs_from(flight, 0, 1, None), engine)
    frames = [flight.annotation(x) for x in range(1, 5)]
    assert [tracks_of(x.proposals) for x in frames] == [["2-b"], ["2-b"], ["2-b", "3-c"], []]
    assert iou(frames[0].proposals[0].mask, person(0, 1)) > 0.8
    assert not carried.missing_tracks(frames[1])
    assert tracks_of(frames[3].instances) == ["1-a"]


def test_a_class_that_is_changed_while_carrying_is_taken_over(tmp_path, engine):
    flight = open_flight(write_stills(tmp_path, 2))
    drawn = draw(flight, 0, person(0, 0), "1-a")
    run = carry(jobs_from(flight, 0, 1, None), engine, steps=1)
    save = run.next_work()(Event())
    update(flight, 0, partial(edits.put, instance=replace(drawn, class_name="dog")))
    save()
    assert flight.annotation(1).proposals[0].class_name == "dog"


def test_photos_of_no_flight_are_carried_while_they_overlap(tmp_path, engine):
    write_stills(tmp_path, 2, "DJI_{:04d}.png")
    flight = open_flight(write_stills(tmp_path, 2, "DJI_{:04d}.png", first=2, seed=5))
    draw(flight, 0, person(0, 0), "1-a")
    run = carry(jobs_from(flight, 0, 1, None), engine)
    assert proposed(flight) == [1]
    assert run.reason == "DJI_0002.png does not overlap the photo before it."


def test_a_fix_renews_the_lost_frames_on_both_sides_and_then_ends(tmp_path, engine):
    flight = open_flight(write_stills(tmp_path, 8))
    draw(flight, 0, person(0, 0), "1-a")
    for frame in (1, 2, 3):
        record(flight, frame, "1-a", kind=NoteKind.LOST)
    for frame in range(4, 8):
        record(flight, frame, "1-a", person(0, frame))
    before, last = flight.annotation(2), flight.annotation(7)
    draw(flight, 2, person(0, 2), "1-a")
    for job in jobs_after_edit(flight, 2, before):
        carry([job], engine)
    assert proposed(flight) == [1, 3, 4, 5, 6, 7]
    assert flight.annotation(7) == last

    before = flight.annotation(3)
    update(flight, 3, partial(edits.put, instance=before.proposals[0]))
    assert not jobs_after_edit(flight, 3, before)


def test_a_fix_takes_no_pixels_from_a_neighbour(tmp_path, engine):
    flight, box = open_flight(write_stills(tmp_path, 2)), person(0, 1).box
    in_front = Mask.filling(replace(box, top=box.bottom - 9))
    draw(flight, 0, person(1, 0), "2-b")
    draw(flight, 1, in_front, "2-b")
    record(flight, 1, "1-a", kind=NoteKind.LOST)
    before = flight.annotation(0)
    draw(flight, 0, person(0, 0), "1-a")
    carry(jobs_after_edit(flight, 0, before), engine)
    (renewed,) = flight.annotation(1).proposals
    assert not renewed.mask & in_front
    assert iou(renewed.mask, person(0, 1) - in_front) > 0.8


def test_a_saved_job_outlasts_the_frames_that_it_names(tmp_path, engine):
    flight = open_flight(write_stills(tmp_path, 6))
    draw(flight, 0, person(0, 0), "1-a")
    job = carry(jobs_from(flight, 0, 1, None), engine, steps=3).job
    (tmp_path / "ridge_002.png").rename(tmp_path / "ridge_2.png")
    (tmp_path / "ridge_005.png").unlink()
    save_jobs(flight := open_flight(tmp_path), [job])
    carry(load_jobs(flight), engine)
    assert proposed(flight) == [1, 2, 3, 4]


def test_a_saved_job_follows_its_annotators_new_name(tmp_path):
    flight = open_flight(write_stills(tmp_path, 3))
    draw(flight, 0, person(0, 0), "1-a")
    save_jobs(flight, jobs_from(flight, 0, 1, None))
    skyloupe.rename_annotator(tmp_path, "kim", "kay")
    renamed = open_flight(tmp_path)
    assert (renamed.annotator, [x.anchors for x in load_jobs(renamed)]) == ("kay", [{"1-a": 0}])
