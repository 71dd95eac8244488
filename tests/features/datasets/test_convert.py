import base64
import csv
import errno
import json
import tempfile
from pathlib import Path

import numpy as np
import pycocotools.mask
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO

import skyloupe
from skyloupe import Mask, SkyloupeError, Status
from skyloupe.core.errors import CancelledError
from skyloupe.core.mask import union
from skyloupe.features.datasets.export.export import export_dataset
from skyloupe.features.datasets.export.layout import Layout
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.formats.annotations.coco import CocoWriter
from skyloupe.media.flight import read_flight
from skyloupe.project.project_dataset import open_dataset
from tests.foreign import FORMATS, coco, corners, isat, labelme, masks_in, read_all, save, voc
from tests.support import FRAME, LEFT_PERSON, annotate, block, files_in, masks, noise_image

EXACT = [name for name in FORMATS if name != "yolo"]
RING = block(10, 10, 10, 10) - block(13, 13, 4, 4)
BLOB = block(60, 60, 5, 5) | block(90, 20, 1, 1)


def by_stem(path):
    return {Path(item).stem: each.annotation for item, each in read_all(path).items()}


@pytest.mark.parametrize("to", EXACT)
@settings(max_examples=30)
@given(drawn=st.lists(masks.filter(bool), max_size=4))
@pytest.mark.slow
def test_any_masks_come_back_with_no_pixel_changed(to, drawn):
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "in"), Path(scratch, "out")
        noise_image(source / "a.png", size=(26, 26))
        annotate(source, "kim", {"a.png": drawn})
        assert skyloupe.convert(source, out, to)["summary"]["changed_pixels"] == 0
        back = masks_in(out)
    assert union(back) == union(drawn)
    assert to in ("png", "isat") or back == drawn


@pytest.mark.parametrize("to", FORMATS)
def test_a_hole_and_a_lone_pixel_survive_and_unseen_is_not_empty(folder, tmp_path, to):
    annotate(folder, "kim", {"a.png": [RING, BLOB], "b.png": []}, scene="forest")
    summary = skyloupe.convert(folder, tmp_path / "out", to, instances=to == "png")["summary"]
    back = by_stem(tmp_path / "out")
    ring, blob = (each.mask for each in back["a"].instances)
    assert (back["b"].status, back["a"].attributes) == (Status.CONFIRMED_EMPTY, {"scene": "forest"})
    assert back["c"].status is Status.TODO if to == "skyloupe" else "c" not in back
    assert (summary["lossy"], summary["changed_pixels"]) == (
        to == "yolo",
        (blob ^ BLOB).area + (ring ^ RING).area,
    )
    if to == "yolo":
        assert (summary["changed_pixels"] > 0, BLOB - blob) == (True, Mask())
    else:
        assert (ring, ring.area, blob) == (RING, 84, BLOB)


def test_reading_back_notices_a_writer_that_is_wrong(folder, tmp_path, monkeypatch):
    annotate(folder, "kim", {"a.png": [RING, BLOB]})
    monkeypatch.setattr(
        CocoWriter, "finish", lambda self: save(self.root / "annotations.json", coco([]))
    )
    assert skyloupe.convert(folder, tmp_path / "out", "coco")["summary"]["changed_pixels"] == 110


def test_pycocotools_reads_the_coco_export(folder, tmp_path):
    drawn = [RING, BLOB, block(0, 0, 1, 1), block(150, 110, 10, 10), block(12, 12, 10, 10)]
    annotate(folder, "kim", {"a.png": drawn, "b.png": []})
    skyloupe.convert(folder, tmp_path / "out", "coco")
    dataset = COCO(tmp_path / "out/annotations.json")
    objects = dataset.loadAnns(dataset.getAnnIds())
    assert (dataset.getImgIds(), dataset.getAnnIds(imgIds=2)) == ([1, 2], [])
    assert [Mask(dataset.annToMask(each)) for each in objects] == drawn
    for each, mask in zip(objects, drawn, strict=True):
        runs = pycocotools.mask.encode(np.asfortranarray(mask.within(FRAME), np.uint8))
        assert each["segmentation"]["counts"] == runs["counts"].decode()
        assert (each["area"], each["bbox"]) == (mask.area, pycocotools.mask.toBbox(runs).tolist())


def test_isat_gets_its_class_list_and_a_layer_for_each_ring(folder, tmp_path):
    annotate(folder, "kim", {"a.png": [RING, block(14, 14, 1, 1)]})
    skyloupe.convert(folder, tmp_path / "out", "isat")
    classes = yaml.safe_load((tmp_path / "out/images/isat.yaml").read_text())["label"]
    rings = json.loads((tmp_path / "out/images/a.json").read_text())["objects"]
    assert [each["name"] for each in classes] == ["__background__", "person"]
    assert [(x["group"], x["layer"]) for x in rings] == [(1, 1), (0, 2), (2, 3)]
    assert min(len(each["segmentation"]) for each in rings) == 3


def test_edge_instance_and_class_maps(tmp_path):
    noise_image(tmp_path / "in/a.png")
    shapes = [{"points": corners(10, 10, 19, 19), "label": "dog"}, corners(20, 10, 24, 19)]
    save(tmp_path / "in/a.json", labelme(shapes))
    out = tmp_path / "out"
    skyloupe.convert(tmp_path / "in", out, "png", edges=True, instances=True, palette=True)
    edge = skyloupe.read_mask(out / "Edge/a.png")
    assert edge == (block(9, 10, 17, 10) | block(10, 9, 15, 12)) - block(11, 11, 13, 8)
    assert np.asarray(Image.open(out / "GT_Class/a.png"))[10, [9, 10, 20]].tolist() == [0, 1, 2]
    back = [(each.class_name, each.mask) for each in by_stem(out)["a"].instances]
    assert back == [("dog", block(10, 10, 10, 10)), ("person", block(20, 10, 5, 10))]


def test_tiles_cover_the_image_and_their_masks(folder, tmp_path):
    person, out = block(55, 50, 20, 20), tmp_path / "out"
    annotate(folder, "kim", {"a.png": [person]})
    skyloupe.convert(folder, out, "png", tile=64, overlap=8)
    whole, found = np.asarray(Image.open(folder / "a.png")), []
    for left, top in ((x, y) for x in (0, 56, 96) for y in (0, 56)):
        name = f"a_x{left}_y{top}.png"
        assert np.array_equal(
            Image.open(out / "Imgs" / name), whole[top : top + 64, left : left + 64]
        )
        found.append(Mask(np.asarray(Image.open(out / "GT" / name)), left, top))
    assert (union(found), len(files_in(out / "GT"))) == (person, 6)


@pytest.mark.parametrize("to", FORMATS)
def test_an_interrupted_export_leaves_nothing_to_be_taken_for_a_dataset(team, tmp_path, to):
    def cancel_at_the_end(done, total):
        assert not list((tmp_path / "out").glob("[!.]*"))  # all that a kill would leave
        if done == total - 1:
            raise CancelledError

    dataset = open_dataset(team, annotator="kim")
    with pytest.raises(CancelledError):
        export_dataset(
            dataset, tmp_path / "out", Layout(to=FormatName(to)), on_progress=cancel_at_the_end
        )
    assert not files_in(tmp_path / "out")


@pytest.mark.parametrize(("to", "opened"), [("png", "Imgs"), ("skyloupe", "")])
def test_an_export_in_which_somebody_has_worked_is_not_replaced(folder, tmp_path, to, opened):
    annotate(folder, "kim", {"a.png": [RING]})
    skyloupe.convert(folder, out := tmp_path / "out", to)
    annotate(out / opened, "lee", {f"{'' if opened else 'images/'}a.png": [BLOB]})
    before = files_in(out)
    with pytest.raises(SkyloupeError, match=r"skyloupe.*not written by an export"):
        skyloupe.convert(folder, out, to, force=True)
    assert files_in(out) == before


def test_an_old_export_stays_whole_if_a_part_of_it_cannot_be_moved(folder, tmp_path, monkeypatch):
    annotate(folder, "kim", {"a.png": [RING]})
    skyloupe.convert(folder, out := tmp_path / "out", "png")
    before, replace = files_in(out), Path.replace

    def held_open(source, target):
        if source == out / "Imgs":
            raise OSError(errno.EBUSY, "in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.raises(SkyloupeError, match="in use"):
        skyloupe.convert(folder, out, "png", force=True)
    assert files_in(out) == before


def test_a_conversion_never_replaces_its_source(tmp_path):
    noise_image(tmp_path / "set/images/a.png")
    file = save(tmp_path / "set/annotations.json", coco([{"segmentation": [[1, 1, 9, 1, 9, 9]]}]))
    before = files_in(tmp_path)
    with pytest.raises(SkyloupeError, match="source's own files"):
        skyloupe.convert(file, tmp_path / "set", "coco", force=True)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("name", ["gone.jpg", "../../gone.jpg", "C:\\gone", "/gone.jpg"])
@pytest.mark.parametrize("to", FORMATS)
def test_a_missing_image_is_listed_and_its_mask_has_the_declared_size(run, tmp_path, name, to):
    content = coco([{"segmentation": [[1, 1, 9, 1, 9, 9, 1, 9]]}], (300, 200), name)
    source, out = save(tmp_path / "in/x.json", content), tmp_path / "a/b/out"
    code, text, warnings = run("convert", source, out, "--to", to, "--json")
    assert (code, json.loads(text)["items"][0]["missing"], "gone.jpg" in warnings) == (
        0,
        True,
        True,
    )
    assert all(path == source or path.is_relative_to(out) for path in files_in(tmp_path))
    if to == "png":
        assert Image.open(out / "GT/gone.png").size == (300, 200)


def test_an_image_inside_a_labelme_file_is_exported(tmp_path):
    noise_image(tmp_path / "a.png")
    content = labelme([corners(1, 1, 4, 4)], name="elsewhere.png")
    content["imageData"] = base64.b64encode((tmp_path / "a.png").read_bytes()).decode()
    skyloupe.convert(save(tmp_path / "x/in/b.json", content), tmp_path / "out", "png")
    assert (tmp_path / "out/Imgs/b.png").read_bytes() == (tmp_path / "a.png").read_bytes()


@pytest.mark.slow
def test_sam_outlines_imported_boxes(run, dataset, scene, tmp_path):
    person = scene.people[2]
    box, source = person.box, dataset / "Imgs"
    save(source / "a.xml", voc(box.left, box.top, box.right, box.bottom))
    code, _, error = run("convert", source, tmp_path / "out", "--to", "png")
    assert (code, "--sam" in error) == (1, True)
    assert run("convert", source, tmp_path / "out", "--to", "skyloupe", "--sam")[0] == 0
    annotation = skyloupe.read_annotations(tmp_path / "out")["images/a.jpg"]
    (instance,) = annotation.instances
    assert (annotation.status, annotation.boxes, instance.class_name) == (
        "in progress",
        (),
        "human",
    )
    assert skyloupe.iou(instance.mask, person) > 0.7


def test_agreement_takes_folders_in_any_format(folder, tmp_path):
    save(folder / "a.json", isat([corners(10, 10, 19, 19)]))
    other = save(
        tmp_path / "b/x.json", coco([{"segmentation": [[10, 10, 20, 10, 20, 30, 10, 30]]}])
    )
    assert skyloupe.agree(folder, other.parent)["summary"]["mean_iou"] == 0.5
    assert skyloupe.score_masks(folder, other)["summary"]["iou"] == 0.5


def test_a_name_that_starts_with_an_equals_sign_stays_text(run, tmp_path):
    noise_image(tmp_path / "in/=1+1.png")
    annotate(tmp_path / "in", "kim", {"=1+1.png": [LEFT_PERSON]}, scene="=cmd()")
    for words in (("convert", tmp_path / "out", "--to", "png"), ("stats",), ("split",)):
        table = tmp_path / f"{words[0]}.csv"
        assert run(words[0], tmp_path / "in", *words[1:], "--csv", table)[0] == 0
        (row,) = csv.DictReader(table.read_text("utf-8-sig").splitlines())
        assert (row["image"], row.get("scene", "'=cmd()")) == ("'=1+1.png", "'=cmd()")


@pytest.mark.parametrize("to", ["png", "skyloupe"])
@pytest.mark.parametrize("turned", [False, True])
def test_an_export_can_strip_the_location(tmp_path, to, turned):
    exif = Image.Exif()
    exif[0x0112], exif[0x8825] = 3 if turned else 1, {1: "N", 2: (46, 50, 0), 3: "W", 4: (9, 0, 0)}
    noise_image(tmp_path / "in/a.jpg", exif=exif)
    annotate(tmp_path / "in", "kim", {"a.jpg": [RING]})
    skyloupe.convert(tmp_path / "in", tmp_path / "out", to, strip_location=True)
    dataset = open_dataset(tmp_path / "out")
    assert read_flight(tmp_path / "in/a.jpg")
    assert not read_flight(dataset.path_of(dataset.items[0]))


def test_real_coco_masks_go_through_every_exact_format(real_data, tmp_path):
    source = real_data / "annotation-files/isat/convert/coco_tiny/coco_tiny.json"
    for to in EXACT:
        summary = skyloupe.convert(source, tmp_path / to, to)["summary"]
        assert (summary["exported"], summary["changed_pixels"]) == (5, 0)
    reference, ours = COCO(source), by_stem(tmp_path / "labelme")
    for image in reference.dataset["images"]:
        theirs = [Mask(reference.annToMask(each)) for each in reference.imgToAnns[image["id"]]]
        assert [each.mask for each in ours[image["file_name"][:-4]].instances] == theirs
