"""The loupe, with the real SAM, on generated scenes."""

from statistics import fmean

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe import Box, Mask, iou
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe import windows
from skyloupe.features.loupe.candidates import Candidate
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.inference.sam.engine import SamEngine
from skyloupe.media.display import Enhancement
from tests.support import block, display_of, middle_of

pytestmark = pytest.mark.slow


@pytest.fixture
def loupe(engine, scene):
    return Loupe(engine, display_of(scene.rgb))


def with_ellipse(rgb, centre, axes):
    rgb, truth = rgb.copy(), np.zeros(rgb.shape[:2], np.uint8)
    cv2.ellipse(truth, centre, axes, 20, 0, 360, 1, -1)
    rgb[truth > 0] = rgb[truth > 0] // 4 + (150, 40, 110)
    return display_of(rgb), Mask(truth)


def test_the_loupe_beats_the_whole_frame_on_small_people(engine, scene, loupe):
    whole = Loupe(engine, display_of(scene.rgb), whole_frame=True)

    def mean_iou(sam):
        return fmean(iou(sam.settle(Prompt(box=each.box)).mask, each) for each in scene.people)

    assert mean_iou(loupe) > max(0.75, mean_iou(whole) + 0.05)


def test_a_click_gives_a_first_mask_and_then_one_from_a_smaller_window(scene, loupe):
    person = scene.people[2]
    first, *_, last = loupe.propose(Prompt((middle_of(person),)))
    assert (first.settled, last.settled) == (False, True)
    assert min(each.window.width for each in last.candidates) < first.best.window.width
    assert max(iou(each.mask, person) for each in last.candidates) > 0.7


def test_the_window_grows_until_a_large_target_fits(engine, scene):
    display, truth = with_ellipse(scene.rgb, (900, 560), (420, 260))
    first, *_, last = Loupe(engine, display).propose(Prompt((Click(900, 560),)))
    assert not first.best.window.covers(truth.box)
    assert iou(last.best.mask, truth) > 0.95


def test_further_clicks_correct_a_mask_in_the_same_window(scene, loupe):
    person = scene.people[2]
    prompt = Prompt(box=person.box)
    before = loupe.settle(prompt)
    unwanted = middle_of(before.mask & block(0, 0, 1920, int(person.box.centre[1]) - 4))
    (after,) = loupe.propose(prompt.with_click(Click(unwanted.x, unwanted.y, False)), before)
    assert after.best.window == before.window
    assert after.best.mask
    assert not after.best.mask.contains(unwanted.x, unwanted.y)


def test_half_an_instance_is_refined_into_the_whole(engine, scene):
    display, truth = with_ellipse(scene.rgb, (400, 300), (24, 12))
    half = truth & block(0, 0, 400, 1080)
    refined = Loupe(engine, display).settle(Prompt((Click(412, 304),)), Candidate(half))
    assert iou(refined.mask, truth) > 0.85


def test_a_nearby_click_reuses_the_window_but_never_one_that_misses_it(loupe):
    next(loupe.propose(Prompt((Click(150, 500),))))
    assert loupe.has_encoded(Click(160, 510), None)
    assert not loupe.has_encoded(Click(300, 500), None)
    assert not loupe.has_encoded(Click(2, 500), None)


def test_a_target_gives_one_mask_wherever_it_is(engine, scene):
    click = middle_of(scene.people[2])
    patch = cv2.getRectSubPix(scene.rgb, (401, 401), (click.x, click.y))
    image = np.zeros((2800, 4400, 3), np.uint8)
    image[100:501, 303:704] = image[2301:2702, 3800:4201] = patch
    top, bottom = (
        Loupe(engine, display_of(image)).settle(Prompt((Click(x, y),))).mask
        for x, y in ((503, 300), (4000, 2501))
    )
    assert top
    assert np.array_equal(top.pixels, bottom.pixels)


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (40, 30)])
def test_any_image_can_be_prompted_in_its_corner(engine, scene, shape):
    height, width = shape
    loupe = Loupe(engine, display_of(scene.rgb[:height, :width]))
    best = next(loupe.propose(Prompt((Click(width - 1, height - 1),)))).best
    assert best.mask == best.mask & block(0, 0, width, height)


def test_sam_sees_what_the_user_sees(engine, scene, loupe):
    person = scene.people[2]
    blacked_out = Loupe(engine, display_of(scene.rgb), Enhancement(brightness=-1, gamma=0.3))
    prompt = Prompt(box=person.box)
    assert (
        iou(blacked_out.settle(prompt).mask, person) < iou(loupe.settle(prompt).mask, person) - 0.1
    )


def test_the_embedding_cache_is_bounded(scene):
    engine, encodes = SamEngine(cache_bytes=4 * 2**20), []  # room for one window
    engine.while_encoding(lambda: encodes.append(True))
    loupe, encoded = Loupe(engine, display_of(scene.rgb)), []
    for x in (300, 300, 900, 300):
        encodes.clear()
        next(loupe.propose(Prompt((Click(x, 300),))))
        encoded.append(bool(encodes))
    assert encoded == [True, False, True, True]


@given(st.data(), st.integers(1, 9000), st.integers(1, 7000), st.none() | st.integers(1, 9000))
def test_a_window_holds_its_prompt_and_stays_in_the_image(data, width, height, visible):
    frame = Box.of_size(width, height)
    clicks = st.builds(Click, st.integers(0, width - 1), st.integers(0, height - 1))
    click = data.draw(clicks).box
    box = click.hull(data.draw(clicks).box)
    for window, target in (
        (windows.for_click(click, frame, visible), click),
        (windows.for_target(box, frame), box),
        (windows.grown(windows.for_target(box, frame), 2, frame), box),
    ):
        assert frame.covers(window)
        assert window.covers(target)


def test_zooming_in_narrows_the_first_window():
    frame, click = Box.of_size(8000, 6000), Click(4000, 3000).box
    sides = [windows.for_click(click, frame, visible).width for visible in (60, 130, 1000, 6000)]
    assert sides == [96, 128, 256, 512]
