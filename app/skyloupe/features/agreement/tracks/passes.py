"""Opening each annotator's tracks, from the names and paths that a user gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.features.comparison.opening import Source
from skyloupe.project.annotators import same_annotator
from skyloupe.project.project import find_annotator
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.sequences.video_document import VideoDocument
from skyloupe.project.sequences.video_sets import is_video_set
from skyloupe.project.store import Store
from skyloupe.project.stored_files import VIDEOS


@dataclass(frozen=True, slots=True, eq=False)
class TrackPass:
    """One annotator's work on a set of videos, or a folder of track files."""

    name: str
    videos: SequenceSet
    annotator: str | None = None  # None for a folder

    def documents(self) -> dict[str, VideoDocument]:
        """By the video's name. An annotator has only the videos that they have worked on."""
        videos = self.videos
        if self.annotator is None:
            return {x.name: videos.document(x) for x in videos.sequences}
        found = {x.name: videos.saved_pass(x, self.annotator) for x in videos.sequences}
        return {name: document for name, document in found.items() if document}


def passes_in(videos: SequenceSet) -> list[TrackPass]:
    return [TrackPass(name, videos, name) for name in videos.annotators()]


def are_tracks(sources: Sequence[Source], project: Path | None) -> bool:
    """Whether the sources have tracks on video, and no work on stills."""
    names = [x for x in sources if isinstance(x, str) and x.strip()]
    store = Store.open(project) if project else None
    if store and any(find_annotator(store, name) for name in names):
        return False
    if store and not all(Path(name).exists() for name in names):
        return (store.folder / VIDEOS).is_dir()
    return bool(sources) and all(
        str(x).strip() and Path(x).exists() and is_video_set(Path(x), None) for x in sources
    )


def open_passes(sources: Sequence[Source], project: Path | None) -> list[TrackPass]:
    """A string is an annotator of `project`, or else a path."""
    store = Store.open(project) if project else None
    known = passes_in(SequenceSet(store.media, project=store.folder)) if store else []
    stems = [Path(source).name for source in sources]
    passes = []
    for source, stem in zip(sources, stems, strict=True):
        wanted = store.aliases.annotator(source) if store and isinstance(source, str) else ""
        named = [x for x in known if wanted.strip() and same_annotator(x.name, wanted)]
        if not (named or Path(source).exists()):
            text = tr("{source}: neither a folder nor an annotator of a video ({names})")
            names = ", ".join(x.name for x in known) or tr("nobody yet")
            raise SkyloupeError(text.format(source=source, names=names))
        name = stem if stem and stems.count(stem) == 1 else str(source)
        passes.append(named[0] if named else TrackPass(name, SequenceSet(Path(source))))
    return passes
