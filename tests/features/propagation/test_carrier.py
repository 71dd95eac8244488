"""Carrying with the real SAM, through frames whose masks are known."""

import gc
import weakref
from threading import Event

import numpy as np
import pytest

from skyloupe import Mask, iou
from skyloupe.core.errors import CancelledError
from skyloupe.features.propagation.carrier import Carrier, Outcome
from tests.flyovers import MIDDLE, Person, camera, shot
from tests.support import display_of

pytestmark = pytest.mark.slow

X, Y = MIDDLE


def carry(engine, shots):
    """For each later frame, each person's result and true mask."""
    (first, masks), *later = shots
    carrier = Carrier(engine)
    carrier.advance(display_of(first), dict(enumerate(masks)))
    for rgb, truths in later:
        results = carrier.advance(display_of(rgb))
        yield [(results[x], truths[x] if x < len(truths) else Mask()) for x in results]


def outcomes(engine, shots):
    """Each person's outcome on each later frame. A mask that is not theirs fails the test."""
    frames = list(carry(engine, shots))
    for result, truth in (each for frame in frames for each in frame):
        assert not result.mask or iou(result.mask, truth) > 0.7
    return [" ".join(result.outcome for result, _ in frame) for frame in frames]


@pytest.mark.parametrize("pattern", [None, 5], ids=["plain", "camouflaged"])
def test_a_walker_is_followed_while_the_camera_jumps_turns_and_zooms(engine, pattern):
    views = camera(), camera(150, 40, 10), camera(-60, -50, 60, 1.3), camera(40, 0, 170, 0.9)
    shots = [shot(x, Person(X + 9 * n, Y, pattern=pattern)) for n, x in enumerate(views)]
    assert outcomes(engine, shots) == ["carried"] * 3


def test_a_change_of_shape_is_outlined_anew(engine):
    shots = [shot(camera(20 * n), Person(X, Y, bend=30 * n)) for n in range(3)]
    *_, [(result, truth)] = carry(engine, shots)
    assert iou(result.mask, truth) > 0.85


def test_a_person_who_leaves_the_view_is_gone_and_is_taken_up_again(engine):
    shots = [shot(camera(x), Person(X, Y + 3 * n)) for n, x in enumerate((0, 170, 330, 400, 150))]
    assert outcomes(engine, shots) == ["carried", "gone", "gone", "carried"]


@pytest.mark.parametrize("pattern", [None, 5], ids=["plain", "camouflaged"])
def test_a_hidden_person_is_lost_and_their_ground_stays_blank(engine, pattern):
    person = Person(X, Y, pattern=pattern)
    shots = [shot(camera(30 * n), *[person] * (n not in (2, 3))) for n in range(5)]
    assert outcomes(engine, shots) == ["carried", "lost", "lost", "carried"]


def test_a_track_does_not_jump_to_an_unmarked_twin(engine):
    marked, twin = Person(X, Y), Person(X + 34, Y)
    first, (mask, _) = shot(camera(), marked, twin)
    later = [(shot(camera(x), twin)[0], []) for x in (20, 40)]
    assert outcomes(engine, [(first, [mask]), *later]) == ["lost", "lost"]


@pytest.mark.parametrize("apart", [40, 36], ids=["closely", "touching"])
def test_twins_who_pass_each_other_keep_their_tracks(engine, apart):
    walks = [(Person(X - 36 + 12 * n, Y), Person(X + 36 - 12 * n, Y + apart)) for n in range(6)]
    shots = [shot(camera(10 * n), *people) for n, people in enumerate(walks)]
    assert outcomes(engine, shots) == ["carried carried"] * 5


def test_a_person_is_found_where_the_cameras_motion_is_unknown(engine):
    shots = [shot(camera(), Person(X, Y)), shot(camera(), Person(X + 170, Y - 90), seed=1)]
    assert outcomes(engine, shots) == ["carried"]


def test_known_masks_are_not_carried_and_no_other_track_takes_their_pixels(engine):
    rgb, [mask] = shot(camera(), Person(X, Y))
    carrier = Carrier(engine)
    carrier.advance(display_of(rgb), {"a": mask})
    assert carrier.advance(display_of(rgb), {"a": Mask()}) == {}
    assert carrier.advance(display_of(rgb), {"b": mask})["a"].outcome is Outcome.LOST


@pytest.mark.parametrize("corner", [(0, 0), (479, 319)])
def test_a_single_pixel_in_a_corner_breaks_nothing(engine, corner):
    rgb, carrier = shot(camera())[0], Carrier(engine)
    carrier.advance(display_of(rgb), {"a": Mask(np.ones((1, 1)), *corner)})
    assert carrier.advance(display_of(rgb))["a"].mask.area < 200


def test_only_the_current_frame_is_held(engine):
    carrier, held = Carrier(engine), []
    for number in range(4):
        rgb, masks = shot(camera(10 * number), Person(X, Y, pattern=5))
        held.append(weakref.ref(rgb))
        carrier.advance(display_of(rgb), {} if number else {"a": masks[0]})
    gc.collect()
    assert [each() is not None for each in held] == [False, False, False, True]


def test_it_can_be_cancelled(engine):
    (rgb, [mask]), carrier, stop = shot(camera(), Person(X, Y)), Carrier(engine), Event()
    carrier.advance(display_of(rgb), {"a": mask})
    stop.set()
    with pytest.raises(CancelledError):
        carrier.advance(display_of(rgb), stop=stop)
