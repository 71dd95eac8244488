import json

import numpy as np
import pytest
from PIL import Image

import skyloupe
from skyloupe import Mask, SkyloupeError
from skyloupe.cli.main import main
from skyloupe.core import edits
from skyloupe.core.box import Box
from skyloupe.core.errors import CancelledError
from skyloupe.features.datasets.export.export import export_dataset
from skyloupe.features.datasets.export.staging import MANIFEST
from skyloupe.formats import mask_png
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import ProjectDataset
from skyloupe.project.references import References
from tests.support import FRAME, block, files_in, noise_image, open_document, person

RING = (block(10, 10, 10, 10) - block(13, 13, 4, 4)) | block(40, 3, 1, 1)


def annotate(project, item, mask, *, finish=True):
    document = open_document(project, item)
    annotation = edits.put(document.annotation, person(mask))
    document.apply("edit", edits.finish(annotation) if finish else annotation)


def listing(folder):
    files = (path for path in files_in(folder) if path.name not in (MANIFEST, "dataset-card.md"))
    return sorted(path.relative_to(folder).as_posix() for path in files)


@pytest.fixture
def project(folder):
    noise_image(folder / "d.png")
    project = Project(folder, annotator="kim")
    annotate(project, "a.png", RING)
    annotate(project, "b.png", Mask())
    annotate(project, "c.png", RING, finish=False)
    return project


def test_only_finished_images_are_exported(project, folder, tmp_path):
    out = tmp_path / "out"
    result = export_dataset(ProjectDataset.of(project), out)
    assert listing(out) == ["GT/a.png", "GT/b.png", "Imgs/a.png", "Imgs/b.png"]
    assert result.unfinished == ["c.png", "d.png"]
    assert (skyloupe.read_mask(out / "GT/a.png"), RING.area) == (RING, 85)
    assert not skyloupe.read_mask(out / "GT/b.png")
    assert (out / "Imgs/a.png").read_bytes() == (folder / "a.png").read_bytes()


@pytest.mark.usefixtures("project")
def test_the_command_exports_and_replaces_only_with_force(folder, tmp_path, capsys):
    def convert(*options):
        with pytest.raises(SystemExit) as stop:
            main(["convert", str(folder), str(tmp_path / "out"), "--to", "png", *options])
        return stop.value.code, capsys.readouterr()

    code, output = convert("--include-unfinished", "--json")
    assert (code, json.loads(output.out)["summary"]["exported"]) == (0, 3)
    code, output = convert()
    assert (code, "--force" in output.err) == (1, True)
    assert convert("--force")[0] == 0
    assert listing(tmp_path / "out/GT") == ["a.png", "b.png"]


def test_an_annotator_is_named_in_any_letter_case(project, folder, tmp_path):
    annotate(Project(folder, annotator="李 Lee"), "d.png", RING)
    with pytest.raises(SkyloupeError, match="kim, 李 Lee"):
        skyloupe.export(folder, tmp_path / "out", annotator="pat")
    assert skyloupe.export(folder, tmp_path / "out", annotator="李 lee").exported == ["d.png"]


def test_a_turned_photo_lines_up_with_its_mask_without_exif(tmp_path):
    stored, exif = np.zeros((32, 64, 3), np.uint8), Image.Exif()
    stored[:16, :16], exif[0x0112] = 255, 6
    (tmp_path / "in").mkdir()
    Image.fromarray(stored).save(tmp_path / "in/a.JPG", exif=exif)
    annotate(Project(tmp_path / "in"), "a.JPG", block(16, 0, 16, 16))
    skyloupe.export(tmp_path / "in", tmp_path / "out")
    with Image.open(tmp_path / "out/Imgs/a.png") as image:
        assert 0x0112 not in image.getexif()
        assert Mask(np.asarray(image)[..., 0] > 128) == skyloupe.read_mask(
            tmp_path / "out/GT/a.png"
        )


def test_an_export_never_replaces_its_own_sources(tmp_path):
    noise_image(tmp_path / "set/Imgs/a.jpg")
    project = Project(tmp_path / "set/Imgs")
    annotate(project, "a.jpg", RING)
    before = files_in(tmp_path)
    for destination in ("set", "set/Imgs", "set/Imgs/out"):
        with pytest.raises(SkyloupeError, match="Choose"):
            export_dataset(ProjectDataset.of(project), tmp_path / destination, force=True)
    assert files_in(tmp_path) == before


def test_a_cancelled_export_leaves_the_last_one_whole(project, tmp_path):
    def cancel_midway(done, total):
        if done:
            raise CancelledError

    export_dataset(ProjectDataset.of(project), tmp_path / "out")
    before = files_in(tmp_path / "out")
    annotate(project, "a.png", block(90, 90, 5, 5))
    with pytest.raises(CancelledError):
        export_dataset(
            ProjectDataset.of(project), tmp_path / "out", force=True, on_progress=cancel_midway
        )
    assert files_in(tmp_path / "out") == before


def test_a_resized_image_is_reported_and_the_rest_exported(project, folder, tmp_path):
    noise_image(folder / "a.png", size=(80, 60))
    result = export_dataset(ProjectDataset.of(project), tmp_path / "out")
    assert "the picture has changed" in result.failed["a.png"]
    assert listing(tmp_path / "out") == ["GT/b.png", "Imgs/b.png"]


def test_only_images_with_a_verdict_are_scored(project, tmp_path):
    for name in "abd":
        mask_png.write(tmp_path / f"truth/{name}.png", block(10, 10, 10, 10), FRAME)
    project.references = References.from_folder(tmp_path / "truth", project.items)
    scores = [project.summarise(item).iou for item in project.items]
    assert scores == [pytest.approx(84 / 101), 0, None, None]


def test_references_pair_by_subfolder_and_never_guess(tmp_path):
    items = ["one/Imgs/a.jpg", "two/Imgs/a.jpg", "three/a.jpg", "three/B.jpg", "c.jpg", "d.jpg"]
    for area, name in enumerate(["one/a.png", "two/a.png", "b.png", "c.png", "c.bmp"], start=1):
        mask_png.write(tmp_path / name, block(0, 0, area, 1), FRAME)
    mask_png.write(tmp_path / "d.png", block(0, 0, 1, 1), Box.of_size(10, 10))
    references = References.from_folder(tmp_path, items)
    found = [references.read(item, FRAME) for item in items[:4]]
    assert [each and each.mask.area for each in found] == [1, 2, None, 3]
    with pytest.raises(SkyloupeError, match=r"c\.bmp and c\.png both match"):
        references.read("c.jpg", FRAME)
    with pytest.raises(SkyloupeError, match=r"d\.png: 10 × 10, but the image is 160 × 120"):
        references.read("d.jpg", FRAME)


@pytest.mark.parametrize("opened", ["", "Imgs"])
def test_gt_beside_imgs_is_the_reference(dataset, opened):
    project = Project(dataset / opened)
    assert (len(project.items), len(project.references)) == (2, 1)
