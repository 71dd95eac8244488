import csv
import json

import cv2
import numpy as np
import pytest
from PIL import Image

import skyloupe
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.formats import mask_png
from tests.support import FRAME, annotate, block, command_in, files_in, noise_image, write_masks

TINY, SMALL, LARGE = block(10, 10, 3, 6), block(50, 50, 6, 12), block(100, 20, 30, 30)


@pytest.fixture
def truth(tmp_path):
    return write_masks(tmp_path / "GT", tiny=TINY, small=SMALL, two=LARGE | SMALL, empty=Mask())


@pytest.fixture
def model(tmp_path):
    """Puts a blob of the right size in the wrong place, misses one of two, and adds a target."""
    maps = {"tiny": block(90, 90, 3, 6), "small": block(51, 50, 6, 12), "two": LARGE, "empty": TINY}
    return write_masks(tmp_path / "net", **maps)


def by_image(result):
    return {item["image"].removesuffix(".png"): item for item in result["items"]}


@pytest.mark.parametrize("name", ["Amulet", "DSS", "PiCANet"])
@pytest.mark.slow
def test_published_maps_get_their_published_scores(run, real_data, expected, name):
    root, wanted = real_data / "saliency-maps", expected["saliency-maps"][name]
    code, report, _ = run("score", "masks", root / name, root / "GT", "--json")
    summary = json.loads(report)["summary"]
    assert (code, summary["images"]) == (0, 60)
    assert {key: summary[key] for key in wanted} == pytest.approx(wanted, abs=1e-5)


def test_empty_truths_are_counted_apart(model, truth):
    result = skyloupe.score_masks(model, truth)
    summary = result["summary"]
    assert summary["iou"] == pytest.approx((0 + 60 / 84 + 900 / 972) / 3)
    counts = "images", "found", "missed", "false_alarms", "empty_truths", "false_alarms_on_empty"
    assert [summary[key] for key in counts] == [3, 2, 2, 2, 1, 1]
    assert summary["false_alarms_per_image"] == 2 / 4
    assert by_image(result)["empty"]["size"] == "empty"


def test_a_good_score_on_a_miss_is_flagged_and_a_blank_map_is_scored_too(model, truth):
    result = skyloupe.score_masks(model, truth)
    flags = {name: item["flag"] for name, item in by_image(result).items()}
    assert flags == {"tiny": "MAE and E", "small": None, "two": None, "empty": None}
    blank = result["summary"]["blank"]
    assert (blank["mae"], blank["found"]) == (pytest.approx((18 + 72 + 972) / 3 / FRAME.area), 0)


def test_figures_are_broken_down_by_size_and_attribute(folder, tmp_path):
    annotate(folder, "kim", {"a.png": [TINY], "b.png": [SMALL]}, scene="forest")
    annotate(folder, "kim", {"c.png": [LARGE]})
    maps = write_masks(tmp_path / "net", a=Mask(), b=SMALL, c=LARGE)
    by = skyloupe.score_masks(maps, folder)["summary"]["by"]
    ious = {name: {value: x["iou"] for value, x in groups.items()} for name, groups in by.items()}
    assert ious == {
        "size": {"tiny": 0, "small": 1, "larger": 1},
        "scene": {"forest": 0.5, "(not set)": 1},
    }


def test_a_projects_instance_is_one_person_however_many_pieces_it_has(folder, tmp_path):
    hidden = block(10, 10, 6, 12) | block(10, 24, 2, 2)
    annotate(folder, "kim", {"a.png": [hidden]}, project=tmp_path / "work")
    annotate(folder, "kim", {"b.png": [SMALL]}, project=tmp_path / "work", finish=False)
    maps = write_masks(tmp_path / "net", a=block(10, 10, 6, 12), b=SMALL)
    summary = skyloupe.score_masks(maps, "Kim", project=tmp_path / "work")["summary"]
    assert [summary[key] for key in ("people", "found", "unfinished", "failed")] == [1, 1, 2, 0]


def test_iou_uses_the_unstretched_map_and_undefined_is_null(run, truth, tmp_path):
    for stem, level in (("tiny", 127), ("small", 128), ("two", 0), ("empty", 0)):
        values = skyloupe.read_mask(truth / f"{stem}.png").within(FRAME) * np.float32(level / 255)
        (tmp_path / "net").mkdir(exist_ok=True)
        Image.fromarray(values).save(tmp_path / f"net/{stem}.tif")
    report = run("score", "masks", tmp_path / "net", truth, "--json")[1]
    items = by_image(json.loads(report, parse_constant=pytest.fail))
    assert [items[stem]["iou"] for stem in ("tiny", "small", "empty")] == [0, 1, None]
    assert items["tiny"]["f_max"] == 1


def _palette(dense):
    image = Image.fromarray(dense.astype(np.uint8), "P")
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


@pytest.mark.parametrize("side", ["prediction", "truth"])
@pytest.mark.parametrize(
    "store",
    [
        lambda dense: Image.fromarray(dense.astype(np.uint8)),
        lambda dense: Image.fromarray(dense),
        lambda dense: Image.fromarray(dense * np.uint8(255)).convert("RGB"),
        lambda dense: Image.fromarray(dense * np.uint8(255)).convert("RGBA"),
        lambda dense: Image.fromarray(dense[..., None] * np.array([128, 0, 0], np.uint8)),
        lambda dense: Image.fromarray(dense * np.uint16(65535)),
        lambda dense: Image.fromarray(dense.astype(np.uint16)),
        lambda dense: Image.fromarray(
            np.maximum(dense * np.uint8(200), np.roll(dense, 1) * np.uint8(90))
        ),
        _palette,
    ],
    ids=["0/1", "1-bit", "RGB", "RGBA", "red", "16-bit", "16-bit 0/1", "soft", "palette"],
)
def test_a_mask_reads_the_same_however_it_is_stored(tmp_path, store, side):
    clean = write_masks(tmp_path / "clean", a=SMALL)
    (odd := tmp_path / "odd").mkdir()
    store(SMALL.within(FRAME)).save(odd / "A.PNG")
    summary = skyloupe.score_masks(*((odd, clean) if side == "prediction" else (clean, odd)))[
        "summary"
    ]
    assert (summary["iou"], summary["found"], summary["false_alarms"]) == (1, 1, 0)


def test_among_soft_maps_one_that_peaks_at_1_is_faint_not_a_mask(run, tmp_path):
    truth = write_masks(tmp_path / "GT", a=SMALL, b=SMALL, c=SMALL)
    soft = cv2.blur(SMALL.within(FRAME) * np.uint8(255), (3, 3))
    for stem, values in (("a", soft), ("b", soft), ("c", LARGE.within(FRAME).astype(np.uint8))):
        mask_png.write_map(tmp_path / f"net/{stem}.png", values)
    _, report, warnings = run("score", "masks", tmp_path / "net", truth, "--json")
    assert json.loads(report)["summary"]["false_alarms"] == 0
    assert "c.png: Read as a very faint map" in warnings


def test_bad_files_are_named_and_the_rest_is_scored(run, model, truth):
    write_masks(truth, lonely=SMALL, twice=SMALL, broken=SMALL, photo=SMALL, logits=SMALL)
    write_masks(model, stray=SMALL, twice=SMALL)
    write_masks(model, Box.of_size(80, 60), tiny=TINY)
    noise_image(model / "twice.jpg")
    noise_image(model / "photo.png")
    Image.fromarray(np.full((120, 160), -3, np.float32)).save(model / "logits.tif")
    (model / "broken.png").write_bytes((truth / "two.png").read_bytes()[:60])
    code, report, errors = run("score", "masks", model, truth, "--json")
    summary = json.loads(report)["summary"]
    assert (code, summary["images"], summary["failed"]) == (1, 2, 7)
    for cause in (
        "lonely.png has no partner",
        "stray.png has no partner",
        "twice.jpg and twice.png have one stem",
        "broken.png: cannot be read",
        "photo.png: in colour",
        "logits.tif: its values run from -3",
        "tiny.png: 80 × 60, but the truth is 160 × 120. Use --resize",
    ):
        assert cause in errors


def test_predictions_are_resized_only_when_asked_and_it_is_said(run, tmp_path):
    truth = write_masks(tmp_path / "GT", a=LARGE)
    half = write_masks(tmp_path / "net", Box.of_size(80, 60), a=block(50, 10, 15, 15))
    code, report, warnings = run("score", "masks", half, truth, "--resize", "--json")
    assert (code, json.loads(report)["summary"]["iou"], "Resized" in warnings) == (0, 1, True)


@pytest.mark.parametrize("prefix", ["", "run/test/"])
def test_subfolders_keep_reused_names_apart(tmp_path, prefix):
    truth = write_masks(tmp_path / "GT", **{"1/a": SMALL, "2/a": LARGE, "2/b": TINY})
    maps = {f"{prefix}1/a": SMALL, f"{prefix}2/a": LARGE, f"{prefix}3/b": TINY}
    result = skyloupe.score_masks(write_masks(tmp_path / "net", **maps), truth)
    assert [result["summary"][key] for key in ("images", "iou", "failed")] == [2, 1, 2]
    assert list(result["summary"]["by"]["folder"]) == ["1", "2"]


def test_folders_with_no_names_in_common_are_refused(run, truth, tmp_path):
    code, report, errors = run("score", "masks", write_masks(tmp_path / "net", other=TINY), truth)
    assert (code, report, "compare other.png with empty.png" in errors) == (1, "", True)


def test_false_alarms_per_image_count_every_scored_image(tmp_path):
    truth = write_masks(tmp_path / "GT", a=SMALL, b=Mask())
    model = write_masks(tmp_path / "net", a=SMALL, b=TINY | LARGE)
    summary = skyloupe.score_masks(model, truth)["summary"]
    assert (summary["false_alarms_per_image"], summary["iou"]) == (1, 1)
    assert summary["by"]["size"]["empty"]["false_alarms_per_image"] == 2
    (model / "a.png").unlink(), (truth / "a.png").unlink()
    assert skyloupe.score_masks(model, truth)["summary"]["false_alarms_per_image"] == 2


def test_a_table_of_boxes_gives_the_counts_alone(model, tmp_path):
    rows = (
        "tiny.jpg;10;10;3;6",
        "small.jpg;50;50;6;12",
        "two.jpg;100;20;30;30",
        "two.jpg;50;50;6;12",
    )
    (table := tmp_path / "boxes.csv").write_text("\n".join(["Boxes", "Image;X;Y;W;H", *rows]))
    summary = skyloupe.score_masks(model, table)["summary"]
    keys = "found", "missed", "false_alarms", "false_alarms_on_empty", "iou", "s", "failed"
    assert [summary[key] for key in keys] == [2, 2, 2, 1, None, None, 0]


def test_models_with_one_folder_name_are_told_apart(truth, tmp_path):
    folders = [write_masks(tmp_path / x / "test", tiny=y) for x, y in (("a", TINY), ("b", SMALL))]
    models = skyloupe.score_masks(folders, truth)["summary"]["models"]
    assert {name: figures["iou"] for name, figures in models.items()} == {"a": 1, "b": 0}


def test_names_stay_text_in_every_output(run, model, truth, tmp_path):
    name = "=a_b&[red]$x$ 100%"
    odd = model.rename(tmp_path / name)
    outputs = [tmp_path / file for file in ("images.csv", "r.html", "t.tex", "t.md")]
    words = "score", "masks", odd, truth, truth
    shown = run(*words, "--csv", outputs[0], "--report", outputs[1], "--table", outputs[2])[1]
    run(*words, "--table", outputs[3])
    rows, html, latex, markdown = (path.read_text(encoding="utf-8") for path in outputs)
    assert name in shown
    assert next(csv.DictReader(rows.splitlines()))["model"] == f"'{name}"
    assert ("=a_b&amp;[red]" in html, name in html) == (True, False)
    assert r"=a\_b\&{[}red]\$x\$ 100\% & " in latex
    assert r"GT & \textbf{1.000}" in latex
    assert r"| =a\_b\&\[red\]\$x\$ 100% | " in markdown


def test_a_report_is_self_contained_and_its_command_makes_it_again(
    run, model, truth, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    run("score", "masks", model, truth, "--tolerance", 3, "--report", "first.html")
    html = (tmp_path / "first.html").read_text(encoding="utf-8")
    assert (html.count('src="data:image/svg'), html.count('src="data:image/png')) == (4, 4)
    assert html.count("src=") == 8
    run(*command_in(html))
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == html


def test_no_output_is_replaced_without_force(run, model, truth, tmp_path):
    (kept := tmp_path / "scores.csv").write_text("mine")
    code, _, errors = run("score", "masks", model, truth, "--csv", kept)
    assert (code, "--force" in errors, kept.read_text()) == (1, True, "mine")
    assert run("score", "masks", model, truth, "--csv", kept, "--force")[0] == 0
    assert len(kept.read_text().splitlines()) == 5


def test_noise_given_as_a_truth_is_refused(tmp_path):
    dots = np.zeros((200, 200), bool)
    dots[::2, ::2] = True
    folder = write_masks(tmp_path / "dots", Box.of_size(200, 200), a=Mask(dots))
    assert "10,000 separate pieces" in skyloupe.score_masks(folder, folder)["items"][0]["problem"]


def test_not_even_force_replaces_an_input(run, model, truth, tmp_path):
    (boxes := tmp_path / "boxes.csv").write_text("image,x,y,w,h\ntiny.png,1,1,5,5")
    before = files_in(tmp_path)
    for output in (boxes, model / "tiny.png"):
        code, _, errors = run("score", "masks", model, boxes, "--csv", output, "--force")
        assert (code, "never replaced" in errors, files_in(tmp_path)) == (1, True, before)


def test_a_model_that_skipped_images_is_not_marked_best_and_spoils_no_other(
    run, model, truth, tmp_path
):
    easy, wrong = write_masks(tmp_path / "easy", tiny=TINY), write_masks(tmp_path / "x", y=TINY)
    words = "score", "masks", model, easy, wrong, truth, "--table", tmp_path / "t.md", "--json"
    summary = json.loads(run(*words)[1])["summary"]
    assert [figures["images"] for figures in summary["models"].values()] == [3, 1, 0]
    assert "not all scored on the same images" in summary["notices"][0]
    assert "**" not in (tmp_path / "t.md").read_text(encoding="utf-8")


def test_predictions_inside_the_truths_folder_are_not_truth(truth):
    inner = write_masks(truth / "net", tiny=TINY, small=SMALL, two=LARGE | SMALL, empty=Mask())
    summary = skyloupe.score_masks(inner, truth)["summary"]
    assert (summary["iou"], summary["failed"]) == (1, 0)


@pytest.mark.parametrize(
    ("levels", "remark"),
    [
        ((0, 1, 255), "small numbers and 255"),
        ((255, 0, 255), "inverted"),
    ],
)
def test_a_truth_that_may_be_misread_is_pointed_out(run, tmp_path, levels, remark):
    regions = SMALL.within(FRAME) + 2 * LARGE.within(FRAME)
    (truth := tmp_path / "GT").mkdir()
    Image.fromarray(np.array(levels, np.uint8)[regions]).save(truth / "a.png")
    assert remark in run("score", "masks", write_masks(tmp_path / "net", a=SMALL), truth)[2]


def test_a_soft_map_in_one_colour_keeps_its_levels(tmp_path):
    red = np.zeros((120, 160, 3), np.uint8)
    red[..., 0] = np.maximum(np.arange(160) // 2, SMALL.within(FRAME) * 200)
    (maps := tmp_path / "net").mkdir()
    Image.fromarray(red).save(maps / "a.png")
    assert skyloupe.score_masks(maps, write_masks(tmp_path / "GT", a=SMALL))["summary"]["iou"] == 1
