"""Old masks pass for a changed picture only when somebody says so."""

import shutil
from dataclasses import replace

import pytest
from PIL import Image

import skyloupe
from skyloupe.core import edits
from skyloupe.project.changed_images import ImageChangedError, confirm_all
from skyloupe.project.project import Project
from skyloupe.project.store import VERIFIED
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, noise_image, open_document, stroke


@pytest.fixture
def folder(folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON], "b.png": [], "c.png": [LEFT_PERSON]})
    noise_image(folder / "a.png", seed=9)
    return folder


def open_as(folder, annotator="kim", item="a.png"):
    return open_document(Project(folder, annotator="kim").as_annotator(annotator), item)


def exported(folder, **options):
    shutil.rmtree(out := folder.parent / "out", ignore_errors=True)
    items = skyloupe.export(folder, out, **options).exported
    return {item: skyloupe.read_mask(out / "GT" / item) for item in items}


@pytest.mark.parametrize(
    "edit",
    [
        lambda document: stroke(document, RIGHT_PERSON),
        lambda document: (stroke(document, RIGHT_PERSON), document.undo()),
        lambda document: (stroke(document, RIGHT_PERSON), document.keep_mine()),
        lambda document: document.apply("note", edits.set_note(document.annotation, "hm")),
        lambda document: document.apply("set", edits.set_attribute(document.annotation, "a", "b")),
        lambda document: document.update(
            replace(document.annotation, inspected=frozenset({LEFT_PERSON.box}))
        ),
    ],
    ids=["stroke", "undo", "keep mine", "note", "attribute", "sweep"],
)
def test_no_edit_confirms_the_old_masks(folder, edit):
    edit(document := open_as(folder))
    assert isinstance(document.problem, ImageChangedError)
    assert "a.png" not in exported(folder)
    assert Project(folder, annotator="kim").summarise("a.png").problem == "image has changed"


def test_confirming_keeps_the_masks_and_the_edits(folder):
    stroke(document := open_as(folder), RIGHT_PERSON)
    assert document.unsaved
    document.confirm_masks()
    assert (document.problem, document.unsaved) == (None, False)
    assert exported(folder)["a.png"] == LEFT_PERSON | RIGHT_PERSON


@pytest.mark.parametrize("size", [(160, 120), (120, 160)], ids=["same size", "resized"])
def test_starting_again_keeps_the_old_file_and_the_new_strokes(folder, size):
    noise_image(folder / "a.png", size, seed=9)
    before = (folder / "skyloupe/annotations/kim/a.png.json").read_bytes()
    stroke(document := open_as(folder), RIGHT_PERSON)
    (kept,) = document.start_again()
    document.undo()
    assert kept.read_bytes() == before
    assert (open_as(folder).problem, open_as(folder).annotation.mask) == (None, RIGHT_PERSON)


def test_a_file_with_the_same_pixels_is_no_change(folder):
    Image.open(folder / "c.png").copy().save(folder / "c.png", compress_level=1)
    assert open_as(folder, item="c.png").problem is None
    assert Project(folder).store.linker.links.changed == {"a.png"}


@pytest.mark.parametrize("is_edited", [False, True])
def test_verified_masks_are_confirmed_with_masks_that_needed_no_edit(folder, is_edited):
    stroke(verified := open_as(folder, VERIFIED, "c.png"), RIGHT_PERSON)
    verified.apply("finish", edits.finish(verified.annotation))
    noise_image(folder / "c.png", seed=8)
    document = open_as(folder, item="c.png")
    if is_edited:
        stroke(document, RIGHT_PERSON)
    document.confirm_masks()
    expected = LEFT_PERSON | RIGHT_PERSON if is_edited else RIGHT_PERSON
    assert exported(folder)["c.png"] == expected


def test_confirming_all_covers_everybody_but_no_other_size(folder):
    annotate(folder, "lee", {"b.png": []})
    noise_image(folder / "b.png", seed=8)
    noise_image(folder / "c.png", (120, 160))
    assert confirm_all(Project(folder).store, (), lambda *_: None) == 2
    assert list(exported(folder)) == ["a.png", "b.png"]
    assert open_as(folder, "lee", "b.png").problem is None


def test_unsaved_edits_stay_with_their_own_picture(folder):
    project = Project(folder, annotator="kim")
    stroke(old := open_document(project, "a.png"), RIGHT_PERSON)
    noise_image(folder / "a.png", seed=7)
    assert open_document(project, "a.png").annotation.mask == LEFT_PERSON
    assert project.unsaved == [old]
