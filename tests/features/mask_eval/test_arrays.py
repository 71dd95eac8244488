"""`measure_mask`, against the command and PySODMetrics."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from skyloupe import Mask, SkyloupeError, measure_mask, score_masks

TRUTH = np.zeros((40, 60), np.uint8)
TRUTH[10:20, 10:16] = TRUTH[25:32, 40:50] = 255
MAP = cv2.GaussianBlur(np.roll(TRUTH, 2, axis=1), (7, 7), 2)


def scored_as_files(folder, prediction, truth, **options):
    for name, values in (("maps", prediction), ("GT", truth)):
        (folder / name).mkdir()
        Image.fromarray(values).save(folder / name / "a.png")
    return score_masks(folder / "maps", folder / "GT", **options)["items"][0]


def relabelled(first, second):
    return np.where(np.arange(60) < 13, first, second).astype(np.uint8) * (TRUTH > 0)


@pytest.mark.parametrize(
    "truth",
    [TRUTH, TRUTH // 255, 0 * TRUTH, cv2.blur(TRUTH, (3, 3))]
    + [relabelled(*labels) for labels in ((1, 2), (1, 255), (100, 200))],
    ids=["plain", "ones", "empty", "soft", "ids", "ignored", "classes"],
)
def test_the_figures_are_the_commands(tmp_path, truth):
    found, item = measure_mask(MAP, truth), scored_as_files(tmp_path, MAP, truth)
    assert found == {key: item[key] for key in found}
    assert {"s", "e_mean", "f_weighted", "mae", "iou", "found", "size"} < found.keys()
    assert measure_mask(MAP, truth.astype(np.int64)) == found


@given(st.integers(0, 999), st.integers(5, 30), st.integers(5, 30), st.floats(0, 1))
@settings(max_examples=25)
def test_every_form_of_an_array_gives_the_same_figures(seed, height, width, share):
    random = np.random.default_rng(seed)
    levels = random.integers(0, 256, (height, width), np.uint8)
    truth = random.random((height, width)) < share
    wanted, fractions = measure_mask(levels, truth * np.uint8(255)), levels / 255
    assert wanted["mae"] == pytest.approx(
        np.abs((fractions - fractions.min()) / np.ptp(fractions) - truth).mean()
    )
    for prediction, true in (
        (fractions, truth),
        (fractions[..., None].astype(np.float16), truth[None].astype(int)),
        (levels.tolist(), truth.tolist()),
        (levels.astype(float), np.dstack([truth * 255.0] * 3)),
        (torch.tensor(fractions[None, None], requires_grad=True), torch.tensor(truth).bfloat16()),
        (Image.fromarray(levels), Mask(truth)),
    ):
        assert measure_mask(prediction, true) == wanted


def test_a_binary_prediction_is_a_mask_in_any_type():
    for prediction in (TRUTH, TRUTH > 0, TRUTH // 255, (TRUTH > 0).astype(int), Mask(TRUTH > 0)):
        assert measure_mask(prediction, TRUTH)["iou"] == 1


def test_another_size_is_scaled_only_when_asked(tmp_path):
    small = MAP[::2, ::2].copy()
    with pytest.raises(SkyloupeError, match=r"\(20, 30\), but the truth has \(40, 60\)"):
        measure_mask(small, TRUTH)
    found = measure_mask(small / 255, TRUTH, resize=True)
    assert found.items() <= scored_as_files(tmp_path, small, TRUTH, resize=True).items()


@pytest.mark.parametrize(
    ("prediction", "truth", "cause"),
    [
        (MAP / 20 - 5, TRUTH, "sigmoid"),
        (MAP / 50, TRUTH, "sigmoid"),
        (relabelled(1, 2).astype(int), TRUTH, "class numbers"),
        (np.where(TRUTH, np.nan, 0), TRUTH, "NaN"),
        (np.stack([MAP, 255 - MAP]), TRUTH, "choose one"),
        (np.stack([MAP, MAP, 255 - MAP]), TRUTH, "channels that differ"),
        (np.stack([MAP[None]] * 4), TRUTH, "batch"),
        ([[1, 2], [3]], TRUTH, "rows differ"),
        (None, TRUTH, "array of numbers"),
        ("a.png", TRUTH, "score_masks"),
        (MAP, np.zeros((0, 3)), "empty"),
        (MAP, TRUTH / 127.5 - 1, "truth's values run from -1 to 1"),
        (Mask(TRUTH > 0), TRUTH[:20], "beyond"),
    ],
)
def test_what_is_ambiguous_is_refused(prediction, truth, cause):
    with pytest.raises(SkyloupeError, match=cause):
        measure_mask(prediction, truth)


def test_published_maps_get_the_figures_of_pysodmetrics(real_data, expected):
    root, wanted = real_data / "saliency-maps", expected["saliency-maps"]["DSS"]
    scores = [
        measure_mask(
            cv2.imread(str(next((root / "DSS").glob(f"{truth.stem}.*"))), 0) / 255,
            cv2.imread(str(truth), 0),
            curves=True,
        )
        for truth in (root / "GT").iterdir()
    ]
    found = {key: np.mean([each[key] for each in scores]) for key in wanted}
    for name in "ef":
        found[f"{name}_max"] = np.mean([each["curves"][name] for each in scores], axis=0).max()
    assert found == pytest.approx(wanted, abs=1e-6)
