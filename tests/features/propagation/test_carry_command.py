"""`skyloupe carry` and `skyloupe.carry`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import skyloupe
from skyloupe import Box, Mask, iou, read_mask
from skyloupe.features.propagation.stretches import cuts_between, people_in
from skyloupe.formats import mask_png
from tests.flyovers import FRAME, MIDDLE, Person, camera, shot, write_flight
from tests.support import annotate, block, files_in

X, Y = MIDDLE
slow = pytest.mark.slow


def walk(length, seed=0):
    """A camouflaged person, whom correlation finds quickly."""
    return [shot(camera(20 * n), Person(X + 4 * n, Y, pattern=5), seed=seed) for n in range(length)]


@pytest.fixture
def carry(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def carry(*flags, output="out"):
        code, printed, warned = run("carry", "Imgs", "masks", "-o", output, "--json", *flags)
        items = json.loads(printed)["items"] if printed else []
        return code, {item["image"]: item for item in items}, warned

    return carry


def outcomes(items):
    return {name: item["outcome"] for name, item in items.items()}


@slow
def test_each_flight_is_carried_both_ways_into_its_subfolder(carry, tmp_path):
    two = [
        shot(camera(20 * n), Person(X + 4 * n, Y), Person(X - 90, Y + 60, (40, 60, 220)))
        for n in range(3)
    ]
    truths = write_flight(tmp_path, "a/ridge_{}", two, given=[1])
    truths |= write_flight(tmp_path, "b/ridge_{}", walk(2, seed=1))
    write_flight(tmp_path, "b/lake_{}", walk(2), given=[])
    before = files_in(tmp_path)
    code, items, warned = carry("--csv", "rows.csv", "--report", "report.html")
    assert code == 0
    assert outcomes(items) == dict.fromkeys(
        ["a/ridge_0.png", "a/ridge_2.png", "b/ridge_1.png"], "carried"
    )
    assert [item["people_carried"] for item in items.values()] == [2, 2, 1]
    assert "b/lake: no frame has a mask" in warned
    assert len(files_in(tmp_path / "out")) == 3
    for name in items:
        assert iou(read_mask(tmp_path / "out" / name), truths[name]) > 0.8
        assert set(np.unique(Image.open(tmp_path / "out" / name))) == {0, 255}
    assert before.items() <= files_in(tmp_path).items()
    assert f"b/ridge_1.png,{Path('out/b/ridge_1.png')}" in (tmp_path / "rows.csv").read_text()
    assert str(tmp_path) not in (tmp_path / "report.html").read_text()


@slow
def test_gone_and_lost_frames_are_blank_and_doubts_are_shown(carry, tmp_path):
    person = Person(X, Y)
    shots = [shot(camera(x), *[person] * (x != 150)) for x in (0, 150, 330, 140)]
    write_flight(tmp_path, "f_{}", shots)
    _, items, _ = carry("--report", "report.html")
    assert list(outcomes(items).values()) == ["lost", "gone", "carried"]
    assert [bool(read_mask(tmp_path / "out" / name)) for name in items] == [False, False, True]
    assert f"f_3.png: {items['f_3.png']['doubt']}" in (tmp_path / "report.html").read_text()


@slow
def test_a_resumed_run_writes_what_an_unbroken_one_does(carry, tmp_path):
    shots = [shot(camera(20 * n), Person(X + 6 * n, Y, bend=15 * n)) for n in range(5)]
    write_flight(tmp_path, "f_{}", shots)
    carry()
    whole = files_in(tmp_path / "out")
    for name in ("f_3.png", "f_4.png"):
        (tmp_path / "out" / name).unlink()
    assert [item["kept"] for item in carry()[1].values()] == [True, True, False, False]
    assert files_in(tmp_path / "out") == whole


@slow
def test_results_of_other_masks_are_replaced_only_by_force(carry, tmp_path):
    truths = write_flight(tmp_path, "f_{}", walk(3))
    carry()
    mask_png.write(tmp_path / "masks/f_2.png", truths["f_2.png"], FRAME)
    code, _, warned = carry()
    assert (code, "--force" in warned) == (1, True)
    assert carry("--force")[0] == 0
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["f_1.png"]


@slow
def test_bad_frames_and_masks_are_named_and_the_rest_is_carried(carry, tmp_path):
    write_flight(tmp_path, "f_{}", walk(5))
    (tmp_path / "Imgs/f_1.png").write_bytes(b"no picture")
    Image.new("RGB", (99, 99)).save(tmp_path / "Imgs/f_2.png")
    mask_png.write(tmp_path / "masks/f_4.png", block(1, 1, 5, 5), Box.of_size(50, 40))
    code, items, warned = carry()
    assert code == 1
    assert outcomes(items) == {"f_1.png": "failed", "f_2.png": "failed", "f_3.png": "carried"}
    assert "f_1.png" in warned
    assert "f_2.png: its size differs" in warned
    assert "f_4.png: it is 50 × 40, but its frame is 480 × 320" in warned


@slow
def test_a_cameras_photos_are_carried_while_they_overlap_or_if_they_are_a_flight(carry, tmp_path):
    write_flight(tmp_path, "DJI_000{}", [*walk(2), shot(camera(), seed=2)])
    _, items, warned = carry()
    assert list(items) == ["DJI_0001.png"]
    assert "DJI_0002.png does not overlap" in warned
    annotate(tmp_path / "Imgs", "kim", {f"DJI_000{n}.png": [] for n in range(3)}, flight="one")
    assert outcomes(carry()[1]) == {"DJI_0001.png": "carried", "DJI_0002.png": "lost"}


@slow
def test_workers_and_the_python_call_write_the_same_files(carry, tmp_path):
    write_flight(tmp_path, "f_{}", walk(3), given=[1])
    assert carry("--workers", 2)[0] == 0
    assert skyloupe.carry("Imgs", "masks", "called")["summary"]["carried"] == 2
    first, second = (sorted(files_in(tmp_path / x).values()) for x in ("out", "called"))
    assert first == second


@pytest.mark.parametrize("output", ["masks", "Imgs", "GT", "drawn"])
def test_no_drawn_mask_or_frame_is_replaced(carry, tmp_path, output):
    write_flight(tmp_path, "f_{}", walk(2))
    for folder in ("GT", "drawn"):
        mask_png.write(tmp_path / folder / "f_1.png", Mask(), FRAME)
    before = files_in(tmp_path)
    code, _, warned = carry("--force", output=output)
    assert (code, "hoose another folder" in warned) == (1, True)
    assert files_in(tmp_path) == before


def test_masks_that_fit_no_frame_are_refused(carry, tmp_path):
    write_flight(tmp_path, "f_{}", walk(2))
    shutil.move(tmp_path / "masks/f_0.png", tmp_path / "masks/other.png")
    assert "no mask is named like a frame (compare other.png with f_0.png)" in carry()[2]


def test_fragments_and_specks_are_no_people_but_a_small_person_far_away_is():
    body, hand, speck = block(100, 100, 30, 60), block(145, 120, 5, 5), block(300, 9, 2, 2)
    small, beside = block(400, 200, 4, 6), block(60, 100, 20, 50)
    assert people_in(body | hand | speck | small | beside) == [body | hand, beside, small]
    assert people_in(speck) == [speck]


@given(st.dictionaries(st.integers(0, 30), st.integers(0, 3), min_size=1))
def test_each_frame_is_served_by_the_nearer_mask_unless_that_lacks_somebody(people):
    given = sorted(people)
    cuts = cuts_between({number: people[number] for number in given})
    for first, cut, second in zip(given, cuts, given[1:], strict=False):
        forwards, backwards = cut - first - 1, second - cut
        assert min(forwards, backwards) >= 0
        if people[first] == people[second]:
            assert abs(forwards - backwards) <= 1
        else:
            assert (forwards if people[first] < people[second] else backwards) == 0
