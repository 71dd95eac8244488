"""What is made to be passed on holds no position, path, note or audited name."""

import io
import json
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image

import skyloupe
from skyloupe.features.agreement.audit import start_audit
from skyloupe.features.agreement.audit_packages import import_masks, pack_images, pack_masks, unpack
from skyloupe.media.location import has_position, without_location
from skyloupe.media.picture import read_values
from skyloupe.media.radiometry import radiometric_segments
from skyloupe.project.project import Project
from skyloupe.reports.paths import ShortPaths
from tests.foreign import FORMATS
from tests.support import (
    LEFT_PERSON,
    annotate,
    files_in,
    noise_image,
    open_document,
    write_masks,
)

NAMES = "a.jpg", "b.png", "c.tif", "d.webp"
XMP = b'<x drone-dji:GpsLatitude="46.84" drone-dji:Site="Harbour"/>'


@pytest.fixture
def located(tmp_path):
    """A finished photo with a position in each format that can hold one."""
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = "Harbour"
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (46.0, 50.0, 33.0), 3: "W", 4: (91.0, 59.0, 40.0)}
    for seed, name in enumerate(NAMES):
        noise_image(tmp_path / "in" / name, seed=seed, exif=exif.tobytes(), xmp=XMP)
        assert has_position(tmp_path / "in" / name)
    annotate(tmp_path / "in", "kim", dict.fromkeys(NAMES, (LEFT_PERSON,)))
    return tmp_path / "in"


def positions_in(folder):
    return sum(has_position(x) or b"Harbour" in data for x, data in files_in(folder).items())


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("to", [name for name in FORMATS if name != "skyloupe"])
def test_an_export_drops_positions_and_says_so(run, located, tmp_path, to):
    code, printed, _ = run("convert", located, tmp_path / "out", "--to", to)
    assert (code, positions_in(tmp_path / "out")) == (0, 0)
    assert "The GPS positions of 4 pictures were dropped" in printed
    for name in NAMES:
        copy = next(x for x in (tmp_path / "out").rglob(name) if x.parent.name != "GT")
        assert np.array_equal(read_values(copy), read_values(located / name))


@pytest.mark.parametrize("more", [(), ("--tile", 160)])
def test_positions_are_kept_only_when_asked_for(run, located, tmp_path, more):
    run("convert", located, tmp_path / "out", "--to", "png", *more)
    _, printed, _ = run(
        "convert", located, tmp_path / "kept", "--to", "png", "--keep-location", *more
    )
    assert (positions_in(tmp_path / "out"), positions_in(tmp_path / "kept")) == (0, 4)
    assert "4 pictures keep their GPS position" in printed


def test_a_split_and_python_drop_positions_too(run, located, tmp_path):
    assert run("split", located, "--shares", "50/25/25", "-o", tmp_path / "out/split")[0] == 0
    skyloupe.export(located, tmp_path / "out/export")
    summary = skyloupe.convert(located, tmp_path / "out/convert", "coco")["summary"]
    assert (summary["location_stripped"], summary["positions_dropped"]) == (True, 4)
    assert len(list((tmp_path / "out").rglob("a.jpg"))) == 3
    assert positions_in(tmp_path / "out") == 0


def test_an_import_keeps_its_files_whole(located, tmp_path):
    skyloupe.convert(located, tmp_path / "own", "skyloupe")
    for name in NAMES:
        assert (tmp_path / "own/images" / name).read_bytes() == (located / name).read_bytes()


def test_an_audit_package_drops_positions_and_its_masks_still_fit(run, located, tmp_path):
    run("audit", "start", located, "--auditor", "lee")
    assert "positions of 4" in run("audit", "pack", located, "-o", tmp_path / "job.zip")[1]
    run("audit", "pack", located, "-o", tmp_path / "kept.zip", "--keep-location")
    away = unpack(tmp_path / "job.zip")
    assert (positions_in(away), positions_in(unpack(tmp_path / "kept.zip"))) == (0, 4)
    annotate(away, "lee", dict.fromkeys(NAMES, (LEFT_PERSON,)))
    run("audit", "hand-in", away, "-o", tmp_path / "back.zip")
    assert run("audit", "import", located, tmp_path / "back.zip")[::2] == (0, "")
    summary = json.loads(run("audit", "report", located, "--json")[1])["summary"]
    assert (summary["images"], summary["mean_iou"]) == (4, 1)


def test_a_real_photo_is_exported_without_its_position(real_data, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(real_data / "aerial/dji/DJI_0018.JPG", tmp_path / "in")
    annotate(tmp_path / "in", "kim", {"DJI_0018.JPG": [LEFT_PERSON]})
    assert skyloupe.export(tmp_path / "in", tmp_path / "out").located == ["DJI_0018.JPG"]
    data = (tmp_path / "out/Imgs/DJI_0018.jpg").read_bytes()
    assert not [tag for tag in (b"Exif\0", b"drone-dji") if tag in data]


@pytest.mark.parametrize("name", ["xt2_R.jpg", "mavic3t_R.JPG"])
def test_a_real_thermal_photo_keeps_its_temperatures(real_data, name):
    path = real_data / "thermal-stills" / name
    with Image.open(path) as old, Image.open(io.BytesIO(without_location(path))) as new:
        kept = radiometric_segments(new)
        assert kept == radiometric_segments(old)
        assert sum(np.count_nonzero(np.frombuffer(x, np.uint8)) for _, x in kept) > 640 * 512


def test_a_dji_thermal_photo_keeps_its_raw_values(tmp_path):
    exif, raw = Image.Exif(), bytes(range(256)) * 150  # two bytes for each of 160 x 120 pixels
    exif[ExifTags.Base.Make], exif[ExifTags.IFD.GPSInfo] = "DJI", {2: (46.0, 50.0, 33.0)}
    segment = b"\xff\xe3" + (len(raw) + 2).to_bytes(2) + raw
    noise_image(tmp_path / "a.jpg", exif=exif, extra=segment)
    (copy := tmp_path / "b.jpg").write_bytes(without_location(tmp_path / "a.jpg"))
    assert (segment in copy.read_bytes(), has_position(copy)) == (True, False)


@pytest.mark.parametrize("to", [name for name in FORMATS if name != "skyloupe"])
def test_a_note_stays_with_its_annotator(folder, tmp_path, to):
    document = open_document(annotate(folder, "kim", {"a.png": [LEFT_PERSON]}), "a.png")
    document.apply("note", replace(document.annotation, note="tired today"))
    assert skyloupe.convert(folder, tmp_path / "out", to)["summary"]["exported"] == 1
    assert b"tired" not in b"".join(files_in(tmp_path / "out").values())


@pytest.mark.parametrize("name", ["spring", "Check of Kimura"])
def test_a_package_names_neither_the_audited_person_nor_the_auditors_notes(folder, tmp_path, name):
    project = annotate(folder, "Aya Kimura", {"a.png": [LEFT_PERSON]})
    pack_images(project.store, start_audit(project, "lee", name=name), job := tmp_path / "job.zip")
    away = annotate(unpack(job), "lee", {"a.png": [LEFT_PERSON]})
    document = open_document(away, "a.png")
    document.apply("note", replace(document.annotation, note="tired today"))
    pack_masks(away.store, Project(away.store.media).blind_audit, back := tmp_path / "back.zip")
    for path in (job, back):
        text = repr(members_of(path)).lower()
        assert ("kimura" in text, "tired" in text) == (False, False)
    assert import_masks(project.store, back).imported == ["a.png"]


@pytest.mark.slow
def test_no_report_or_table_holds_an_absolute_path(run, team, tmp_path):
    maps = write_masks(tmp_path / "nets/one", a=LEFT_PERSON, stray=LEFT_PERSON)
    (maps / "b.png").write_text("not a picture")
    truth = write_masks(tmp_path / "GT", a=LEFT_PERSON, b=LEFT_PERSON, c=LEFT_PERSON)
    noise_image(team / "d.png", seed=9)
    start_audit(annotate(team, "kim", {"d.png": [LEFT_PERSON]}), "ann")
    (team / "skyloupe/annotations/lee/b.png.json").write_text("{")
    commands = [
        ("score", "masks", maps, truth),
        ("score", "masks", maps, team),
        ("agree", "kim", "lee", maps, "--project", team),
        ("audit", "report", team),
        ("stats", team),
        ("check", team, "--annotator", "kim", "--no-missed"),
        ("split", team, "--annotator", "kim"),
    ]
    for number, words in enumerate(commands):
        report, table = (tmp_path / f"{number}{suffix}" for suffix in (".html", ".csv"))
        run(*words, "--report", report, "--csv", table)
        text = report.read_text("utf-8") + table.read_text("utf-8-sig")
        assert tmp_path.name not in text, words
    assert "nets/one/b.png" in (tmp_path / "0.html").read_text("utf-8")


def test_inputs_that_lie_far_apart_are_not_named_through_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home := tmp_path / "home/akimura"))
    maps, truth = home / "maps", tmp_path / "disk/GT"
    text = f"{maps / 'a.png'}, {truth} and {home / 'other.txt'}"
    assert (
        ShortPaths([maps, truth]).shorten(text).replace("\\", "/") == "maps/a.png, GT and other.txt"
    )
