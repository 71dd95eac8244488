"""The built-in tracker, with its shipped weights, on scenes of a kind it was not trained on."""

import math
from importlib import resources

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe.core.track import Track
from skyloupe.features.demo.thermal import ThermalScenario
from skyloupe.features.training.tracker.validation import follow
from skyloupe.inference.trackers.adapters import create_tracker
from skyloupe.inference.trackers.catalogue import NANO, set_up, weights_of
from skyloupe.metrics.tracks import Comparison
from skyloupe_models.focustrack import crops
from skyloupe_models.focustrack.camera import CameraMotion
from skyloupe_models.focustrack.nano_inputs import MARGIN, channels
from skyloupe_models.focustrack.nano_search import Searcher


def nano(**settings):
    return create_tracker(set_up(NANO, **settings))


def tracked(flight, change=lambda frame: frame, **settings):
    truth = flight.truth()
    boxes = follow(nano(**settings), map(change, flight.frames()), truth.boxes[0])
    return Comparison(Track(boxes, boxes[:, 2] > 0), truth)


def on_target(seen):
    return seen.result.present & (seen.errors < 4)


def sky(*shapes, size=(320, 240), seed=0):
    """Each shape is a kind, a centre, a radius and a grey level."""
    fine = np.full((4 * size[1], 4 * size[0]), 80, np.uint8)
    for kind, (x, y), radius, level in shapes:
        x, y, radius = round(4 * x), round(4 * y), round(4 * radius)
        if kind == "disc":
            cv2.circle(fine, (x, y), round(0.7 * radius), level, cv2.FILLED)
        elif kind == "bar":
            cv2.line(fine, (x - radius, y), (x + radius, y), level, max(1, radius // 2))
        else:
            cv2.drawMarker(fine, (x, y), level, cv2.MARKER_TILTED_CROSS, 2 * radius, radius // 3)
    grey = cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
    grain = np.random.default_rng(seed).normal(0, 1.5, grey.shape)
    return np.dstack([(grey + grain).clip(0, 255).astype(np.uint8)] * 3)


def square(centre, side):
    return centre[0] - side / 2, centre[1] - side / 2, side, side


def centre_of(estimate):
    return crops.centre_of(np.array(estimate.box))


def test_the_weights_are_small_and_have_a_card():
    assert weights_of(set_up(NANO)).stat().st_size < 5_000_000
    card = resources.files("skyloupe_resources") / "weights" / f"{NANO}.md"
    assert "skyloupe train tracker" in card.read_text("utf-8")


@pytest.mark.parametrize(
    "change",
    [lambda x: x, lambda x: 255 - x, lambda x: x // 4 + 90],
    ids=["white-hot", "black-hot", "low contrast"],
)
def test_it_follows_a_drone(change):
    seen = tracked(ThermalScenario(40, (320, 256)), change)
    assert on_target(seen).all()
    assert seen.ious.mean() > 0.8


@pytest.mark.parametrize("wanted", ["cross", "disc", "bar"])
def test_it_follows_the_template_and_not_the_brightest_spot(wanted):
    """Both jump to equal distances from the last place, so only their looks can decide."""
    for other in {"cross", "disc", "bar"} - {wanted}:
        for side in (-1, 1):
            tracker, place = nano(), (160 + side * 24, 120)
            tracker.start(sky((wanted, (160, 120), 8, 150)), square((160, 120), 20))
            both = sky((wanted, place, 8, 150), (other, (160 - side * 24, 120), 8, 255), seed=1)
            assert centre_of(tracker.update(both)) == pytest.approx(place, abs=3)


def test_it_does_not_take_another_shape_for_a_target_that_has_gone():
    tracker = nano()
    tracker.start(sky(("cross", (60, 60), 8, 150)), square((60, 60), 20))
    frames = (sky(("bar", (250, 180), 8, 255), seed=seed) for seed in range(6))
    assert [tracker.update(frame).box for frame in frames] == [None] * 6


def test_it_says_absent_and_widens_up_to_the_whole_frame_to_find_the_target_again():
    def scene(*shapes, seed=0):
        return sky(*shapes, size=(640, 480), seed=seed)

    def run(**settings):
        tracker = nano(**settings)
        tracker.start(scene(("cross", (250, 240), 10, 200)), square((250, 240), 24))
        empty = [tracker.update(scene(seed=seed)) for seed in range(4)]
        assert all(each.box is None and each.presence < 0.3 for each in empty)
        back = [tracker.update(scene(("cross", (610, 30), 10, 200), seed=x)) for x in range(2)]
        return [each.region[2] for each in empty], back[-1]

    widths, back = run()
    assert widths[0] == pytest.approx(12 * 24, abs=12)
    assert min(widths[1:]) > widths[0]
    assert centre_of(back) == pytest.approx((610, 30), abs=3)
    assert run(whole_frame=False)[1].box is None
    assert centre_of(run(sra=False)[1]) == pytest.approx((610, 30), abs=3)
    assert run(sra=False, whole_frame=False)[0] == pytest.approx([6 * 24] * 4)


def test_a_large_frame_is_swept_in_parts():
    tracker, size = nano(), (1280, 720)
    tracker.start(sky(("cross", (40, 40), 6, 200), size=size), square((40, 40), 16))
    far = sky(("cross", (1200, 650), 6, 200), size=size)
    estimates = [tracker.update(far) for _ in range(14)]
    assert max(each.region[2] for each in estimates) < 500
    assert centre_of(estimates[-1]) == pytest.approx((1200, 650), abs=3)


def test_it_moves_with_the_camera():
    flight = ThermalScenario(12, jerks={6: (-100, 60)})
    near = {"sra": False, "whole_frame": False}
    assert on_target(tracked(flight, **near)).all()
    assert not on_target(tracked(flight, camera_motion=False, **near))[6:].any()


def errors_along(path, draw):
    """The tracker's distance from each later place of a path, or None where it says absent."""
    tracker = nano()
    tracker.start(draw(0, path[0]), square(path[0], 16))
    estimates = [tracker.update(draw(number, place)) for number, place in enumerate(path)][1:]
    return [x.box and math.dist(centre_of(x), y) for x, y in zip(estimates, path[1:], strict=True)]


@pytest.mark.parametrize("gap", [0, 5, 12])
def test_it_stays_on_a_hovering_target_that_its_twin_flies_through(gap):
    def draw(number, place):
        twin = "disc", (100 + 2.5 * number, 120 + gap), 5, 200
        return sky(("disc", place, 5, 190), twin, seed=number)

    errors = errors_along([(160, 120)] * 50, draw)
    assert max(errors) < 12  # while they touch, one peak stands for both
    assert errors[-1] < 2


def test_it_keeps_to_the_path_of_a_target_behind_a_pole_and_takes_no_twin_for_it():
    def draw(number, place):
        frame = sky(("disc", place, 5, 200), ("disc", (195, 90), 5, 200), seed=number)
        frame[:, 150:176] = 170
        return frame

    errors = errors_along([(110 + 1.5 * number, 120) for number in range(65)], draw)
    assert max(errors) < 12
    assert errors[-1] < 2


def test_it_follows_a_target_that_turns_darker_than_its_background():
    def draw(number, place):
        frame = sky(("cross", place, 8, 150), seed=number).astype(float)
        ground = (np.arange(320) - 100).clip(0, 130)[:, None] * (150 - frame).clip(0) / 70
        return (frame + ground).clip(0, 255).astype(np.uint8)

    errors = errors_along([(80 + 3 * number, 120) for number in range(60)], draw)
    assert max(errors) < 12
    assert errors[-1] < 3


def test_the_renewed_template_keeps_a_target_whose_looks_change(monkeypatch):
    place = 160, 120
    first, last = ("bar", place, 8, 200), ("cross", place, 8, 20)

    def final_estimate():
        tracker = nano()
        tracker.start(sky(first), square(place, 20))
        for seed, share in enumerate(np.linspace(0, 2, 120).clip(0, 1)):
            before, after = sky(first, seed=seed), sky(last, seed=seed)
            estimate = tracker.update(cv2.addWeighted(before, 1 - share, after, share, 0))
        return estimate

    assert centre_of(renewed := final_estimate()) == pytest.approx(place, abs=3)
    monkeypatch.setattr(Searcher, "renew_template", lambda *_: None)
    assert final_estimate().score < renewed.score / 2


def test_burnt_in_text_does_not_hide_the_cameras_motion():
    ground = cv2.GaussianBlur(np.random.default_rng(0).normal(90, 60, (600, 700)), (0, 0), 5)

    def frame(x, y):
        view = ground[y : y + 512, x : x + 640].astype(np.uint8)
        for row in range(40, 512, 110):
            cv2.putText(view, "AZ 52.49  EL 0.87  FOV 0.73  17:38", (10, row), 0, 1, 255, 2)
        return view

    assert CameraMotion(frame(0, 30)).shift(frame(22, 21)) == pytest.approx((-22, 9), abs=1.5)


@given(st.floats(-15, 15), st.floats(-15, 15))
def test_the_motion_channel_shows_what_moved_and_not_the_background(x, y):
    ground = cv2.GaussianBlur(np.random.default_rng(0).normal(90, 200, (200, 200)), (0, 0), 3)
    earlier = crops.resample(ground, np.array([100 + x, 100 + y]), 1, (96 + 2 * MARGIN,) * 2)
    now = crops.resample(ground, np.array([100, 100]), 1, (96, 96))
    now[44:52, 44:52] += 30
    motion = channels(now, np.s_[:, :], earlier)[2]
    assert motion[44:52, 44:52].min() > 1.3
    assert np.abs(motion[12:30, 12:84]).max() < 0.4


def test_there_is_no_smallest_box():
    tracker = nano()
    tracker.start(sky(("disc", (100, 100), 2, 200)), square((100, 100), 4))
    for step in range(1, 15):
        estimate = tracker.update(sky(("disc", (100 + 2 * step, 100), 2, 200), seed=step))
    assert estimate.box == pytest.approx(square((128, 100), 4), abs=1)


@pytest.mark.parametrize(
    ("growth", "tolerance", "side"), [(1.2, 0.4, 20), (1.3, 0, 26), (3, 0.4, 60)]
)
@pytest.mark.slow
def test_the_box_follows_a_change_of_size_beyond_the_tolerance(growth, tolerance, side):
    tracker = nano(size_tolerance=tolerance)
    tracker.start(sky(("cross", (160, 120), 8, 200)), square((160, 120), 20))
    for seed, scale in enumerate([*np.geomspace(1, growth, 60), *[growth] * 60]):
        estimate = tracker.update(sky(("cross", (160, 120), 8 * scale, 200), seed=seed))
    assert estimate.box[2] == pytest.approx(side, rel=0.15)


def test_the_mask_lies_on_the_target_and_weighs_the_score():
    estimates = []
    for atm in (True, False):
        tracker = nano(atm=atm)
        tracker.start(sky(("cross", (160, 120), 8, 200)), square((160, 120), 16))
        estimates.append(tracker.update(sky(("cross", (180, 108), 8, 200))))
    weighed, plain = estimates
    assert np.unravel_index(weighed.mask.argmax(), weighed.mask.shape) == (4, 8)
    assert weighed.score_map == pytest.approx(plain.score_map * weighed.mask, abs=1e-3)


@given(st.floats(-30, 130), st.floats(-30, 110), st.floats(0.1, 6))
def test_a_crop_samples_the_frame_where_it_says(x, y, zoom):
    """On a ramp, each value names the place that it came from."""
    ramp, view = np.tile(np.arange(100) + 0.5, (80, 1)), (np.array([x, y]), zoom, (24, 16))
    places = x + (np.arange(24) - 11.5) / zoom
    crop, inside = crops.resample(ramp, *view), crops.in_view(ramp.shape, *view)
    clear = (places > 1 + 1 / zoom) & (places < 99 - 1 / zoom)
    clear[[0, -1]] = False
    assert crop[8, clear] == pytest.approx(places[clear], abs=0.1)
    assert ((places[inside[1]] > -1e-6) & (places[inside[1]] < 100 + 1e-6)).all()
    assert np.isfinite(channels(crop, inside)).all()
