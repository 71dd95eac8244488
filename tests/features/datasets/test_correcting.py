import base64
import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

import skyloupe
from skyloupe import Mask, SkyloupeError, Verifier, read_mask
from skyloupe.core import colours, edits
from skyloupe.formats.annotations.attributes import FILE as ATTRIBUTES
from skyloupe.formats.layouts.sequences.recording import MANIFEST
from skyloupe.formats.masks.rule import VOC_PALETTE
from skyloupe.project.project import Project
from tests.support import (
    FRAME,
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    files_in,
    noise_image,
    open_document,
    person,
    rename,
    write_masks,
)

HALF = block(10, 10, 10, 10)
PUBLISHED = {"a": LEFT_PERSON | RIGHT_PERSON, "b": HALF, "c": Mask(), "d": RIGHT_PERSON}


@pytest.fixture
def published(tmp_path):
    root = tmp_path / "set"
    for seed, stem in enumerate(PUBLISHED):
        noise_image(root / f"Imgs/{stem}.jpg", seed=seed)
    write_masks(root / "GT", **PUBLISHED)
    return root


def listed(out):
    with (out / "changes.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def crops(out):
    found = re.findall(r'base64,([^"]+)', (out / "changes.html").read_text(encoding="utf-8"))
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(each)))) for each in found]


@pytest.mark.parametrize("opened", [".", "Imgs"])
def test_fixes_give_a_new_version_and_its_list_of_changes(run, published, tmp_path, opened):
    before, out, store = files_in(published), tmp_path / "v2", tmp_path / "work"
    source, prefix = published / opened, "Imgs/" * (opened == ".")
    code, text, _ = run("correct", source, "--project", store, "--annotator", "kim", "--json")
    assert (code, json.loads(text)["summary"]["with_mask"]) == (0, 4)
    annotate(source, "kim", {f"{prefix}b.jpg": [LEFT_PERSON]}, project=store)
    pat = Verifier(source, "pat", project=store)
    pat.fix(f"{prefix}a.jpg", pat.images()[0]["masks"][1]["id"], Mask())
    pat.fix(f"{prefix}c.jpg", None, RIGHT_PERSON)
    for stem in "ac":
        pat.approve(f"{prefix}{stem}.jpg")

    code, text, _ = run("convert", source, out, "--to", "png", "--project", store)
    assert (code, "3 masks (1 added, 1 removed, 1 reshaped), in 3 of 4 images" in text) == (0, True)
    new = [read_mask(out / f"GT/{stem}.png") for stem in PUBLISHED]
    assert new == [LEFT_PERSON, LEFT_PERSON, RIGHT_PERSON, RIGHT_PERSON]
    assert [(x["exported_as"], x["change"], x["iou"], x["pixels_after"]) for x in listed(out)] == [
        ("Imgs/a.jpg", "removed", "0.0", "0"),
        ("Imgs/b.jpg", "reshaped", "0.5", "200"),
        ("Imgs/c.jpg", "added", "0.0", "72"),
    ]
    outlines = [ImageColor.getrgb(x) for x in (colours.FALSE_ALARM, colours.TRUTH)]
    outlined = [any((x == y).all(axis=2).any() for y in outlines) for x in crops(out)]
    assert outlined == [False, True, False, False, False, True, False, True, True]
    card = (out / "dataset-card.md").read_text(encoding="utf-8")
    assert ("## Corrections" in card, "by 1 annotator" in card) == (True, False)
    assert files_in(published) == before
    again = skyloupe.stats(out)["summary"]
    assert (again["images"], again["targets"], again["notices"]) == (4, 4, [])


def test_no_change_is_said_and_a_second_start_does_nothing(published, tmp_path):
    skyloupe.start_correction(published, annotator="kim")
    assert skyloupe.start_correction(published, annotator="lee")["summary"]["annotator"] == "kim"
    skyloupe.rename_class(published, "person", "soldier", upgrade=True)
    result = skyloupe.export(published, tmp_path / "v2")
    assert "No mask differs from the original, in 4 images" in result.describe(tmp_path)
    assert listed(tmp_path / "v2") == []
    assert skyloupe.export(published, tmp_path / "v2", force=True).changes == result.changes
    with pytest.raises(SkyloupeError):
        skyloupe.export(published, published, force=True)


def test_images_that_only_one_version_has_are_listed(published, tmp_path):
    noise_image(published / "Imgs/&e.jpg", seed=9)
    (published / "GT/d.png").write_bytes(b"cut short")
    skyloupe.start_correction(published, annotator="kim")
    annotate(published, "kim", {"Imgs/&e.jpg": [HALF]})
    annotate(published, "kim", {"Imgs/b.jpg": []}, finish=False)
    counts = skyloupe.convert(published, tmp_path / "v2", "coco")["summary"]["changes"]
    assert (counts["added_images"], counts["left_out_images"]) == (1, 2)
    assert {x["image"]: x["note"] for x in listed(tmp_path / "v2")} == {
        "Imgs/&e.jpg": "The original has no mask file for it.",
        "Imgs/b.jpg": "Unfinished.",
        "Imgs/d.jpg": "Held back or unreadable.",
    }
    assert "&amp;e.jpg" in (tmp_path / "v2/changes.html").read_text(encoding="utf-8")


def test_a_published_split_is_kept(tmp_path):
    for seed, split in enumerate(("train", "test")):
        noise_image(tmp_path / f"set/{split}/Imgs/a.jpg", seed=seed)
        write_masks(tmp_path / f"set/{split}/GT", a=HALF)
    skyloupe.start_correction(tmp_path / "set", annotator="kim")
    annotate(tmp_path / "set", "lee", {"test/Imgs/a.jpg": [LEFT_PERSON]})
    skyloupe.export(tmp_path / "set", out := tmp_path / "v2")
    assert [read_mask(out / x / "GT/a.png") for x in ("train", "test")] == [HALF, LEFT_PERSON]
    assert [x["exported_as"] for x in listed(out)] == ["test/Imgs/a.jpg"]


def pixels(path):
    return np.asarray(Image.open(path))


def save(path, *layers, dtype=np.uint8):
    values = np.zeros((FRAME.height, FRAME.width), dtype)
    for mask, value in layers:
        values[mask.within(FRAME)] = value
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(values).save(path, compress_level=1)
    return values


def relative(root):
    return {x.relative_to(root).as_posix(): data for x, data in files_in(root).items()}


@pytest.fixture
def benchmark(tmp_path):
    """Laid out like COD10K, with edges one pixel wide, masks of 0 and 1, and a list."""
    root = tmp_path / "bench"
    for seed, name in enumerate(("TrainDataset/{}/a", "TestDataset/{}/a", "TestDataset/{}/b")):
        noise_image(root / f"{name.format('Image')}.JPG", seed=seed)
        file, both = str(root / f"{name}.png"), LEFT_PERSON | RIGHT_PERSON
        save(Path(file.format("GT_Object")), (both, 1))
        save(Path(file.format("Instance")), (LEFT_PERSON, 7), (RIGHT_PERSON, 1))
        save(Path(file.format("Scribble")), (block(12, 12, 1, 9), 1))
        inside = block(11, 11, 8, 18) | block(101, 61, 4, 10)
        save(Path(file.format("Edge")), (both - inside, 255))
    (root / "LICENSE").write_text("CC BY 4.0")
    (root / "TestDataset/names.txt").write_bytes(b"a.JPG\r\nb.JPG\r\n")
    (root / "old.zip").write_bytes(b"PK")
    return root


def test_the_new_version_has_the_originals_files_and_values(benchmark, tmp_path):
    before, out, added = relative(benchmark), tmp_path / "v2", block(60, 90, 8, 8)
    skyloupe.start_correction(benchmark, annotator="kim")
    annotate(benchmark, "kim", {"TestDataset/Image/a.JPG": [HALF, RIGHT_PERSON, added]})
    result = skyloupe.export(benchmark, out, strip_location=False)
    after = relative(out)
    assert relative(benchmark) == before
    assert {x for x in before if before[x] != after.get(x)} == {
        *(f"TestDataset/{x}/a.png" for x in ("GT_Object", "Instance", "Edge", "Scribble")),
        "old.zip",
    }
    ours = {"changes.csv", "changes.html", "dataset-card.md", MANIFEST}
    assert after.keys() - before.keys() == ours
    assert [x.partition(":")[0] for x in result.warnings if "left out" in x or "copied" in x] == [
        "TestDataset/Scribble/a.png",
        "old.zip",
    ]
    test, wanted = out / "TestDataset", tmp_path / "wanted.png"
    assert (
        pixels(test / "GT_Object/a.png") == save(wanted, (HALF | RIGHT_PERSON | added, 1))
    ).all()
    numbered = save(wanted, (HALF, 7), (RIGHT_PERSON, 1), (added, 2))
    assert (pixels(test / "Instance/a.png") == numbered).all()
    edge, old = read_mask(test / "Edge/a.png"), read_mask(benchmark / "TestDataset/Edge/a.png")
    right = block(90, 50, 30, 30)
    assert edge & right == old & right
    assert [edge.contains(*x) for x in ((15, 19), (15, 29), (60, 93))] == [True, False, True]


@pytest.mark.parametrize(
    ("mode", "suffix"), [("1", "png"), ("RGB", "png"), ("L", "tif"), ("L", "jpg")]
)
def test_fixed_and_new_masks_are_saved_as_the_originals_are(tmp_path, mode, suffix):
    root, wanted = tmp_path / "set", {"a": HALF, "b": LEFT_PERSON, "new": RIGHT_PERSON}
    (root / "GT").mkdir(parents=True)
    for seed, stem in enumerate(("a", "b", "c", "new")):
        noise_image(root / f"Imgs/{stem}.jpg", seed=seed)
    for stem in "bc":
        Image.fromarray(HALF.within(FRAME)).convert(mode).save(root / f"GT/{stem}.{suffix}")
    (root / f"GT/a.{suffix}").write_bytes(b"cut short")
    skyloupe.start_correction(root, annotator="kim")
    opened = annotate(root, "kim", {f"Imgs/{stem}.jpg": [mask] for stem, mask in wanted.items()})
    assert opened.open_document("Imgs/a.jpg").keep_mine() == []  # as the window offers
    assert not skyloupe.export(root, tmp_path / "v2").failed
    for stem, mask in wanted.items():
        with Image.open(path := tmp_path / f"v2/GT/{stem}.{suffix}") as image:
            assert (read_mask(path), image.mode) == (mask, mode)


def test_a_list_from_windows_is_shortened_and_a_licence_is_not(published, tmp_path):
    licence = b"Licence\n\nYou may:\na. share it;\nb. adapt it.\nKeep this notice.\n"
    (published / "LICENSE.txt").write_bytes(licence)
    (published / "names.txt").write_bytes(b"\xef\xbb\xbfImgs\\B.JPG\r\nImgs\\a.jpg\r\n")
    skyloupe.start_correction(published, annotator="kim")
    Verifier(published, "pat").approve("Imgs/a.jpg")
    skyloupe.export(published, out := tmp_path / "v2", verified_only=True)
    assert (out / "names.txt").read_bytes() == b"Imgs\\a.jpg\r\n"
    assert (out / "LICENSE.txt").read_bytes() == licence


def test_a_list_of_images_loses_those_that_are_left_out(benchmark, tmp_path):
    skyloupe.start_correction(benchmark, annotator="kim")
    Verifier(benchmark, "pat").approve("TestDataset/Image/a.JPG")
    skyloupe.export(benchmark, out := tmp_path / "v2", verified_only=True)
    assert (out / "TestDataset/names.txt").read_bytes() == b"a.JPG\r\n"
    assert [x.name for x in (out / "TestDataset/Edge").iterdir()] == ["a.png"]


def test_a_class_keeps_its_value_in_an_image_that_had_none_of_it(tmp_path):
    root = tmp_path / "voc"
    for seed, (stem, value) in enumerate({"a": 1, "b": 2}.items()):
        noise_image(root / f"JPEGImages/{stem}.jpg", seed=seed)
        values = save(path := root / f"SegmentationClass/{stem}.png", (LEFT_PERSON, value))
        (image := Image.fromarray(values)).putpalette(VOC_PALETTE.tobytes())
        image.save(path)
    (root / "class_names.txt").write_text("_background_\nperson\ncar\n")
    skyloupe.start_correction(root, annotator="kim")
    document = open_document(Project(root, annotator="kim"), "JPEGImages/a.jpg")
    document.apply("add", edits.finish(edits.put(document.annotation, person(RIGHT_PERSON, "car"))))
    skyloupe.export(root, out := tmp_path / "v2")
    wanted = save(tmp_path / "wanted.png", (LEFT_PERSON, 1), (RIGHT_PERSON, 2))
    assert (pixels(out / "SegmentationClass/a.png") == wanted).all()
    assert Image.open(out / "SegmentationClass/a.png").getpalette() == image.getpalette()


def test_a_new_split_gives_new_folders_with_the_same_maps(published, tmp_path):
    write_masks(published / "Edge", **PUBLISHED)
    skyloupe.start_correction(published, annotator="kim")
    for stem, split in zip("abcd", ("train", "train", "train", "test"), strict=True):
        annotate(published, "kim", {f"Imgs/{stem}.jpg": [HALF]}, split=split)
    skyloupe.export(published, out := tmp_path / "v2")
    assert sorted(relative(out / "test")) == ["Edge/d.png", "GT/d.png", "Imgs/d.jpg", ATTRIBUTES]


@pytest.mark.parametrize("opened", [".", "Imgs"])
@pytest.mark.parametrize("is_blocked", [False, True])
def test_the_project_is_outside_and_is_found_again(
    published, tmp_path, monkeypatch, opened, is_blocked
):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "own"))
    if is_blocked:
        (tmp_path / "set-fixes").touch()
    before, source = sorted(published.rglob("*")), published / opened
    store = Path(skyloupe.start_correction(source, annotator="kim")["summary"]["project"])
    assert store.is_relative_to(tmp_path / ("own" if is_blocked else "set-fixes"))
    annotate(source, "kim", {f"{'Imgs/' * (opened == '.')}b.jpg": [LEFT_PERSON]})
    assert skyloupe.export(source, tmp_path / "v2").changes["reshaped"] == 1
    assert sorted(published.rglob("*")) == before


def test_a_dataset_and_its_fixes_can_move_together(published, tmp_path):
    skyloupe.start_correction(published, annotator="kim")
    annotate(published, "kim", {"Imgs/b.jpg": [LEFT_PERSON]})
    rename(tmp_path, {"set": "drive/set", "set-fixes": "drive/set-fixes"})
    assert skyloupe.export(tmp_path / "drive/set", tmp_path / "v2").changes["reshaped"] == 1


def test_a_folder_without_masks_is_refused(run, folder):
    code, _, errors = run("correct", folder)
    assert (code, "no masks were found" in errors) == (1, True)
    assert not (folder / "skyloupe").exists()
