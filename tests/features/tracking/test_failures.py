from contextlib import closing
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skyloupe.features.demo.thermal import ThermalScenario
from skyloupe.features.demo.tracking import simulate_tracker
from skyloupe.formats import track_files
from skyloupe.media.video import Video
from skyloupe.metrics.episodes import FailureKind, find_episodes
from skyloupe.metrics.imagery import as_grey, camera_shift
from skyloupe.metrics.tracks import Comparison
from tests.footage import gliding, track_of

ROWS = gliding(100, speed=1)
KINDS = FailureKind.LOST, FailureKind.DRIFTED, FailureKind.WRONG_SCALE, FailureKind.FALSE_ABSENCE
GAPPED = track_of([*ROWS[:60], *[[]] * 10, *ROWS[70:]])


@pytest.mark.parametrize(
    ("failure", "frames"),
    [
        (FailureKind.LOST, range(20, 45)),
        (FailureKind.DRIFTED, range(20, 45)),
        (FailureKind.WRONG_SCALE, range(20, 45)),
        (FailureKind.FALSE_ABSENCE, range(20, 45)),
        (FailureKind.FALSE_PRESENCE, range(60, 70)),
        (FailureKind.LATE_RECOVERY, range(70, 81)),
    ],
)
def test_a_planted_failure_is_found_with_its_frames_and_cost(failure, frames):
    result = simulate_tracker(GAPPED, [(failure, frames)], np.random.default_rng(0), jitter=0)
    seen = Comparison(result, GAPPED)
    (episode,) = find_episodes(seen)
    assert (episode.failure, episode.frames) == (failure, frames)
    assert episode.cost == pytest.approx(100 - 100 * seen.credits.mean())


def test_a_tracker_that_never_returns_has_not_recovered_late():
    result = track_of([*ROWS[:60], *[[300, 300, 20, 10]] * 40])
    found = [(x.failure, x.frames) for x in find_episodes(Comparison(result, GAPPED))]
    assert found == [("false presence", range(60, 70)), ("lost", range(70, 100))]


def planted(*faults):
    result = simulate_tracker(track_of(ROWS), faults, np.random.default_rng(0), jitter=0)
    return [(x.failure, x.frames) for x in find_episodes(Comparison(result, track_of(ROWS)))]


@pytest.mark.parametrize(("outer", "inner"), list(permutations(KINDS, 2)))
def test_a_failure_is_cut_where_its_kind_changes(outer, inner):
    faults = [(outer, range(20, 40)), (inner, range(40, 55)), (outer, range(55, 80))]
    assert planted(*faults) == faults


def test_a_loss_starts_on_its_first_frame_whatever_the_tracker_does_there():
    loose, lost = (FailureKind.WRONG_SCALE, range(20, 40)), (FailureKind.LOST, range(40, 42))
    found = planted(loose, lost, (FailureKind.FALSE_ABSENCE, range(42, 60)))
    assert found == [loose, (FailureKind.FALSE_ABSENCE, range(40, 60))]


@pytest.mark.parametrize("blip", [FailureKind.FALSE_ABSENCE, FailureKind.DRIFTED])
def test_a_blip_of_another_kind_cuts_nothing(blip):
    before, after = ((FailureKind.WRONG_SCALE, x) for x in (range(20, 40), range(42, 60)))
    assert planted(before, (blip, range(40, 42)), after) == [("wrong scale", range(20, 60))]


def test_flicker_is_one_episode_and_a_blip_is_none():
    rows = [[] if frame in (10, 30, 31, 34, 38) else row for frame, row in enumerate(ROWS)]
    (episode,) = find_episodes(Comparison(track_of(rows), track_of(ROWS)))
    assert (episode.frames, episode.cost) == (range(30, 39), 4)


@given(
    st.lists(st.tuples(st.booleans(), st.sampled_from([None, 0, 8, 50])), min_size=1, max_size=60)
)
def test_episodes_never_overlap_or_cost_more_than_was_lost(frames):
    truth = track_of([[9, 9, 20, 10] if visible else [] for visible, _ in frames])
    seen = Comparison(track_of([[] if x is None else [9 + x, 9, 20, 10] for _, x in frames]), truth)
    episodes = find_episodes(seen)
    covered = [frame for episode in episodes for frame in episode.frames]
    assert covered == sorted(set(covered))
    assert sum(x.cost for x in episodes) <= 100 - 100 * seen.credits.mean() + 1e-9


def test_a_still_real_camera_is_not_seen_to_jerk(real_data):
    for folder in sorted((real_data / "thermal-drones/train").iterdir())[:6]:
        truth = track_files.read_labels(folder / "IR_label.json").track
        with closing(Video(folder / "IR.mp4")) as video:
            greys = [as_grey(video[number]) for number in (99, 100)]
        shift = camera_shift(*greys, [truth.at(99), truth.at(100)])
        assert shift is None or np.hypot(*shift) < 3


def test_a_jerk_of_half_the_frame_is_still_the_cameras():
    flight = ThermalScenario(32, (208, 160), 5, jerks={30: (-70, 64)})
    greys, truth = [as_grey(frame) for frame in flight.frames()][29:31], flight.truth()
    assert camera_shift(*greys, [truth.at(29), truth.at(30)]) == (-70, 64)
    assert camera_shift(*[np.full_like(greys[0], 90)] * 2, [truth.at(29), truth.at(30)]) is None
