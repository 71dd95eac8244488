"""One change to many stills."""

from dataclasses import replace
from functools import partial

import pytest

import skyloupe
from skyloupe.core import edits
from skyloupe.core.annotation import Status
from skyloupe.media.picture import read_fingerprint
from skyloupe.project.change_sets import ChangeSet, ItemEdit
from skyloupe.project.project import Project
from skyloupe.project.store import VERIFIED, UpgradeNeededError
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    files_in,
    noise_image,
    open_document,
    person,
    stroke,
)

ITEMS = ["a.png", "b.png", "c.png"]


@pytest.fixture
def project(tmp_path):
    for seed, item in enumerate(ITEMS):
        noise_image(tmp_path / "images" / item, seed=seed)
    return Project(tmp_path / "images", annotator="kim")


def reopened(project, annotator="kim"):
    return Project(project.store.media, annotator=annotator)


def masks(project):
    return [project.read(item)[0].mask for item in ITEMS]


def adding(project, instance=None, **options):
    change = partial(edits.put, instance=instance or person(LEFT_PERSON))
    return ChangeSet.plan(project, [ItemEdit(item, change, **options) for item in ITEMS])


def test_it_changes_unopened_images_and_keeps_no_document_or_journal(project):
    made = adding(project).apply()
    assert masks(project) == [LEFT_PERSON] * 3
    assert project.read("b.png")[1] == read_fingerprint(project.path_of("b.png"))
    assert not project.open_document("b.png")
    assert not files_in(project.store.folder / "journals")
    made.inverse.apply()
    assert [project.read(item)[0].status for item in ITEMS] == [Status.TODO] * 3


def test_one_set_holds_verdicts_statuses_and_attributes(project):
    lee = annotate(project.store.media, "lee", {"a.png": [LEFT_PERSON]})
    steps = [
        ItemEdit("a.png", edits.finish, VERIFIED),
        ItemEdit("a.png", edits.reopen, "Lee"),
        ItemEdit("a.png", partial(edits.set_note, note="again"), "lee"),
        ItemEdit("b.png", partial(edits.set_attribute, name="scene", value="snow")),
    ]
    ChangeSet.plan(project, steps).apply()
    assert project.as_annotator(VERIFIED).read("a.png")[0].status.finished
    assert (lee.read("a.png")[0].status, lee.read("a.png")[0].note) == ("in progress", "again")
    assert (project.attributes_of("b.png"), project.store.annotators()) == (
        {"scene": "snow"},
        ["lee"],
    )


def test_undoing_leaves_later_edits(project):
    made = adding(project).apply()
    a, b = open_document(project, "a.png"), open_document(project, "b.png")
    stroke(a, RIGHT_PERSON)
    grown = LEFT_PERSON | block(20, 10, 2, 2)
    b.apply("brush", edits.put(b.annotation, b.annotation.instances[0].with_mask(grown)))
    undone = made.inverse.apply()
    assert masks(project)[:2] == [RIGHT_PERSON, grown]
    assert (a.annotation.status, undone.overtaken) == (Status.IN_PROGRESS, ["b.png"])
    a.undo()
    assert not masks(project)[0]


def test_an_image_that_was_finished_since_is_not_undone(project):
    made = adding(project).apply()
    (a := open_document(project, "a.png")).apply("finish", edits.finish(a.annotation))
    assert made.inverse.apply().overtaken == ["a.png"]
    assert masks(project)[0] == LEFT_PERSON


def test_undo_of_a_stroke_leaves_a_proposal_that_came_later(project):
    stroke(document := open_document(project, "a.png"), LEFT_PERSON)
    document.update(edits.propose(document.annotation, carried := person(RIGHT_PERSON)))
    document.undo()
    assert (document.annotation.instances, document.annotation.proposals) == ((), (carried,))


def test_the_author_finishes_what_a_crash_cut_short(project):
    (changes := adding(project)).begin()
    changes.make(changes.changes[0])
    reopened(project, "lee")
    assert [bool(mask) for mask in masks(project)] == [True, False, False]
    assert masks(reopened(project)) == [LEFT_PERSON] * 3
    assert len(project.read("a.png")[0].instances) == 1
    assert not files_in(project.store.folder / "journals")


def test_damaged_and_changed_images_are_named_and_the_rest_is_changed(project):
    annotate(project.store.media, "kim", {"a.png": [RIGHT_PERSON], "b.png": [RIGHT_PERSON]})
    noise_image(project.path_of("a.png"), seed=9)
    project.store.annotation_file("kim", "b.png").path.write_text("{")
    made = adding(project).apply()
    assert made.items == ["c.png"]
    assert "a.png has changed" in made.problems[0]
    assert "damaged" in made.problems[1]


def test_track_ids_wait_for_the_upgrade(project):
    annotate(project.store.media, "kim", {"a.png": [RIGHT_PERSON]})
    before, tracked = files_in(project.store.folder), replace(person(LEFT_PERSON), track="t")
    with pytest.raises(UpgradeNeededError):
        adding(project, tracked).apply()
    document = open_document(project, "b.png")
    document.apply("add", edits.put(document.annotation, tracked))
    assert isinstance(document.problem, UpgradeNeededError)
    assert files_in(project.store.folder) == before
    project.upgrade()
    assert (reopened(project).store.version, masks(project)[1]) == (2, LEFT_PERSON)


@pytest.mark.parametrize("crashes", [False, True])
def test_a_class_keeps_its_meaning_when_its_name_is_given_to_another_meanwhile(project, crashes):
    project.store.upgrade()
    project.store.declare(class_name="dog")
    skyloupe.rename_class(project.store.media, "person", "soldier")
    project.store.refresh()
    (changes := adding(project, person(LEFT_PERSON, "soldier"))).begin()
    changes.make(changes.changes[0])
    skyloupe.rename_class(project.store.media, "soldier", "hiker")
    skyloupe.rename_class(project.store.media, "dog", "soldier")
    project.store.refresh()
    for change in () if crashes else changes.changes[1:]:
        changes.make(change)
    assert [reopened(project).read(item)[0].class_names for item in ITEMS] == [["hiker"]] * 3
