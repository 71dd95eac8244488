"""Labels carried forward by a tracker."""

import pytest

from skyloupe.core.keyframes import TARGET
from tests.gui.tracking.live.steps import drag_box, go_to, keyframes
from tests.gui.user import stored_video

pytestmark = pytest.mark.slow


def proposed(root):
    return sorted(stored_video(root).proposed[TARGET])


def carry(user):
    """Returns what the bar above the video says when carrying has ended."""
    user.keys("Shift+E")
    user.wait(lambda: not user.window.tabs.carrying.busy)
    return user.tab.video_view.carry_bar.text.text()


def test_a_carried_box_stops_where_the_target_fades_and_waits_to_be_accepted(review, unlabelled):
    folder, truth = unlabelled
    user = review(folder)
    state = user.tab.state
    user.keys("Shift+W")
    drag_box(user, truth[0])
    assert carry(user) == "The tracker is not sure of frame 26."
    assert proposed(folder) == list(range(1, 25))
    assert list(keyframes(folder)) == [0]

    go_to(user, 10)
    user.keys("E")
    saved = keyframes(folder)
    assert list(saved) == list(range(11))
    assert [saved[x].origin.model for x in (0, 10)] == [None, "focustrack-nano"]
    assert saved[10].bounds == pytest.approx(truth[10], abs=3)

    go_to(user, 15)
    user.keys("Shift+A")
    go_to(user, 30)
    user.keys("E")
    assert sorted(keyframes(folder)) == [*range(11), *range(16, 25)]
    user.keys("Ctrl+Z")
    assert len(keyframes(folder)) == 11
    waiting, before = [x for x in range(11, 25) if x != 15], state.sequence
    assert proposed(folder) == waiting
    user.keys("F5")
    user.wait(lambda: state.sequence is not before and state.tracks)
    assert proposed(folder) == waiting

    go_to(user, 10)
    assert carry(user) == "You have labelled frame 16 yourself."
    user.keys("Shift+G")
    user.wait(lambda: user.window.tabs.review.grid.rows)
    user.press("Discard the proposals")
    assert not proposed(folder)
    assert len(keyframes(folder)) == 11


def test_a_box_is_carried_back_and_on_from_a_fix(review, unlabelled):
    folder, truth = unlabelled
    user = review(folder)
    go_to(user, 10)
    user.keys("Shift+W")
    drag_box(user, truth[10])
    user.keys("Ctrl+E")
    user.wait(lambda: not user.window.tabs.carrying.busy)
    before = stored_video(folder)
    assert proposed(folder) == list(range(10))
    assert before.stored(0).proposals[0].bounds == pytest.approx(truth[0], abs=3)

    go_to(user, 5)
    x, y, width, height = before.stored(5).proposals[0].bounds
    user.drag((x + width / 2, y + height / 2), (x + width / 2 + 3, y + height / 2 + 3))
    user.wait(lambda: not user.window.tabs.carrying.busy)
    after = stored_video(folder)
    renewed = [x for x in proposed(folder) if after.records[x] != before.records[x]]
    assert (list(keyframes(folder)), renewed) == ([5, 10], [0, 1, 2, 3, 4])


def test_accepting_leaves_the_proposals_of_an_earlier_carry_alone(user, root):
    video_view = user.tab.video_view
    for frames in (range(4), range(10, 15)):
        video_view.player.set_span(frames)
        go_to(user, frames.start)
        carry(user)
    go_to(user, 12)
    user.keys("E")
    assert list(keyframes(root)) == [11, 12]
    assert proposed(root) == [1, 2, 3, 13, 14]


def test_proposals_do_not_pass_to_another_video_of_the_same_name(user, root):
    state, video_view = user.tab.state, user.tab.video_view
    video_view.player.set_span(range(4))
    carry(user)
    assert proposed(root)
    (root / "b/IR.mp4").replace(root / "a/IR.mp4")
    before = state.sequence
    user.keys("F5")
    user.wait(lambda: state.sequence is not before and state.tracks)
    assert not any(video_view.editor.video.proposed.values())
