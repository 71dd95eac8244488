"""The masks that a user has accepted nearby in a flight. The next one is about as large."""

from contextlib import suppress

from skyloupe.core.annotation import Instance
from skyloupe.core.carried import marked_or_carried
from skyloupe.core.errors import SkyloupeError
from skyloupe.project.project import Project
from skyloupe.project.sequences.video_annotation import VideoAnnotation

_IMAGES = 3  # on each side
_FRAMES = 50
_ENOUGH_FRAMES = 3


def instances_near(project: Project, item: str) -> list[Instance]:
    """The masks of the images next to this one that belong to its flight."""
    flights, found = project.flights.known, list[Instance]()
    with suppress(SkyloupeError):  # a damaged file is reported when its own image is opened
        for step in range(-_IMAGES, _IMAGES + 1):
            if step and (other := flights.neighbour(item, step)):
                found += project.read(other)[0].instances
    return found


def instances_near_frame(video: VideoAnnotation, frame: int) -> list[Instance]:
    """The masks of the nearest frames that have any, including this one."""
    frames = range(frame - _FRAMES, frame + _FRAMES + 1)
    masked = (x for x in frames if x in video.records and video.records[x].instances)
    nearest = sorted(masked, key=lambda each: abs(each - frame))[:_ENOUGH_FRAMES]
    return [instance for each in nearest for instance in video.stored(each).instances]


def last_masked_before(video: VideoAnnotation, frame: int) -> int | None:
    """The nearest earlier frame that has masks. On a video, people annotate only some frames."""
    frames = range(frame - 1, frame - _FRAMES - 1, -1)
    stored = (x for x in frames if x in video.records)
    return next((x for x in stored if marked_or_carried(video.stored(x))), None)
