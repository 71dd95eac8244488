"""Evidence from where the target is and how it moves. The frames refine it, where there are any."""

from collections.abc import Iterator
from math import hypot

from skyloupe.core.track import Rect
from skyloupe.core.translation import join_text, tr
from skyloupe.features.tracking.causes import weights
from skyloupe.features.tracking.causes.case import Case, last_before
from skyloupe.features.tracking.causes.readings import Readings
from skyloupe.features.tracking.causes.tags import tagged
from skyloupe.features.tracking.causes.weights import evidence
from skyloupe.features.tracking.diagnosis import Cause, Evidence
from skyloupe.metrics.episodes import FailureKind

_BEFORE, _AFTER = 3, 1  # the frames round the onset in which a jump counts
_JUMP = 0.5  # of the target's size, in one frame
_MIN_JUMP = 3  # px
_DASH, _DASH_FRAMES = 0.8, 4  # of its size, in so many frames
_UNUSUAL = 3  # times its usual speed


def absence(case: Case, readings: Readings | None) -> Iterator[Evidence]:
    """The target is absent in the failure, or was when the tracker lost it."""
    first = max(0, case.onset - _BEFORE)
    span = slice(first, case.onset + _AFTER + 1)
    if all(present := case.truth.present[span].tolist()):
        return
    known = case.truth.known[span].tolist()
    gone = [first + i for i, each in enumerate(known) if each and not present[i]]
    if not gone or (case.is_misfit and case.episode.failure is not FailureKind.DRIFTED):
        return
    seen = last_before(case.baseline.visible, gone[-1])
    number = gone[0] if seen is None else seen + 1
    if seen is not None and _is_hidden(case, seen, readings):
        text = tr("The target is hidden from frame {frame}, with no sign that it left the picture.")
        yield evidence(Cause.OCCLUSION, weights.ABSENT, text.format(frame=number + 1))
    else:
        text = tr("The target is out of view from frame {frame}.")
        yield evidence(Cause.LEFT_VIEW, weights.ABSENT, text.format(frame=number + 1))


def at_the_edge(case: Case, readings: Readings) -> Iterator[Evidence]:
    """The frame's edge cuts the target."""
    numbers = case.samples if case.is_misfit else case.onset_samples
    size = readings.frame.width, readings.frame.height
    cut = [x for x in numbers if (box := case.truth.at(x)) and _room(box, size) < 1]
    if 2 * len(cut) > len(numbers):
        box = case.result.at(cut[0])
        sticks_out = case.is_misfit and box and _room(box, size) < -0.25 * min(box[2:])
        text = tr("The edge of the picture cuts the label on frame {frame}.")
        ratio = weights.ABSENT if sticks_out else weights.AT_THE_EDGE
        yield evidence(Cause.LEFT_VIEW, ratio, text.format(frame=cut[0] + 1))


def jump(case: Case, readings: Readings | None) -> Iterator[Evidence]:
    """The target moves in the picture much faster than it did on the right frames."""
    if case.episode.failure is FailureKind.FALSE_PRESENCE or not (move := _fastest(case)):
        return
    ratio, first, last = move
    is_centred = case.episode.failure is FailureKind.WRONG_SCALE
    ratio = min(ratio, weights.CIRCUMSTANTIAL if is_centred else weights.JUMP)
    dx, dy = (case.truth.centres[last] - case.truth.centres[first]).tolist()
    shift = readings.camera_shift(case, first, last) if readings else None
    if shift is None:
        cause = Cause.SUDDEN_JUMP
        text = tr("The target, or the camera, moves {moved:.0f} px a frame at frame {frame}.")
    elif hypot(*shift) >= hypot(dx - shift[0], dy - shift[1]):
        cause, (dx, dy) = Cause.CAMERA_MOTION, shift
        text = tr("The camera moves {moved:.0f} px a frame at frame {frame}.")
    else:
        cause, dx, dy = Cause.FAST_TARGET, dx - shift[0], dy - shift[1]
        text = tr("The target moves {moved:.0f} px a frame at frame {frame}.")
    text = join_text(
        " ", [text, tr("The target is {size:.0f} px across, and usually moves {usual:.1f} px.")]
    )
    moved, size = hypot(dx, dy) / (last - first), case.truth.sizes[first]
    text = text.format(moved=moved, frame=last + 1, size=size, usual=case.baseline.speed)
    yield evidence(cause, ratio, text)


def _fastest(case: Case) -> tuple[float, int, int] | None:
    """The move near the onset that most exceeds its threshold: that ratio, and its two frames."""
    start = max(0, case.onset - _BEFORE - 1)
    span = slice(start, case.onset + _AFTER + 1)
    if max(case.truth.speeds[span].tolist()) * _DASH_FRAMES**0.5 < _MIN_JUMP:
        return None  # as with most failures, and it saves finding the usual speed
    centres, sizes = case.truth.centres[span].tolist(), case.truth.sizes[span].tolist()
    usual, moves = _UNUSUAL * case.baseline.speed, []
    for frames, share in ((1, _JUMP), (_DASH_FRAMES, _DASH)):
        for first, last in enumerate(range(frames, len(sizes))):
            if sizes[first] and sizes[last]:
                (x, y), (u, v) = centres[first], centres[last]
                threshold = max(share * sizes[first], usual * frames, _MIN_JUMP * frames**0.5)
                moves.append((hypot(u - x, v - y) / threshold, start + first, start + last))
    return fastest if moves and (fastest := max(moves))[0] >= 1 else None


def _is_hidden(case: Case, seen: int, readings: Readings | None) -> bool:
    """Whether a target that is absent after frame `seen` is behind something, not out of view."""
    tags, (x, y, width, height) = tagged(case.baseline.attributes), case.truth.boxes[seen].tolist()
    may_hide, may_leave = Cause.OCCLUSION in tags, Cause.LEFT_VIEW in tags
    if may_hide != may_leave and not (may_hide and readings):
        return may_hide
    if readings:
        size = readings.frame.width, readings.frame.height
    else:  # the picture reaches at least as far as the labels do
        size = (case.truth.boxes[:, :2] + case.truth.boxes[:, 2:]).max(axis=0).tolist()
    reach = 0.5 * case.truth.sizes[seen] + 2 * case.truth.speeds[seen]
    shift = readings.camera_shift(case, seen, seen + 1) if readings else None
    dx, dy = shift or (0, 0)
    if _room((x + dx, y + dy, width, height), size) < reach:
        return False
    # A camera that swings far leaves two frames with nothing in common, and so no shift.
    return may_hide or shift is not None


def _room(box: Rect, size: tuple[float, float]) -> float:
    """How far a box is from the nearest edge of the picture."""
    x, y, width, height = box
    return min(x, y, size[0] - x - width, size[1] - y - height)
