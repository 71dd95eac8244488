"""Renaming and merging classes and annotators."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import skyloupe
from skyloupe.core import edits
from skyloupe.core.verdict import VerdictChoice
from skyloupe.project.assignments import Assignments
from skyloupe.project.dataset_rule import DatasetRule, HeldBackError
from skyloupe.project.project import Project
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.stages import StageReader
from skyloupe.project.store import VERIFIED, Store
from tests.footage import gliding, write_rows
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    files_in,
    open_document,
    person,
    stroke,
)
from tests.verifier import Verifier
from tests.videos import draw, open_video


def mark(folder, annotator, item="a.png", project=None, **masks):
    """Finishes an image with a mask for each class."""
    project = project or Project(folder, annotator=annotator)
    document = open_document(project, item)
    for name, mask in masks.items():
        project.store.declare(class_name=name)
        document.apply("add", edits.put(document.annotation, person(mask, name)))
    document.apply("finish", edits.finish(document.annotation))
    assert document.problem is None
    return document


def classes(folder, item="a.png", **options):
    return skyloupe.read_annotations(folder, **options)[item].class_names


def rename(folder, *names, **options):
    for old, new in zip(names[::2], names[1::2], strict=True):
        skyloupe.rename_class(folder, old, new, upgrade=True, **options)


def work_files(folder):
    kept = "annotations", "verified", "audits"
    return {x: y for name in kept for x, y in files_in(folder / "skyloupe" / name).items()}


def test_a_renamed_class_keeps_its_number_and_no_file_of_work_changes(folder, tmp_path):
    mark(folder, "kim", person=LEFT_PERSON, dog=RIGHT_PERSON)
    before = work_files(folder)
    with pytest.raises(skyloupe.SkyloupeError, match="upgrade=True"):
        skyloupe.rename_class(folder, "person", "human")
    with pytest.raises(skyloupe.SkyloupeError, match="merge=True"):
        rename(folder, "person", "dog")
    rename(folder, "person", "human", "human", "soldier")
    skyloupe.convert(folder, tmp_path / "out", to="coco")
    [path] = (tmp_path / "out").rglob("[!.s]*.json")
    assert [x["name"] for x in json.loads(path.read_text())["categories"]] == ["soldier", "dog"]
    assert (work_files(folder), Store.open(folder).version) == (before, 2)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), max_size=6))
def test_any_renamings_hold_against_windows_that_missed_them(folder, tmp_path_factory, steps):
    """Chains, swaps, merges and names that are used again, while old windows go on saving."""
    work, names = tmp_path_factory.mktemp("work"), ("person", "dog", "tent", "car")
    windows, expected = [], []  # each with the present meaning of its classes
    for number, (old, new, which) in enumerate(steps):
        (project := Project(folder, annotator=f"p{number}", project=work)).store.upgrade()
        project.store.declare(class_name=names[old])
        windows.append((project, {name: name for name in project.store.classes}))
        if old != new:
            merge = names[new] in project.store.classes
            rename(folder, names[old], names[new], merge=merge, project=work)
            for meanings in (*(x for _, x in windows), *expected):
                meanings |= {x: names[new] for x, y in meanings.items() if y == names[old]}
        project, meanings = windows[which % len(windows)]
        document = open_document(project, "a.png")
        added = person(LEFT_PERSON, name := list(meanings)[which % len(meanings)])
        document.apply("add", edits.put(document.annotation, added))
        expected.append({added.id: meanings[name]})
    store = Store.open(folder, work)
    saved = [
        x for y in store.annotators() for x in store.annotation_file(y, "a.png").read().objects
    ]
    assert {x.id: x.class_name for x in saved} == {x: y[x] for y in expected for x in y}
    assert not windows or set(store.classes) == set(windows[-1][1].values())


def test_unsaved_work_follows_a_swap(folder):
    document = mark(folder, "kim", person=LEFT_PERSON, dog=RIGHT_PERSON)
    document.history.record("note", edits.set_note(document.annotation, "not saved yet"))
    rename(folder, "person", "x", "dog", "person", "x", "dog")
    document.store.refresh()
    document.refresh()
    document.save()
    assert classes(folder) == document.annotation.class_names == ["dog", "person"]


@pytest.mark.parametrize("merges", [False, True])
def test_verdicts_outlast_renamings_and_still_notice_edits(folder, merges):
    mark(folder, "kim", person=LEFT_PERSON, dog=RIGHT_PERSON)
    mark(folder, "lee", person=block(10, 10, 10, 10), dog=RIGHT_PERSON)
    (verifier := Verifier(folder)).give(VerdictChoice.TAKE, verifier.kim)
    rename(folder, "dog", "person" if merges else "wolf", merge=merges)
    skyloupe.rename_annotator(folder, "lee", "Lee Min")
    rule = DatasetRule(store := Store.open(folder))
    assert rule.select("a.png").annotator == VERIFIED
    assert not StageReader(store).read("a.png").is_changed_by_verifier
    document = open_document(Project(folder, annotator="lee"), "a.png")
    document.apply("note", edits.set_note(document.annotation, "saved with the new names"))
    assert rule.select("a.png").annotator == VERIFIED
    stroke(document, block(50, 50, 2, 2))
    with pytest.raises(HeldBackError, match="changed by Lee Min"):
        rule.select("a.png")


def test_an_annotator_is_found_by_every_name_and_an_old_window_goes_on(folder):
    stale = annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    annotate(folder, "lee", {"a.png": [LEFT_PERSON]})
    Assignments(stale.store, stale.flights.read()).change({"b.png": ("kim",)}, "kim")
    for old, new in (("KIM", "Kim Lee"), ("kim", "Dr Kim")):
        assert skyloupe.rename_annotator(folder, old, new, upgrade=True) == []
    mark(folder, "kim", "b.png", stale, person=RIGHT_PERSON)
    fresh = Project(folder, annotator="kim")
    assert (fresh.annotator, fresh.store.annotators()) == ("Dr Kim", ["Dr Kim", "lee"])
    assert Assignments(fresh.store, fresh.flights.read()).of("b.png") == ("Dr Kim",)
    for name in ("kim", "kim lee", "Dr Kim"):
        assert classes(folder, "b.png", annotator=name) == ["person"]
    assert skyloupe.agree("kim", "lee", project=folder)["summary"]["annotators"] == [
        "Dr Kim",
        "lee",
    ]
    with pytest.raises(skyloupe.SkyloupeError, match="earlier name of Dr Kim"):
        skyloupe.rename_annotator(folder, "lee", "kim")
    with pytest.raises(skyloupe.SkyloupeError, match="someone other than Dr Kim"):
        skyloupe.start_audit(folder, "kim lee", annotator="kim")


def test_merged_annotators_lose_neither_pass(folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON], "c.png": []}, finish=False)
    annotate(folder, "kim2", {item: [RIGHT_PERSON] for item in ("a.png", "b.png", "c.png")})
    before = work_files(folder)
    both = skyloupe.rename_annotator(folder, "kim2", "kim", merge=True, upgrade=True)
    project = Project(folder, annotator="kim2")
    assert (both, work_files(folder)) == (["a.png", "c.png"], before)
    assert [project.read(x)[0].mask for x in project.items] == [LEFT_PERSON, *[RIGHT_PERSON] * 2]
    assert "A second version of the work on a.png" in project.notices[-1]
    [other] = project.second_versions("a.png")
    assert other.name == "annotations/kim2/a.png.json"
    kept = json.loads(other.take_theirs().read_text())
    assert project.read("a.png")[0].mask == RIGHT_PERSON
    assert kept["instances"][0]["mask"]["box"] == [10, 10, 20, 30]
    assert not project.second_versions("a.png")


def test_an_audit_that_is_away_comes_back_under_the_new_names(folder, tmp_path):
    mark(folder, "kim", person=LEFT_PERSON, dog=RIGHT_PERSON)
    skyloupe.write_guideline(folder, "Include <b>backpacks</b>.\r\nNo shadows. ")
    skyloupe.start_audit(folder, "lee")
    skyloupe.pack_audit(folder, tmp_path / "job.zip")
    away = skyloupe.unpack_audit(tmp_path / "job.zip")
    assert skyloupe.read_guideline(away) == "Include <b>backpacks</b>.\nNo shadows."
    mark(away, "lee", person=LEFT_PERSON, dog=RIGHT_PERSON)
    skyloupe.hand_in_audit(away, tmp_path / "back.zip")
    rename(folder, "person", "x", "dog", "person", "x", "dog")
    skyloupe.rename_annotator(folder, "lee", "Lee Min")
    assert Project(folder, annotator="lee").blind_audit
    with pytest.raises(skyloupe.SkyloupeError, match="must stay apart"):
        skyloupe.rename_annotator(folder, "lee", "kim", merge=True)
    assert skyloupe.import_audit(folder, tmp_path / "back.zip")["closed"]
    frozen = work_files(folder)
    rename(folder, "dog", "wolf")
    summary = skyloupe.score_audit(folder)["summary"]
    assert (summary["annotators"], summary["class_differs"]) == (["kim", "Lee Min"], 0)
    assert (summary["after_review"], work_files(folder)) == (None, frozen)


def test_a_video_follows_both_kinds_of_renaming(tmp_path):
    root = write_rows(tmp_path / "set/a.txt", gliding(20, speed=0)).parent
    track = draw(stale := open_video(root), 3, LEFT_PERSON, None, "bird")
    draw(open_video(root, annotator="lee"), 3, RIGHT_PERSON)
    rename(root, "bird", "drone")
    skyloupe.rename_annotator(root, "kim", "Kim Lee")
    draw(stale, 4, LEFT_PERSON, track)
    video = open_video(root, annotator="Kim Lee").video
    assert [x.class_name for x in video.at(4).instances] == ["drone"]
    stale.store.refresh()
    stale.follow_aliases()
    for step in (stale.undo, stale.undo, stale.redo):
        step()
    assert [x.class_name for x in stale.video.at(3).instances] == ["drone"]
    assert SequenceSet(root).annotators() == ["Kim Lee", "lee"]
    with pytest.raises(skyloupe.SkyloupeError, match="Both have annotated one video"):
        skyloupe.rename_annotator(root, "lee", "Kim Lee", merge=True)
