"""`measure_track`, against the command."""

import json

import numpy as np
import pytest
import torch

from skyloupe import Estimate, SkyloupeError, measure_track, score_tracks
from skyloupe.metrics.tracks import KEYS, Protocol

TRUTH = [[] if 12 <= n < 16 else [100 + 2 * n, 80, 20, 10] for n in range(30)]
BOXES = [[] if n in (13, 14, 20) else [100 + 2.25 * n, 80, 20, 11] for n in range(30)]


def with_absent(rows, absent):
    return [row or absent for row in rows]


@pytest.mark.parametrize("protocol", Protocol)
@pytest.mark.parametrize(
    ("boxes", "options"),
    [
        (BOXES, {}),
        (with_absent(BOXES, [0] * 4), {}),
        (with_absent(BOXES, [0] * 4), {"zeros_absent": True}),
        (BOXES[:25], {"any_length": True}),
        ([x and [x[0], x[1], x[0] + x[2], x[1] + x[3]] for x in BOXES], {"corners": True}),
    ],
)
def test_the_figures_are_the_commands(tmp_path, protocol, boxes, options):
    for name, rows in (("results", boxes), ("truth", TRUTH)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.txt").write_text(json.dumps({"res": rows}))
    scored = score_tracks(tmp_path / "results", tmp_path / "truth", protocol=protocol, **options)
    found = measure_track(boxes, TRUTH, protocol=protocol, **options)
    assert found == {key: scored["items"][0][key] for key in KEYS}
    assert 30 < found["sa"] < 90


def test_every_form_of_boxes_and_absence_gives_the_same_figures():
    nans = np.array(with_absent(BOXES, [np.nan] * 4))
    labels = {"gt_rect": with_absent(TRUTH, [5] * 4), "exist": np.array([*map(bool, TRUTH)])}
    for boxes, truth in (
        (with_absent(BOXES, None), with_absent(TRUTH, (None,) * 4)),
        (nans, np.array(with_absent(TRUTH, [0] * 4))),
        (torch.tensor(nans, requires_grad=True)[:, None], labels),
        ([np.array(row) for row in BOXES], with_absent(TRUTH, [-1] * 4)),
        ((Estimate(tuple(row) or None) for row in BOXES), with_absent(TRUTH, [0])),
    ):
        assert measure_track(boxes, truth) == measure_track(BOXES, TRUTH)


def test_the_curves_give_the_figures():
    found = measure_track(BOXES, TRUTH, curves=True)
    assert found["curves"]["success"].mean() == found["auc"]


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        (BOXES[1:], "29 boxes, but the truth has 30"),
        ([x and [x[0], x[1], x[0] + x[2], x[1] + x[3]] for x in BOXES], "corners=True"),
        ([[1, np.nan, 3, 4], *BOXES[1:]], "frame 1: NaN"),
        (np.ones((30, 5)), "not a box of four numbers"),
        ((1, 2, 3, 4), "a row of x, y"),
        ([], "a row of x, y"),
        (None, "a row of x, y"),
        ("a.txt", "score_tracks"),
    ],
)
def test_what_is_ambiguous_is_refused(boxes, cause):
    with pytest.raises(SkyloupeError, match=cause):
        measure_track(boxes, TRUTH)
