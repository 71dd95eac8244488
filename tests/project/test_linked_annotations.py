import pytest

import skyloupe
from skyloupe import SkyloupeError, Status
from skyloupe.core import edits
from skyloupe.features.agreement.audit import start_audit
from skyloupe.features.datasets.export.importing import copy_linked, import_into
from skyloupe.project.project import Project
from tests.foreign import coco, corners, isat, save
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    files_in,
    open_document,
    person,
    write_masks,
)


@pytest.fixture
def theirs(folder):
    for name in "ab":
        save(folder / f"{name}.json", isat([corners(10, 10, 19, 29)], name=f"{name}.png"))
    return folder


def edit_first(project):
    document = open_document(project, "a.png")
    document.apply("edit", edits.put(document.annotation, person(RIGHT_PERSON)))
    assert document.problem is None


def areas(path, **options):
    return [each.mask.area for each in skyloupe.read_annotations(path, **options).values()]


def test_opening_writes_nothing_and_an_edit_leaves_their_files_alone(theirs, tmp_path):
    before, project = files_in(theirs), Project(theirs, annotator="kim")
    assert [project.summarise(x).status for x in project.items] == ["done", "done", "todo"]
    assert (open_document(project, "a.png").image_changed, files_in(theirs)) == (False, before)
    edit_first(project)
    assert before.items() <= files_in(theirs).items()
    assert areas(theirs.rename(tmp_path / "moved")) == [272, 200, 0]


def test_only_the_first_annotator_is_linked(theirs):
    edit_first(kim := Project(theirs, annotator="kim"))
    start_audit(kim, "lee", count=2)
    lee = Project(theirs, annotator="lee")
    assert [lee.read(item)[0].status for item in lee.items] == [Status.TODO] * 3
    annotate(theirs, "lee", {"b.png": [LEFT_PERSON]})
    assert skyloupe.agree("kim", "lee", project=theirs)["summary"]["mean_iou"] == 1


def test_a_copied_set_no_longer_needs_their_files(theirs):
    edit_first(project := Project(theirs, annotator="kim"))
    (theirs / "a.json").rename(theirs / "a.bak")
    (theirs / "b.json").rename(theirs / "b.bak")
    assert "started from are gone" in Project(theirs, annotator="kim").notices[0]
    for name in "ab":
        (theirs / f"{name}.bak").rename(theirs / f"{name}.json")
    assert copy_linked(project).exported == ["b.png"]
    for name in "ab":
        (theirs / f"{name}.json").unlink()
    assert (areas(theirs), Project(theirs, annotator="kim").notices) == ([272, 200, 0], [])


def test_a_file_of_labels_opens_the_images_beside_its_folder(folder, tmp_path):
    file = save(
        tmp_path / "annotations/x.json", coco([{"segmentation": [[0, 0, 5, 0, 5, 5, 0, 5]]}])
    )
    project = Project(file, annotator="kim")
    assert project.store.media == folder
    edit_first(project)
    assert areas(folder) == areas(file) == [97, 0, 0]


def test_an_import_keeps_the_annotators_own_work(folder, tmp_path):
    project = annotate(folder, "kim", {"a.png": [RIGHT_PERSON]})
    masks = write_masks(tmp_path / "masks", a=LEFT_PERSON, b=LEFT_PERSON, other=LEFT_PERSON)
    result = import_into(project, masks)
    assert (result.exported, areas(folder)) == (["b.png"], [72, 200, 0])
    assert [line.split()[0] for line in result.warnings] == ["a.png:", "Not"]
    with pytest.raises(SkyloupeError, match="none of its images"):
        import_into(project, write_masks(tmp_path / "more", other=LEFT_PERSON))


def test_a_damaged_file_of_theirs_does_not_stop_the_images_from_opening(folder):
    save(folder / "x.json", '{"images": [{"id"')
    project = Project(folder)
    assert (len(project.items), "x.json: damaged JSON" in project.notices[0]) == (3, True)
