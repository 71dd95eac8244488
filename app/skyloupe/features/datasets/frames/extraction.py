"""Writing a video's frames as images to annotate. An interrupted run can be resumed."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import file_errors, remove, write_output
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.translation import tr
from skyloupe.features.datasets.frames.in_use import is_annotated
from skyloupe.features.datasets.frames.screening import (
    FrameInterval,
    Pixels,
    SampledFrame,
    open_video,
    screen,
    thumbnail_of,
)
from skyloupe.media.decoding import encode_image
from skyloupe.media.flight import FlightTags
from skyloupe.media.folders import STORE_FOLDER, fold, natural_order
from skyloupe.media.frame_origin import FrameOrigin, exif_with, read_origin
from skyloupe.media.frames import (
    UNREAD_VIDEO_SUFFIXES,
    VIDEO_SUFFIXES,
    video_digest,
    without_copies,
)
from skyloupe.media.output_guard import OutputGuard

Outcome = Literal["written", "kept", "skipped", "failed"]


class NameClashError(SkyloupeError):
    """Another video's frames have the names that these would get. Forcing replaces them."""


@dataclass(frozen=True, slots=True)
class ExtractedFrame:
    """The result for one frame. "kept" means that an earlier run wrote it."""

    video: str
    sample: SampledFrame | None  # none if the video cannot be opened
    outcome: Outcome
    file: Path | None = None
    problem: str | None = None
    thumbnail: bytes = b""

    def as_row(self) -> dict[str, object]:
        about = asdict(self.sample) if self.sample else dict.fromkeys(SampledFrame.__annotations__)
        result = {"file": self.file, "outcome": self.outcome, "problem": self.problem}
        del about["flight"]
        flight = (self.sample and self.sample.flight) or FlightTags()
        return {"video": self.video, **about, **result, **flight.logged()}


class FrameWriter:
    """Writes one video's frames to a folder. The constructor refuses an unsuitable folder."""

    def __init__(
        self, video: Path, output: Path, name: str = "", *, png: bool = False, force: bool = False
    ) -> None:
        """`name` is the video's path below a folder of videos, which the frames then keep."""
        self.video, self.name, self._png, self._force = video, name or video.name, png, force
        self._folder, self._digest = output / Path(self.name).parent, video_digest(video)
        pattern = re.compile(rf"{re.escape(fold(video.stem))}_\d{{6,}}\.(jpg|png)")
        with file_errors(self._folder, "read"):
            if output.is_file():
                message = tr("{path}: a file, where the folder of frames should go")
                raise SkyloupeError(message.format(path=output))
            there = sorted(self._folder.iterdir()) if self._folder.exists() else []
        frames = {x: read_origin(x) for x in there if pattern.fullmatch(fold(x.name))}
        self._others = [x for x, origin in frames.items() if not self._is_own(x, origin)]
        for path in self._others:
            OutputGuard([video]).check(path, lambda file: frames[file] is not None)
        if frames and (force or self._others) and is_annotated(self._folder, list(frames)):
            if self._others:
                text = tr(
                    "{file}: not this frame of {video}, and never replaced, since there are "
                    "annotations here. Choose another folder."
                )
                raise SkyloupeError(text.format(file=self._others[0], video=video))
            self._force = False  # these frames are annotated now, so they must stay as they are
        if self._others and not force:
            text = tr("{file}: already exists, and is not this frame of {video}.")
            raise NameClashError(text.format(file=self._others[0], video=video))

    def _is_own(self, path: Path, origin: FrameOrigin | None) -> bool:
        index = int(path.stem.rpartition("_")[2])
        return origin is not None and (origin.digest, origin.index) == (self._digest, index)

    def _remove_others(self) -> None:
        """Removes all of another video's frames, so that the two videos do not mix."""
        with file_errors(self._folder, "written"):
            while self._others:
                remove(self._others.pop(), patient=True)

    def write(self, sample: SampledFrame, pixels: Pixels) -> tuple[Outcome, Path]:
        self._remove_others()
        png = self._png or pixels.dtype != np.uint8
        path = self._folder / f"{self.video.stem}_{sample.index:06d}.{'png' if png else 'jpg'}"
        if (other := path.with_suffix(".jpg" if png else ".png")).exists():
            text = tr(
                "{file}: this frame is already there in another format. Choose another folder."
            )
            raise SkyloupeError(text.format(file=other))
        origin = FrameOrigin(self.name, sample.index, self._digest)
        if not self._force and self._is_own(path, read_origin(path)):
            return "kept", path
        image, exif = Image.fromarray(pixels), exif_with(origin, sample.flight)
        if png:
            data = encode_image(image, "PNG", exif=exif, compress_level=3)
        else:  # with colour at full resolution, which a tiny target needs
            data = encode_image(image, "JPEG", exif=exif, quality=95, subsampling=0)
        write_output(path, data)
        return "written", path


def find_videos(source: Path, on_notice: Callable[[str], object]) -> dict[str, Path]:
    """The videos at a path, by the name that their frames will record. Those left out are named."""
    if not source.is_dir():
        if not source.exists():
            raise SkyloupeError(f"{source}: there is no such video or folder")
        return {source.name: source}
    suffixes = VIDEO_SUFFIXES | UNREAD_VIDEO_SUFFIXES
    files = (x for x in source.rglob("*") if x.suffix.lower() in suffixes and x.is_file())
    found = [
        path
        for path in sorted(
            (x.relative_to(source) for x in files), key=lambda x: natural_order(x.as_posix())
        )
        if not any(part.startswith(".") or fold(part) == STORE_FOLDER for part in path.parts)
    ]
    readable = (x for x in found if x.suffix.lower() in VIDEO_SUFFIXES)
    videos = {}
    for namesakes in grouped((fold(str(x.with_suffix(""))), x) for x in readable).values():
        first, *others = (each.as_posix() for each in without_copies(namesakes))
        if others:
            raise SkyloupeError(
                f"{source}: {first} and {others[0]} would give frames of the same name. Rename one."
            )
        videos[first] = source / first
    for path in (x for x in found if x.as_posix() not in videos):
        if path.suffix.lower() in VIDEO_SUFFIXES:
            text = tr("{video}: left out, as a copy of the video with the same name.")
        else:
            text = tr("{video}: left out, since this kind of video is not read from a folder.")
        on_notice(text.format(video=source / path))
    if not videos:
        raise SkyloupeError(f"{source}: holds no videos, such as .mp4, .mov, .avi or .mkv files")
    return videos


def frame_writers(
    videos: dict[str, Path], output: Path, *, png: bool, force: bool
) -> list[FrameWriter]:
    """A writer for each video, so that a clash of names is refused before anything is written."""
    try:
        return [FrameWriter(x, output, name, png=png, force=force) for name, x in videos.items()]
    except NameClashError as error:
        raise SkyloupeError(f"{error} Choose another folder, or add --force.") from error


def extract_frames(
    writer: FrameWriter,
    interval: FrameInterval,
    on_progress: OnProgress,
    on_notice: Callable[[str], object],
    *,
    skip_flagged: bool = False,
    thumbnails: bool = False,
) -> Iterator[ExtractedFrame]:
    """Samples and writes frames. A bad video or frame is reported, and stops nothing."""
    try:
        video = open_video(writer.video)
    except SkyloupeError as problem:
        yield ExtractedFrame(writer.name, None, "failed", problem=str(problem))
        return
    with closing(video):
        indices = interval.indices(video)
        for done, (sample, pixels) in enumerate(screen(video, indices, on_notice), 1):
            thumbnail = thumbnail_of(pixels) if thumbnails and pixels is not None else b""
            if pixels is None:
                yield ExtractedFrame(writer.name, sample, "failed", problem=sample.problem)
            elif skip_flagged and sample.flag:
                yield ExtractedFrame(writer.name, sample, "skipped", thumbnail=thumbnail)
            else:
                outcome, file = writer.write(sample, pixels)
                yield ExtractedFrame(writer.name, sample, outcome, file, thumbnail=thumbnail)
            on_progress(done, len(indices))


def save_frames(
    writer: FrameWriter, samples: Sequence[SampledFrame], on_progress: OnProgress
) -> list[Path]:
    """Writes the frames that the user has chosen, and returns their files."""
    with closing(open_video(writer.video)) as video:
        return [writer.write(x, video[x.index])[1] for x in with_progress(samples, on_progress)]
