"""Close pieces of a binary mask are one object, by one rule everywhere."""

import itertools

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import skyloupe
from skyloupe.core.mask import union
from skyloupe.core.pieces import JOINED_GAP, Objects, bounds_of, pieces, split_objects
from skyloupe.metrics.detection import find_detections, match_boxes
from tests.support import FRAME, annotate, block, noise_image, write_masks

UPPER, LOWER = block(20, 20, 10, 12), block(20, 34, 10, 12)
blocks = st.builds(block, *[st.integers(0, 150)] * 2, *[st.integers(1, 40)] * 2)


def plainly_joined(mask):
    parts = pieces(mask)
    points = [np.argwhere(x.pixels) + np.array([x.box.top, x.box.left]) for x in parts]
    is_close = np.zeros((len(parts), len(parts)), bool)
    for i, j in itertools.combinations(range(len(parts)), 2):
        gap = scipy.spatial.distance.cdist(points[i], points[j], "chebyshev").min() - 1
        is_close[i, j] = gap <= JOINED_GAP * max(parts[i].area, parts[j].area) ** 0.5
    count, owners = scipy.sparse.csgraph.connected_components(is_close, directed=False)
    return [union(itertools.compress(parts, owners == number)) for number in range(count)]


def boxes_and_areas(masks):
    return sorted(
        zip(bounds_of([x.box for x in masks]).tolist(), (x.area for x in masks), strict=True)
    )


@given(st.lists(blocks, min_size=1, max_size=12))
def test_objects_follow_the_stated_rule(drawn):
    wanted, objects = boxes_and_areas(plainly_joined(mask := union(drawn))), Objects.of(mask)
    assert boxes_and_areas(split_objects(mask)) == wanted
    assert sorted(zip(objects.bounds.tolist(), objects.areas.tolist(), strict=True)) == wanted


@given(st.lists(blocks, min_size=1, max_size=12))
def test_a_truth_finds_all_of_its_own_people_and_nothing_else(drawn):
    people = Objects.of(mask := union(drawn)).bounds
    detections = find_detections(mask, people)
    assert (len(detections), (match_boxes(people, detections) >= 0).all()) == (len(people), True)


@pytest.mark.parametrize(("gap", "people"), [(2, 1), (3, 2)])
def test_a_person_behind_a_branch_is_one_in_every_command(tmp_path, gap, people):
    noise_image(tmp_path / "set/Imgs/a.png")
    truth = write_masks(tmp_path / "set/GT", a=UPPER | block(20, 32 + gap, 10, 12))
    whole = write_masks(tmp_path / "net", a=block(20, 20, 10, 24 + gap))
    scores = skyloupe.score_masks(whole, truth)["summary"]
    assert (scores["people"], scores["missed"], scores["false_alarms"]) == (people, people - 1, 0)
    assert skyloupe.agree(truth, truth.parent)["summary"]["matched"] == people
    assert skyloupe.stats(truth.parent)["summary"]["targets"] == people
    skyloupe.convert(truth.parent, tmp_path / "own", "skyloupe")
    (imported,) = skyloupe.read_annotations(tmp_path / "own").values()
    assert len(imported.instances) == people


def test_a_prediction_in_two_pieces_is_no_false_alarm(tmp_path):
    truth = write_masks(tmp_path / "GT", a=block(20, 20, 10, 26))
    scores = skyloupe.score_masks(write_masks(tmp_path / "net", a=UPPER | LOWER), truth)["summary"]
    assert (scores["found"], scores["false_alarms"]) == (1, 0)


@pytest.mark.parametrize("truth", ["images", "with instances", "labels"])
def test_instance_labels_win(folder, tmp_path, truth):
    annotate(folder, "kim", {"a.png": [UPPER, LOWER]})
    skyloupe.convert(folder, tmp_path / "with instances", "png", instances=True)
    labels = UPPER.within(FRAME) * np.uint8(1) + LOWER.within(FRAME) * np.uint8(2)
    (tmp_path / "labels").mkdir()
    Image.fromarray(labels).save(tmp_path / "labels/a.png")
    maps = write_masks(tmp_path / "net", a=UPPER | LOWER)
    scores = skyloupe.score_masks(maps, tmp_path / truth)["summary"]
    assert (scores["people"], scores["found"], scores["false_alarms"]) == (2, 2, 0)
    assert skyloupe.stats(tmp_path / truth)["summary"]["targets"] == 2
