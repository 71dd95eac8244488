import json
import random
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skyloupe
from skyloupe import Annotation, Box, SkyloupeError, Status
from skyloupe.core import edits
from skyloupe.media.picture import Fingerprint
from skyloupe.project import records
from skyloupe.project.annotators import annotator_id
from skyloupe.project.project import Project
from skyloupe.project.record_file import ConflictError, UnusableFileError
from skyloupe.project.records import TooNewError
from skyloupe.project.store import SaveError
from tests.support import block, files_in, masks, noise_image, open_document, person


def add(document, mask):
    document.apply("add", edits.put(document.annotation, person(mask)))


def open_a(folder, annotator="kim", **options):
    return open_document(Project(folder, annotator=annotator, **options), "a.png")


@pytest.fixture
def stored(folder):
    """The annotation file of an image with one instance."""
    add(open_a(folder), block(1, 1, 2, 2))
    return folder / "skyloupe/annotations/kim/a.png.json"


@given(st.lists(masks.filter(bool), max_size=4), st.text(), st.sampled_from(Status))
@pytest.mark.slow
def test_a_record_reads_back_whole(shapes, text, status):
    annotation = Annotation(
        status=status,
        instances=tuple(person(shape, text) for shape in shapes),
        note=text,
        inspected=frozenset(shape.box for shape in shapes),
    )
    data = records.encode(records.AnnotationRecord.of(annotation, Fingerprint(40, 40, ""), "kim"))
    assert records.decode(data, records.AnnotationRecord, "x").to_annotation() == annotation


def test_opening_writes_nothing_and_editing_leaves_the_images_alone(folder):
    before = files_in(folder)
    document = open_a(folder)
    document.save()
    assert sorted(folder.iterdir()) == sorted(before)
    add(document, block(1, 1, 2, 2))
    assert before.items() < files_in(folder).items()
    assert open_a(folder).annotation == document.annotation


def test_undo_is_saved_too(folder):
    document = open_a(folder)
    add(document, block(1, 1, 2, 2))
    document.undo()
    assert open_a(folder).annotation == Annotation()


def test_attributes_are_shared_but_masks_and_notes_are_not(folder):
    kim = open_a(folder)
    kim.apply("edit", edits.set_note(edits.set_attribute(kim.annotation, "scene", "snow"), "hm"))
    add(kim, block(1, 1, 2, 2))
    assert open_a(folder, "lee").annotation == Annotation(attributes={"scene": "snow"})


def test_two_windows_keep_each_others_classes(folder):
    first, second = Project(folder).store, Project(folder).store
    first.declare(class_name="dog")
    second.declare(class_name="tent")
    assert Project(folder).store.classes == ["person", "dog", "tent"]


@pytest.mark.usefixtures("stored")
def test_a_moved_project_opens_from_any_part_of_it(folder, tmp_path):
    moved = shutil.move(folder, tmp_path / "无人机 é")
    noise_image(moved / "day2/d.png")
    for path in ("", "a.png", "day2", "day2/d.png", "skyloupe", "skyloupe/project.json"):
        assert open_a(moved / path).annotation.mask == block(1, 1, 2, 2)
    assert Project(moved).item_at(moved / "day2") == "day2/d.png"


def test_a_project_kept_apart_finds_its_images(folder, tmp_path):
    before = files_in(folder)
    add(open_a(folder, project=tmp_path / "work"), block(1, 1, 2, 2))
    assert files_in(folder) == before
    assert skyloupe.read_annotations(tmp_path / "work")["a.png"].mask.area == 4
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(SkyloupeError, match="--project"):
        Project(tmp_path / "work")
    assert open_a(moved, project=tmp_path / "work").annotation.mask.area == 4


@given(st.text(min_size=1).filter(str.split))
def test_any_name_gives_a_safe_folder(name):
    assert set(annotator_id(name)) <= set("abcdefghijklmnopqrstuvwxyz0123456789-")
    assert annotator_id(f" {name} ") == annotator_id(name)


def test_names_that_differ_get_folders_that_differ():
    names = ["kim", "../kim", "k im", "k-im", "李", "王", "con"]
    assert len({*map(annotator_id, names), "con"}) == len(names) + 1
    assert annotator_id("Kim") == "kim"


@pytest.mark.parametrize("choice", ["keep_mine", "take_theirs"])
def test_a_conflict_loses_neither_version(folder, stored, choice):
    mine, theirs = open_a(folder), open_a(folder)
    add(theirs, block(50, 50, 3, 3))
    their_bytes = stored.read_bytes()
    add(mine, block(90, 90, 4, 4))
    assert isinstance(mine.problem, ConflictError)
    assert stored.read_bytes() == their_bytes
    versions = [mine.annotation, theirs.annotation]

    getattr(mine, choice)()
    winner, loser = versions if choice == "keep_mine" else reversed(versions)
    assert (mine.problem, mine.unsaved) == (None, False)
    assert open_a(folder).annotation == mine.annotation == winner
    shutil.copy(stored.with_name("a.png.json.kept-1"), stored)
    assert open_a(folder).annotation == loser


def edited(change):
    def corrupt(data):
        record = json.loads(data)
        change(record)
        return json.dumps(record).encode()

    return corrupt


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda data: data[:90], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: b"\xff" + data, "damaged"),
        (lambda data: b'{"x":' + b"[" * 200_000, "damaged"),
        (edited(lambda r: r["instances"][0]["mask"].update(runs="0 99999999999")), "runs"),
        (edited(lambda r: r["instances"][0]["mask"].update(box=[159, 1, 161, 3])), "outside"),
        (edited(lambda r: r["image"].update(width=10**7)), "megapixels"),
    ],
)
def test_an_unusable_file_is_never_overwritten(folder, stored, corrupt, cause):
    stored.write_bytes(corrupted := corrupt(stored.read_bytes()))
    document = open_a(folder)
    add(document, block(9, 9, 1, 1))
    assert isinstance(document.problem, UnusableFileError)
    assert "a.png.json" in str(document.problem)
    assert cause in str(document.problem)
    assert stored.read_bytes() == corrupted

    (kept,) = document.keep_mine()
    assert kept.read_bytes() == corrupted
    assert open_a(folder).annotation.mask == block(9, 9, 1, 1)


@pytest.mark.parametrize("name", ["annotations/kim", "items"])
@pytest.mark.usefixtures("stored")
def test_a_file_of_a_later_release_is_never_set_aside_or_replaced(folder, name):
    document = open_a(folder)
    document.apply("scene", edits.set_attribute(document.annotation, "scene", "snow"))
    path = folder / "skyloupe" / name / "a.png.json"
    shutil.copy(path, path.with_name("a.png (conflicted copy).json"))
    path.write_bytes(edited(lambda record: record.update(version=3))(path.read_bytes()))
    before, document = files_in(folder), open_a(folder)
    add(document, block(9, 9, 1, 1))
    assert isinstance(document.problem, TooNewError)
    (copy,) = Project(folder, annotator="kim").second_versions("a.png")
    for choice in (document.keep_mine, copy.take_theirs):
        with pytest.raises(TooNewError, match=r"a\.png\.json: written by a newer Skyloupe"):
            choice()
    assert files_in(folder) == before


def test_the_fields_of_a_later_release_survive_a_save(folder, stored):
    def parts(record):
        return record, record["image"], record["instances"][0], record["instances"][0]["origin"]

    record = json.loads(stored.read_text())
    for part in parts(record):
        part["later"] = {"a": 1}
    stored.write_text(json.dumps(record))
    document = open_a(folder)
    ids = [each.id for each in document.annotation.instances]
    document.apply("class", edits.set_class(document.annotation, ids, "dog"))
    add(document, block(9, 9, 1, 1))
    record = json.loads(stored.read_text())
    assert [part["later"] for part in parts(record)] == [{"a": 1}] * 4
    assert [(x["class"], "later" in x) for x in record["instances"]] == [
        ("dog", True),
        ("person", False),
    ]


@pytest.mark.usefixtures("stored")
def test_a_changed_or_missing_image_is_reported(folder):
    noise_image(folder / "a.png", seed=9)
    assert open_a(folder).image_changed
    (folder / "a.png").unlink()
    project = Project(folder, annotator="kim")
    assert "a.png" in project.items
    assert "cannot be read" in project.summarise("a.png").problem


@pytest.mark.parametrize("name", ["x" * 5000, "a\0"], ids=["long", "null"])
@pytest.mark.usefixtures("stored")
def test_a_recorded_place_that_cannot_exist_is_named(folder, name):
    if sys.platform == "win32" and name.startswith("x"):
        pytest.skip("Windows only says that it is missing")
    record = json.loads((path := folder / "skyloupe/project.json").read_text())
    path.write_text(json.dumps(record | {"media": name}))
    with pytest.raises(SkyloupeError, match=r"project\.json: .* cannot be opened"):
        Project(folder, annotator="kim")
    link = {"annotator": "kim", "source": name, "format": "coco"}
    path.write_text(json.dumps(record | {"link": link}))
    assert "cannot be opened" in Project(folder, annotator="kim").notices[0]


def test_a_write_that_fails_midway_keeps_the_old_file_and_the_new_work(folder, stored):
    resource = pytest.importorskip("resource")
    document, before = open_a(folder), files_in(folder)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        add(document, block(9, 9, 1, 1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert isinstance(document.problem, SaveError)
    assert files_in(folder) == before
    document.save()
    assert document.problem is None
    assert open_a(folder).annotation.mask.area == 5


@pytest.mark.usefixtures("stored")
def test_saving_elsewhere_takes_old_and_new_work_along(folder, tmp_path):
    project = Project(folder, annotator="kim")
    (folder / "skyloupe/items").touch()  # a file where a folder is needed
    document = open_document(project, "b.png")
    document.apply("scene", edits.set_attribute(document.annotation, "scene", "snow"))
    assert project.unsaved == [document]
    (folder / "skyloupe/items").unlink()
    project.save_elsewhere(tmp_path / "usb")
    rescued = skyloupe.read_annotations(tmp_path / "usb")
    assert (rescued["a.png"].mask.area, rescued["b.png"].attributes) == (4, {"scene": "snow"})


EDIT_FOREVER = """
import sys
from pathlib import Path
from skyloupe.core import edits
from skyloupe.project.project import Project
from tests.support import block, open_document, person

document = open_document(Project(Path(sys.argv[1]), annotator="kim"), "a.png")
for n in range(len(document.annotation.instances), 19_000):
    document.apply("add", edits.put(document.annotation, person(block(n % 160, n // 160, 1, 1))))
    assert document.problem is None
    print(n + 1, flush=True)
"""


@pytest.mark.slow
def test_a_kill_at_any_moment_loses_no_accepted_edit(folder, pytestconfig):
    delays = random.Random(0)
    for _ in range(6):
        command = [sys.executable, "-c", EDIT_FOREVER, folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=pytestconfig.rootpath) as editor:
            first = editor.stdout.readline()
            time.sleep(delays.uniform(0, 0.05))
            editor.kill()
            accepted = int((first + editor.stdout.read()).split()[-1])
        document = open_a(folder)
        assert document.problem is None
        assert len(document.annotation.instances) in (accepted, accepted + 1)


def test_inspected_tiles_are_saved_and_outlast_undo(folder):
    document, tiles = open_a(folder), frozenset({Box(0, 0, 80, 60)})
    add(document, block(1, 1, 2, 2))
    document.update(replace(document.annotation, inspected=tiles))
    document.undo()
    assert open_a(folder).annotation == Annotation(inspected=tiles)
