import json

import numpy as np
import pytest
from PIL import ExifTags, Image

import skyloupe
from skyloupe.core.box import Box
from skyloupe.core.colours import model_colour
from skyloupe.features.comparison.opening import open_scored_layers
from skyloupe.features.mask_eval import plots
from skyloupe.features.mask_eval.columns import MEASURES
from skyloupe.features.mask_eval.figure import ImagePick, mask_figure
from skyloupe.features.mask_eval.images import ScoringOptions
from skyloupe.features.mask_eval.results import score_layers
from skyloupe.media.location import has_position
from tests.support import LEFT_PERSON, RIGHT_PERSON, block, noise_image, write_masks

TRUTHS = {
    "a": RIGHT_PERSON,
    "b": block(40, 40, 8, 12),
    "c": LEFT_PERSON | block(140, 100, 4, 6),
    "d": block(20, 20, 80, 80),
}
HALF = {"a": block(100, 60, 6, 6), "b": block(40, 40, 8, 6)}  # of the two small targets
SOURCES = "poor", "good", "Test"


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    """Two datasets. `poor` has only the first, and is right only on its large targets."""
    monkeypatch.chdir(tmp_path)
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = "Harbour"
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (46.0, 50.0, 33.0), 3: "W", 4: (91.0, 59.0, 40.0)}
    for dataset in ("CAMO", "NC4K"):
        write_masks(tmp_path / f"Test/{dataset}/GT", **TRUTHS)
        write_masks(tmp_path / f"good/{dataset}", **TRUTHS)
        for name in TRUTHS:
            noise_image(tmp_path / f"Test/{dataset}/Imgs/{name}.jpg", exif=exif.tobytes())
    write_masks(tmp_path / "poor/CAMO", **TRUTHS | HALF)


def scored():
    *models, truth = open_scored_layers(SOURCES, None)
    return score_layers(models, truth, ScoringOptions())


def test_each_dataset_gets_its_own_plots(run, tmp_path):
    options = "--plots", "out/p.svg", "--name", "good=100% $ours$", "--columns", "s,found"
    assert run("score", "masks", *SOURCES, *options)[0] == 0
    files = {path.stem: path.read_text() for path in (tmp_path / "out").iterdir()}
    kinds = "pr", "f", "e", "size-iou", "size-s"
    assert set(files) == {f"p-{kind}-{name}" for kind in kinds for name in ("CAMO", "NC4K")}
    both, one = files["p-size-iou-CAMO"], files["p-size-iou-NC4K"]
    assert both.index("[1.000] 100% $ours$") < both.index("[0.750] poor")
    assert ("poor" in one, model_colour(0) in one, model_colour(1) in one) == (False, False, True)
    code, _, said = run("score", "masks", *SOURCES, *options, "--split", "refused later")
    assert (code, "p-pr-CAMO.svg: already exists" in said) == (1, True)


def test_a_lower_error_ranks_first():
    mae = next(column for column in MEASURES if column.key == "mae")
    chart = next(x for x in plots.charts(scored(), [mae]) if x.name == "size-mae-CAMO")
    assert [series.name for _, series in chart.legend] == ["good", "poor"]


def test_the_summary_has_the_curves_that_give_the_scores(run, tmp_path):
    summary = json.loads(run("score", "masks", *SOURCES, "--json")[1])["summary"]
    poor = summary["datasets"]["CAMO"]["models"]["poor"]
    curves = poor["curves"]
    assert (max(curves["f"]), np.mean(curves["e"])) == pytest.approx(
        (poor["f_max"], poor["e_mean"])
    )
    assert [curves[key][255] for key in ("thresholds", "precision", "recall")] == [1, 1, 0.75]
    assert (curves["size"]["images"], curves["size"]["iou"]) == ([2, 2], [0.5, 1])
    assert curves["size"]["target_share"][0] == pytest.approx((72 + 96) / 2 / (160 * 120))
    assert summary["models"]["poor"]["curves"] is None  # as its figures are, for lack of NC4K
    result = skyloupe.score_masks("poor/CAMO", "Test/CAMO", plots="p.pdf")
    assert (result["summary"]["curves"], (tmp_path / "p-pr.pdf").is_file()) == (curves, True)


def test_a_row_has_the_image_the_truth_and_each_map_with_one_inset():
    result = scored()
    names = [image.row.name for image in result.images]
    picks = [ImagePick(names[n]) for n in (0, 3, 6)] + [ImagePick(names[2], (130, 90))]
    small, large, lacking, chosen = (x.cells for x in mask_figure(result, picks).strips)
    assert [(x.heading.name, x.heading.colour) for x in small[1:]] == [
        ("Truth", ""),
        ("poor", model_colour(0)),
        ("good", model_colour(1)),
    ]
    assert small[0].close_up.shape == (24, 24, 3)
    assert [np.count_nonzero(x.close_up) for x in small[1:]] == [72, 36, 72]
    assert [cell.inset for cell in large] == [None] * 4
    assert [cell.pixels is None for cell in lacking] == [False, False, True, False]
    assert lacking[0].inset.source.covers(LEFT_PERSON.box)
    assert chosen[0].inset.source.covers(Box(140, 100, 144, 106))


@pytest.mark.parametrize("name", ["f.pdf", "f.svg", "f.png"])
def test_the_command_and_the_call_write_one_figure_with_nothing_private(run, tmp_path, name):
    images = ["CAMO/a", "NC4K/c.jpg@140,100"]
    options = (word for image in images for word in ("--image", image))
    assert run("figure", "masks", *SOURCES, *options, "-o", name)[0] == 0
    data = (tmp_path / name).read_bytes()
    assert skyloupe.figure_masks(SOURCES[:2], "Test", name, images, force=True) == []
    assert (tmp_path / name).read_bytes() == data
    assert has_position(tmp_path / "Test/CAMO/Imgs/a.jpg")
    assert not any(x in data for x in (b"Harbour", b"Exif", b"eXIf", bytes(tmp_path)))


def test_masks_with_no_images_give_a_figure_without_that_column(tmp_path):
    write_masks(tmp_path / "alone/GT", **TRUTHS)
    (note,) = skyloupe.figure_masks("good/CAMO", "alone/GT", "f.svg", "a")
    text = (tmp_path / "f.svg").read_text()
    assert ("only masks" in note, ">Image<" in text, ">Truth<" in text) == (True, False, True)


@pytest.mark.parametrize(
    ("image", "output", "message"),
    [
        ("a", "f.pdf", "a: fits both"),
        ("z", "f.pdf", "z: no image has this name"),
        ("CAMO/b", "f.pdf", "Use --resize"),
        ("CAMO/a", "f.jpg", "must end in .pdf, .svg or .png"),
        ("CAMO/a", "Test/CAMO/GT/a.png", "never replaced"),
    ],
)
def test_bad_picks_and_outputs_are_refused(run, tmp_path, image, output, message):
    write_masks(tmp_path / "poor/CAMO", Box.of_size(80, 60), b=LEFT_PERSON)
    code, _, said = run("figure", "masks", *SOURCES, "--image", image, "-o", output, "--force")
    assert (code, message in said, list(tmp_path.glob("f.*"))) == (1, True, [])
