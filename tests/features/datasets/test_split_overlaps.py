import json
from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import skyloupe
from skyloupe import SkyloupeError
from skyloupe.metrics import overlap_search
from skyloupe.metrics.stretches import Cutter
from tests.landscapes import ground, landscape
from tests.support import annotate, block, files_in
from tests.surveys import blurred_noise, line, photograph, true_leaks

pytestmark = pytest.mark.slow

PERSON = block(5, 5, 4, 4)
SPLITS = "train", "val", "test"


def split(root, **options):
    return {x["image"]: x["split"] for x in skyloupe.split(root, **options)["items"]}


def leaks(root):
    return skyloupe.split(root, check=True)["summary"]["leaks"]


def finish(root, names, **attributes):
    annotate(root, "kim", {name: [PERSON] for name in names}, **attributes)


def add_unrelated(root, count=4):
    for number in range(count):
        landscape(root / f"other/IMG_{number}.jpg", number)


def groups(root, names):
    add_unrelated(root)
    found = {x["image"]: x["group"] for x in skyloupe.split(root)["items"]}
    return len({found[name] for name in names})


@pytest.mark.parametrize(("suffix", "sigma"), [("jpg", 1), ("png", 6)])
def test_a_flight_too_short_for_three_splits_is_refused_and_gives_two(tmp_path, suffix, sigma):
    size, corners = (640, 480), line(24, 40, "DJI_{:04}." + suffix)
    photograph(tmp_path, corners, land=blurred_noise((1560, 480), sigma), size=size)
    before = files_in(tmp_path)
    with pytest.raises(SkyloupeError, match=r"24 images, from DJI_0001.* overlap"):
        skyloupe.split(tmp_path)
    assert files_in(tmp_path) == before
    found = split(tmp_path, shares="80/20")
    assert Counter(found.values()) == {"train": 7, "test": 2, None: 15}
    assert not true_leaks(corners, found, size)


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("DJI_{:04}.jpg", {}),
        ("ridge_{}.jpg", {}),
        ("{}.jpg", {"flight": "north"}),
        ("Imgs/{:04}.jpg", {}),
    ],
)
def test_one_flight_is_cut_and_stays_clean_as_it_grows(run, tmp_path, name, attributes):
    root, land = tmp_path / "photos", ground(7, (3200, 240))
    corners = photograph(root, line(26, 90, name), land=land)
    finish(root, corners, **attributes)
    code, text, _ = run("split", root, "--json")
    summary = json.loads(text)["summary"]
    assert (code, [summary[x] for x in (*SPLITS, "excluded")]) == (0, [16, 2, 2, 6])
    first = {x["image"]: x["split"] for x in json.loads(text)["items"]}
    assert not true_leaks(corners, first)
    assert not leaks(root)

    excluded = next(name for name in first if not first[name])
    Image.open(root / excluded).transpose(Image.Transpose.ROTATE_90).save(root / "copy.png")
    corners = photograph(root, line(30, 90, name), land=land) | {"copy.png": corners[excluded]}
    add_unrelated(root)
    result = skyloupe.split(root)
    second = {x["image"]: x["split"] for x in result["items"]}
    assert first.items() < second.items()
    assert (second["copy.png"], second[name.format(30)]) == (None, "train")
    assert not true_leaks(corners, second)
    assert not result["summary"]["leaks"]

    for item in filter(second.get, second):
        (tmp_path / "out" / second[item] / item).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "out" / second[item] / item).write_bytes((root / item).read_bytes())
    assert not leaks(tmp_path / "out")


@pytest.mark.parametrize("turns_back", [True, False])
def test_the_strips_of_a_survey_do_not_leak_into_each_other(tmp_path, turns_back):
    places = [(x * 130, y * 160) for y in range(6) for x in range(5)[:: (-1) ** (y * turns_back)]]
    corners = photograph(tmp_path, dict(zip(line(30, 0), places, strict=True)))
    for name, (_, y) in corners.items():
        if turns_back and y % 320:
            Image.open(tmp_path / name).rotate(180).save(tmp_path / name)
    found = split(tmp_path)
    assert set(found.values()) == {*SPLITS, None}
    assert not true_leaks(corners, found)


def test_two_flights_fill_three_splits_with_one_cut(tmp_path):
    corners = photograph(tmp_path, line(12, 170))
    for number in range(3):
        landscape(tmp_path / f"hut_{number}.jpg", number)
    found = split(tmp_path)
    assert len({found[f"hut_{number}.jpg"] for number in range(3)}) == 1
    assert set(found.values()) >= set(SPLITS)
    assert not true_leaks(corners, found)
    assert not leaks(tmp_path)


def test_two_flights_that_cannot_be_cut_become_train_and_test(tmp_path):
    photograph(tmp_path, line(6, 10, "ridge_{}.jpg"))
    photograph(tmp_path, line(4, 10, "moor_{}.jpg"), land=ground(3, (600, 240)))
    result = skyloupe.split(tmp_path)
    splits = {(x["image"].partition("_")[0], x["split"]) for x in result["items"]}
    assert splits == {("ridge", "train"), ("moor", "test")}
    assert "only two flights" in result["summary"]["notices"][0]


def test_a_few_stray_photos_are_not_the_whole_test_set(tmp_path):
    corners = photograph(tmp_path, line(42, 200))
    add_unrelated(tmp_path, 2)
    found = split(tmp_path)
    assert Counter(found.values()) == {"train": 34, "val": 4, "test": 4, None: 2}
    assert not true_leaks(corners, found)


def test_a_video_that_cannot_be_registered_gets_a_gap_at_each_cut(tmp_path):
    names = [f"{number}.jpg" for number in range(24)]
    for seed, name in enumerate(names):
        landscape(tmp_path / name, seed)
    finish(tmp_path, names, video="sea")
    expected = ["val"] * 2 + [None] * 2 + ["test"] * 2 + [None] * 2 + ["train"] * 16
    assert list(split(tmp_path).values()) == expected
    assert not leaks(tmp_path)


def test_numbered_images_that_do_not_overlap_lose_nothing(tmp_path):
    for number in range(20):
        landscape(tmp_path / f"misc_{number}.jpg", number)
    assert list(split(tmp_path).values()) == ["val"] * 2 + ["test"] * 2 + ["train"] * 16
    assert not leaks(tmp_path)


def test_a_flight_that_was_shuffled_is_a_leak_even_with_no_overlap(tmp_path):
    for number in range(12):
        landscape(tmp_path / f"{number}.jpg", number)
        finish(tmp_path, [f"{number}.jpg"], video="north", split=SPLITS[number % 3])
    assert [leak["reason"] for leak in leaks(tmp_path)] == ["frames of north"]


def test_the_check_finds_overlaps_between_folders(run, tmp_path):
    names = [f"{'test' if x > 4 else 'train'}/DJI_{x:04}.jpg" for x in range(1, 7)]
    photograph(tmp_path, dict(zip(names, line(6, 200).values(), strict=True)))
    code, text, _ = run("split", tmp_path, "--check")
    assert code == 1
    assert "overlapping shots" in text
    assert [list(leak["images"]) for leak in leaks(tmp_path)] == [names[3:5]]


def test_the_check_takes_unmarked_images_for_train_as_an_export_does(tmp_path):
    first, second = photograph(tmp_path, line(2, 100))
    finish(tmp_path, [first])
    finish(tmp_path, [second], split="test")
    assert [leak["images"] for leak in leaks(tmp_path)] == [{first: "train", second: "test"}]


def test_a_long_flight_overlaps_its_own_start(tmp_path, monkeypatch):
    monkeypatch.setattr(overlap_search, "_BATCH", 4)
    places = [(400 * x, 0) for x in range(14)] + [(500, 0), (6000, 0)]
    names = [*photograph(tmp_path, dict(zip(line(16, 0), places, strict=True)))]
    assert groups(tmp_path, [names[1], names[14]]) == 1


@pytest.mark.parametrize(
    "names",
    [
        "DJI_9998.jpg DJI_9999.jpg DJI_0001.jpg DJI_0002.jpg DJI_0003.jpg DJI_0004.jpg",
        "100MEDIA/DJI_0998.jpg 100MEDIA/DJI_0999.jpg 101MEDIA/DJI_0001.jpg",
        "DJI_20260301101558_0007_D.jpg DJI_20260301101601_0008_D.jpg",
    ],
)
def test_neighbours_by_a_cameras_numbers(tmp_path, monkeypatch, names):
    monkeypatch.setattr(overlap_search, "_BATCH", 1)  # as if the flight were too long to look up
    photograph(tmp_path, {name: (200 * x, 0) for x, name in enumerate(names.split())})
    assert groups(tmp_path, names.split()) == 1


@pytest.mark.parametrize("is_timed", [True, False])
def test_neighbours_by_capture_time(tmp_path, monkeypatch, is_timed):
    monkeypatch.setattr(overlap_search, "_BATCH", 1)
    landscape(tmp_path / "0/first.jpg", 9)
    corners = {"a/hut.jpg": (0, 0), "z/path.jpg": (150, 0)}
    times = {name: f"2026:03:01 10:15:0{x}" for x, name in enumerate(corners)}
    photograph(tmp_path, corners, times=times if is_timed else None)
    assert groups(tmp_path, corners) == (1 if is_timed else 2)


def test_the_lenses_of_one_shot_stay_together(tmp_path):
    names = [f"DJI_20260301101500_000{x}_{segmenter}.jpg" for x in (1, 2) for segmenter in "TW"]
    for seed, name in enumerate(names):
        landscape(tmp_path / name, 50 + seed)
    assert groups(tmp_path, names) == 2


def test_faint_ground_is_registered(tmp_path):
    corners = photograph(tmp_path, line(4, 150), land=blurred_noise((800, 240), contrast=3))
    assert groups(tmp_path, corners) == 1


def test_copies_in_every_orientation_stay_with_their_image(tmp_path):
    photo = Image.fromarray(ground())
    photo.save(tmp_path / "DJI_0001.png")
    for turn in Image.Transpose:
        photo.transpose(turn).reduce(2).save(tmp_path / f"{'qwertyu'[turn]}.jpg", quality=40)
    assert groups(tmp_path, [path.name for path in tmp_path.iterdir()]) == 1


@pytest.mark.parametrize(("step", "expected"), [(150, 1), (320, 6)])
def test_burnt_in_text_neither_joins_nor_parts_shots(tmp_path, step, expected):
    corners = photograph(tmp_path, line(6, step), land=blurred_noise((1920, 240), contrast=12))
    for number, name in enumerate(corners):
        photo = np.array(Image.open(tmp_path / name))
        for y, text in ((20, f"ALT {9**number} m  REC 4K"), (230, "N 47.3769 E 8.5417  IR WH")):
            cv2.putText(photo, text, (8, y), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 2)
        cv2.drawMarker(photo, (160, 120), 255, cv2.MARKER_CROSS, 60, 2)
        Image.fromarray(photo).save(tmp_path / name)
    assert groups(tmp_path, corners) == expected


@pytest.mark.parametrize("count", [1, 3])
def test_a_flight_of_a_few_images_stays_whole_and_the_empty_splits_are_named(run, tmp_path, count):
    photograph(tmp_path, line(count, 200))
    code, _, warned = run("split", tmp_path)
    assert (code, "No image is in: val, test." in warned) == (0, True)


@given(st.integers(1, 60), st.integers(0, 12))
def test_a_line_is_cut_whenever_it_can_be_and_loses_only_the_overlap(count, reach):
    def overlapping(shots):
        return {x for x in range(count) if any(abs(x - shot) <= reach for shot in shots)}

    cuts = list(Cutter([1] * count, overlapping, [0.8, 0.1, 0.1], [0, 0, 0]).cuts())
    assert bool(cuts) == (count >= 2 * reach + 3)
    for cut in cuts:
        assert min(cut.sizes) > 0
        assert len(cut.splits) == count - 2 * reach
        for shot, own in cut.splits.items():
            assert {cut.splits.get(other, own) for other in overlapping([shot])} == {own}
