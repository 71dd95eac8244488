"""`--force` replaces earlier results, and never an input, a truth or a stranger's file."""

import os
import shutil
import subprocess
import sys

import pytest

import skyloupe
from skyloupe import SkyloupeError
from tests.foreign import FORMATS
from tests.segmenter_helpers import write_dataset
from tests.support import LEFT_PERSON, annotate, files_in, link, noise_image, write_masks


@pytest.fixture
def project(folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON], "b.png": []})
    return folder


@pytest.mark.parametrize("to", FORMATS)
def test_force_replaces_an_earlier_export_and_leaves_what_lies_beside_it(project, tmp_path, to):
    skyloupe.convert(project, out := tmp_path / "out", to)
    (out / "notes.txt").write_text("mine")
    annotate(project, "kim", {"c.png": [LEFT_PERSON]})
    skyloupe.convert(project, out, to, force=True)
    assert (skyloupe.stats(out)["summary"]["targets"], (out / "notes.txt").read_text()) == (
        2,
        "mine",
    )


@pytest.mark.parametrize("is_exported", [False, True])
def test_a_file_that_no_export_wrote_is_refused_by_name(project, tmp_path, is_exported):
    if is_exported:
        skyloupe.convert(project, tmp_path / "out", "coco")
    noise_image(tmp_path / "out/images/holiday/mine.jpg")
    before = files_in(tmp_path)
    with pytest.raises(SkyloupeError, match=r"mine\.jpg: in the way"):
        skyloupe.convert(project, tmp_path / "out", "coco", force=True)
    assert files_in(tmp_path) == before


def test_an_exported_file_that_was_edited_since_is_not_replaced(project, tmp_path):
    skyloupe.convert(project, out := tmp_path / "out", "labelme")
    (out / "images/a.json").write_text('{"shapes": ["corrected in labelme"]}')
    with pytest.raises(SkyloupeError, match=r"a\.json: changed since it was exported"):
        skyloupe.convert(project, out, "labelme", force=True)


def test_an_original_that_the_project_links_to_is_not_replaced(project, tmp_path):
    skyloupe.convert(project, out := tmp_path / "out", "coco")
    (project / "a.png").unlink()
    link(project / "a.png", out / "images/a.png")
    before = files_in(out)
    with pytest.raises(SkyloupeError, match="source's own files"):
        skyloupe.convert(project, out, "coco", force=True)
    assert files_in(out) == before


@pytest.mark.parametrize("command", ["predict", "segment"])
@pytest.mark.parametrize("output", ["set/Imgs", "linked", "set/GT", "linked truth", "old masks"])
def test_no_model_writes_over_images_or_their_truth(run, tmp_path, command, output):
    write_dataset(tmp_path / "set", "ab")
    link(tmp_path / "linked", tmp_path / "set/Imgs")
    link(tmp_path / "linked truth", tmp_path / "set/GT")
    shutil.copytree(tmp_path / "set/GT", tmp_path / "old masks")
    (table := tmp_path / "p.csv").write_text("image,x,y\nlinked/a.png,5,5")
    before, source = files_in(tmp_path), tmp_path / "linked" if command == "predict" else table
    code, _, warned = run(command, source, "-o", tmp_path / output, "--force")
    assert (code, "another folder" in warned, files_in(tmp_path)) == (1, True, before)


def test_a_table_or_a_package_never_replaces_another_kind_of_file(run, project, tmp_path):
    run("audit", "start", project, "--auditor", "lee")
    (boxes := tmp_path / "boxes.csv").write_text("image,x,y,w,h\na.png,10,10,10,20")
    maps = write_masks(tmp_path / "net", a=LEFT_PERSON)
    photos = shutil.make_archive(tmp_path / "photos", "zip", maps)
    before = files_in(tmp_path)
    for words in (
        ("score", "masks", maps, boxes, "--csv", link(tmp_path / "linked.csv", boxes)),
        ("score", "masks", maps, project, "--report", maps / "a.png"),
        ("stats", project, "--card", project / "a.png"),
        ("split", project, "--csv", project / "skyloupe/project.json"),
        ("convert", project, tmp_path / "out", "--to", "png", "--csv", project / "b.png"),
        ("audit", "pack", project, "-o", photos),
    ):
        code, _, warned = run(*words, "--force")
        assert (code, "never replaced" in warned) == (1, True), words
    (tmp_path / "linked.csv").unlink()
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("command", ["stats", "split", "score", "convert"])
@pytest.mark.slow
def test_files_are_written_even_if_nobody_reads_the_output(project, tmp_path, command):
    words = {
        "score": ("masks", write_masks(tmp_path / "net", a=LEFT_PERSON), project),
        "convert": (project, tmp_path / "out", "--to", "png"),
    }.get(command, (project,))
    reader, writer = os.pipe()
    os.close(reader)
    table = tmp_path / "out.csv"
    line = [sys.executable, "-u", "-m", "skyloupe", command, *words, "--csv", table]
    warned = subprocess.run(line, stdout=writer, stderr=subprocess.PIPE, check=False).stderr
    os.close(writer)
    assert ("a.png" in table.read_text("utf-8-sig"), b"Traceback" in warned) == (True, False)


def test_a_table_has_the_mark_by_which_excel_knows_utf_8(run, tmp_path):
    noise_image(tmp_path / "in/山坡.png")
    annotate(tmp_path / "in", "kim", {"山坡.png": [LEFT_PERSON]})
    maps, table = write_masks(tmp_path / "山坡", 山坡=LEFT_PERSON), tmp_path / "models.csv"
    run("score", "masks", maps, tmp_path / "in", "--csv", tmp_path / "rows.csv", "--table", table)
    for path in (tmp_path / "rows.csv", table):
        text = path.read_text("utf-8")
        assert (text[0], text.count("\ufeff"), "山坡" in text) == ("\ufeff", 1, True)
