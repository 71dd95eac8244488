"""Frames with their boxes burnt in: a filmstrip round a failure, and a clip of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from skyloupe.core.colours import DISPUTED, TRUTH, series_colour
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.track import Track
from skyloupe.core.translation import tr
from skyloupe.core.view import View
from skyloupe.features.tracking.review import Review
from skyloupe.media.clips import write_clip
from skyloupe.media.display import Display, Enhancement
from skyloupe.media.frames import Frames
from skyloupe.media.palettes import Colouring
from skyloupe.media.picture import Rgb
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.reports.fonts import CJK_FONT_FILE

STRIP_OFFSETS = -5, -2, -1, 0, 2, 6
CLIP_MARGIN = 25  # frames before and after

_CLIP_WIDTH = 640  # at least, so that thin lines and text survive compression


@dataclass(frozen=True, slots=True)
class ColouredTrack:
    name: str
    colour: str
    track: Track


def tracks_on(review: Review, sequence: Sequence) -> list[ColouredTrack]:
    """The truth first, as far as it is known, and then each tracker that has a result."""
    if review.rules.corrected or not sequence.labels:
        truth, known = review.truth.document(sequence).video.target()
        truth = Track(truth.boxes, truth.present, ~known)
    else:
        truth = sequence.labels.track.unlabelled_up_to(sequence.length)
    drawn = [ColouredTrack("truth", TRUTH, truth)]
    for index, (tracker, runs) in enumerate(review.runs.items()):
        if track := runs[sequence].track:
            drawn.append(ColouredTrack(tracker.name, series_colour(index), track))
    return drawn


def filmstrip(
    frames: Frames, tracks: list[ColouredTrack], start: int, look: Colouring, side: int
) -> dict[int, Rgb]:
    """Close-ups by frame. All show one place, so that a jerk of the camera can be seen."""
    numbers = [start + offset for offset in STRIP_OFFSETS if 0 <= start + offset < len(frames)]
    boxes = next(
        filter(None, ([x for n in numbers if (x := each.track.at(n))] for each in tracks)), []
    )
    strip = {}
    for number in numbers:
        display = Display(look.apply(frames[number]))
        corners = np.array(boxes or [display.picture.frame.rect], float)
        low, high = corners[:, :2].min(axis=0), (corners[:, :2] + corners[:, 2:]).max(axis=0)
        reach = max((high - low).max() + 1.5 * corners[:, 2:].max() * bool(boxes), 40)
        x, y = ((low + high) / 2).tolist()
        image = _draw(display, View((x, y), side / reach, side, side), tracks, number)
        ImageDraw.Draw(image).text(
            (3, 1),
            str(number + 1),
            DISPUTED if number == start else "white",
            font_size=max(10, side / 8),
            stroke_width=1,
            stroke_fill="black",
        )
        strip[number] = np.asarray(image)
    return strip


def export_clip(
    path: Path,
    frames: Frames,
    tracks: list[ColouredTrack],
    span: range,
    look: Colouring,
    title: str,
    on_progress: OnProgress | None = None,
) -> None:
    if path.suffix.lower() != ".mp4":
        raise SkyloupeError(tr("{path}: a clip's name must end in .mp4").format(path=path))
    numbers = range(max(0, span.start - CLIP_MARGIN), min(span.stop + CLIP_MARGIN, len(frames)))
    height, width = frames[numbers.start].shape[:2]
    zoom = max(1, round(_CLIP_WIDTH / width))
    view = View((width / 2, height / 2), zoom, width * zoom // 2 * 2, height * zoom // 2 * 2)
    font = ImageFont.truetype(CJK_FONT_FILE, 14)  # Pillow's own has only Latin letters

    def render(number: int) -> Rgb:
        if on_progress:
            on_progress(number - numbers.start, len(numbers))
        image = _draw(Display(look.apply(frames[number])), view, tracks, number)
        lines = [(f"{title}, frame {number + 1}{' *' if number in span else ''}", TRUTH)]
        lines += [(x.name + ("" if x.track.at(number) else ": absent"), x.colour) for x in tracks]
        pen = ImageDraw.Draw(image)
        for row, (text, colour) in enumerate(lines):  # on plates, as footage has text of its own
            top = view.height - 18 * (len(lines) - row)
            pen.rectangle((0, top, pen.textlength(text, font) + 10, top + 18), "black")
            pen.text((5, top), text, colour, font)
        return np.asarray(image)

    write_clip(path, map(render, numbers), (view.width, view.height), frames.rate)


def _draw(display: Display, view: View, tracks: list[ColouredTrack], frame: int) -> Image.Image:
    pixels = np.zeros((view.height, view.width, 3), np.uint8)
    if rendered := display.render(view, Enhancement()):
        pixels[rendered[0].slices] = rendered[1]
    image = Image.fromarray(pixels)
    pen, limit = ImageDraw.Draw(image), max(view.width, view.height) + 9
    for each in tracks:
        if box := each.track.at(frame):
            x, y, width, height = box
            corners = np.clip(
                (*view.to_screen(x, y), *view.to_screen(x + width, y + height)), -9, limit
            )
            pen.rectangle(
                (corners + np.array([-1, -1, 0, 0])).round().tolist(),
                outline=each.colour,
                width=1 + view.width // _CLIP_WIDTH,
            )
    return image
