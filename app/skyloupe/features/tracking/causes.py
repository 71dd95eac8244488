"""The likely cause of a failure, from the labels and, where there are any, the frames."""

from collections.abc import Collection
from math import hypot

from skyloupe.core.track import Track
from skyloupe.features.tracking.diagnosis import Cause, CropRole, Diagnosis, Evidence, EvidenceCrop
from skyloupe.media.frames import Frames
from skyloupe.metrics.episodes import Episode, FailureKind
from skyloupe.metrics.imagery import as_grey, camera_shift, contrast

BEFORE, AFTER = 4, 2  # the frames round an episode's start that are examined
TINY_SIDE = 10  # px, as in Anti-UAV410
FAST_SHARE = 0.5  # of the target's size, in one frame
MIN_CAMERA_MOVE = 3  # px
LOW_CONTRAST = 3  # standard deviations of the surroundings


def diagnose(
    episode: Episode, result: Track, truth: Track, frames: Frames | None = None
) -> Diagnosis:
    start = episode.frames.start
    window = slice(max(0, start - BEFORE), start + AFTER + 1)
    evidence = {}
    absent = episode.failure is FailureKind.FALSE_PRESENCE
    hidden = truth.known[window] & ~truth.present[window]
    if absent or hidden.any():
        gone = start if absent else window.start + int(hidden.argmax())
        evidence[Cause.LEFT_VIEW] = f"The target is out of view or hidden on frame {gone + 1}."
    sizes = [size for size in truth.sizes[window].tolist() if size]
    size = min(sizes, default=0)
    if 0 < size < TINY_SIDE:
        evidence[Cause.TINY_TARGET] = f"The target is {int(size)} px across."
    speeds = dict(enumerate(truth.speeds[window].tolist(), window.start))
    measured: Collection[int] = ()
    if frames is not None:
        found, own_speeds = _measure(frames, truth, list(speeds), size, start)
        evidence, speeds, measured = evidence | found, speeds | own_speeds, own_speeds
    fastest = max(speeds, key=speeds.__getitem__)
    if size and speeds[fastest] >= FAST_SHARE * size:
        known = fastest in measured
        evidence[Cause.FAST_TARGET if known else Cause.SUDDEN_JUMP] = (
            f"The target moves {speeds[fastest]:.0f} px on frame {fastest + 1}, "
            f"{speeds[fastest] / size:.1f} times its size{'' if known else ', or the camera does'}."
        )
    weighed = tuple(Evidence(cause, 1, evidence[cause]) for cause in Cause if cause in evidence)
    places = (
        (CropRole.BEFORE, start - 1, truth),
        (CropRole.AT_FAILURE, start, truth),
        (CropRole.FOLLOWED, start, result),
    )
    crops = (EvidenceCrop(role, x, box) for role, x, track in places if (box := track.at(x)))
    return Diagnosis(weighed, tuple(crops), frames is None)


def _measure(
    frames: Frames, truth: Track, window: list[int], size: float, start: int
) -> tuple[dict[Cause, str], dict[int, float]]:
    """The evidence from the frames, and the target's speeds less the camera's, where known."""
    numbers = range(max(0, window[0] - 1), min(window[-1] + 1, len(frames)))
    greys = {number: as_grey(frames[number]) for number in numbers}
    evidence, camera_moves, speeds = {}, {}, {}
    for number in numbers[1:]:
        boxes = truth.at(number - 1), truth.at(number)
        same_size = greys[number - 1].shape == greys[number].shape
        if same_size and (shift := camera_shift(greys[number - 1], greys[number], boxes)):
            camera_moves[number] = hypot(*shift)
            if all(boxes):
                own = truth.centres[number] - truth.centres[number - 1] - shift
                speeds[number] = min(truth.speeds[number], hypot(*own))
    worst = max(camera_moves, key=camera_moves.__getitem__, default=0)
    if camera_moves and camera_moves[worst] >= max(MIN_CAMERA_MOVE, FAST_SHARE * size):
        evidence[Cause.CAMERA_MOTION] = (
            f"The camera moves {camera_moves[worst]:.0f} px on frame {worst + 1}."
        )
    early = ((number, truth.at(number)) for number in numbers if number >= start)
    ratios = [x for number, box in early if box and (x := contrast(greys[number], box)) is not None]
    if ratios and (ratio := sum(ratios) / len(ratios)) < LOW_CONTRAST:
        evidence[Cause.LOW_CONTRAST] = (
            f"The target differs from its surroundings by only {ratio:.1f} times their variation."
        )
    return evidence, speeds
