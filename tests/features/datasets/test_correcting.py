import base64
import csv
import io
import json
import re

import numpy as np
import pytest
from PIL import Image, ImageColor

import skyloupe
from skyloupe import Mask, SkyloupeError, Verifier, read_mask
from skyloupe.core import colours
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    files_in,
    noise_image,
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
        ("a.jpg", "removed", "0.0", "0"),
        ("b.jpg", "reshaped", "0.5", "200"),
        ("c.jpg", "added", "0.0", "72"),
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
    noise_image(published / "Imgs/<e>.jpg", seed=9)
    (published / "GT/d.png").write_bytes(b"cut short")
    skyloupe.start_correction(published, annotator="kim")
    annotate(published, "kim", {"Imgs/<e>.jpg": [HALF]})
    annotate(published, "kim", {"Imgs/b.jpg": []}, finish=False)
    counts = skyloupe.convert(published, tmp_path / "v2", "coco")["summary"]["changes"]
    assert (counts["added_images"], counts["left_out_images"]) == (1, 2)
    assert {x["image"]: x["note"] for x in listed(tmp_path / "v2")} == {
        "Imgs/<e>.jpg": "The original has no mask file for it.",
        "Imgs/b.jpg": "Unfinished.",
        "Imgs/d.jpg": "Held back or unreadable.",
    }
    assert "&lt;e&gt;" in (tmp_path / "v2/changes.html").read_text(encoding="utf-8")


def test_a_published_split_is_kept(tmp_path):
    for seed, split in enumerate(("train", "test")):
        noise_image(tmp_path / f"set/{split}/Imgs/a.jpg", seed=seed)
        write_masks(tmp_path / f"set/{split}/GT", a=HALF)
    skyloupe.start_correction(tmp_path / "set", annotator="kim")
    annotate(tmp_path / "set", "lee", {"test/Imgs/a.jpg": [LEFT_PERSON]})
    skyloupe.export(tmp_path / "set", out := tmp_path / "v2")
    assert [read_mask(out / x / "GT/a.png") for x in ("train", "test")] == [HALF, LEFT_PERSON]
    assert [x["exported_as"] for x in listed(out)] == ["test/a.jpg"]


def test_a_folder_without_masks_is_refused(run, folder):
    code, _, errors = run("correct", folder)
    assert (code, "no masks were found" in errors) == (1, True)
    assert not (folder / "skyloupe").exists()
