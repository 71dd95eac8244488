from hypothesis import given, settings
from hypothesis import strategies as st

from skyloupe.metrics.track_matching import match_tracks
from tests.videos import instance_of

# For each frame, the x of each track that is in view.
passes = st.lists(
    st.dictionaries(st.sampled_from("abc"), st.integers(0, 30)), min_size=6, max_size=6
)


def matched(first, second):
    def boxes(places):
        return [instance_of((x, 0, 10, 10), track=track) for track, x in places.items()]

    return match_tracks(zip(range(len(first)), map(boxes, first), map(boxes, second), strict=True))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(passes)
def test_a_pass_agrees_with_itself_under_other_ids(own):
    renamed = [{track.upper(): x for track, x in reversed(frame.items())} for frame in own]
    matches, _ = matched(own, renamed)
    assert all(set(x.ious.values()) == {1} and x.marks == 2 * len(x.agreed) for x in matches)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(passes, passes)
def test_every_instance_counts_once_whichever_pass_is_first(first, second):
    forth, back = matched(first, second)[0], matched(second, first)[0]
    assert sum(x.marks for x in forth) == sum(map(len, [*first, *second]))
    assert sum(len(x.agreed) for x in forth) == sum(len(x.agreed) for x in back)


def test_people_who_cross_do_not_switch():
    first = [{"a": 2 * step, "b": 20 - 2 * step} for step in range(11)]
    second = [{"c": x["a"] + 3, "d": x["b"] - 3} for x in first]
    matches, switches = matched(first, second)
    assert ({(x.first, x.second) for x in matches}, switches) == ({("a", "c"), ("b", "d")}, 0)


def test_a_broken_track_is_one_switch_and_a_swap_is_two():
    whole = [{"a": 0, "b": 50}] * 5
    assert matched(whole, [{"c": 0, "d": 50}] * 3 + [{"e": 0, "d": 50}] * 2)[1] == 1
    matches, switches = matched(whole, [{"c": 0, "d": 50}] * 3 + [{"c": 50, "d": 0}] * 2)
    assert (switches, [x.worst_frame for x in matches]) == (2, [3, 3])
