"""Who has annotated a video, and whose work counts where nobody is named."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.project.annotators import annotator_id, distinct, login_name
from skyloupe.project.dataset_rule import HeldBackError, HoldReason
from skyloupe.project.record_file import RecordFile
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.track_index import VideoLink, describe_second_version
from skyloupe.project.sequences.video_document import VideoDocument
from skyloupe.project.sequences.video_files import OWN_FILE, TRACKS_FILE, TracksRecord


def annotators_of(link: VideoLink) -> list[str]:
    """The names of those who have saved work on a video."""
    folders = sorted(link.folder.glob("[!.]*/")) if link.id else ()
    names = (name_in(folder) for folder in folders if annotator_id(folder.name) == folder.name)
    return list(distinct(map(link.store.aliases.annotator, names)))


def unedited(sequence: Sequence, link: VideoLink) -> VideoDocument:
    """What every annotator starts from, which is the video's label file if it has one."""
    return VideoDocument(sequence, link, "(nobody)")


def only_pass(sequence: Sequence, link: VideoLink) -> VideoDocument:
    """The work of the one annotator who has changed a video. Several that differ are a problem."""
    passes = [VideoDocument(sequence, link, name) for name in annotators_of(link)]
    if len(passes) < 2:
        return passes[0] if passes else VideoDocument(sequence, link, login_name())
    start = _marks(unedited(sequence, link))
    changed = [x for x in passes if _marks(x) != start or x.problem] or passes[:1]
    if any(_marks(each) != _marks(changed[0]) or each.problem for each in changed[1:]):
        text = tr("{video}: annotated differently by {names}. Choose one with --annotator.")
        names = ", ".join(each.annotator for each in changed)
        changed[0].problem = HeldBackError(
            text.format(video=sequence.name, names=names), HoldReason.DIFFERING_PASSES
        )
    return changed[0]


def second_versions(link: VideoLink) -> Iterator[str]:
    """Notices on the copies that a sync program has made of a video's files."""
    for path in sorted(link.folder.glob("*/[!.]*.json")) if link.id else ():
        own = link.store.aliases.ids_of(path.parent.name)  # several, for merged annotators
        in_use = next((each for each in own if (link.folder / each).is_dir()), None)
        if not OWN_FILE.fullmatch(path.name) or in_use != path.parent.name:
            yield describe_second_version(path)


def name_in(folder: Path) -> str:
    """The name of the annotator whose folder it is, as that was saved."""
    with suppress(SkyloupeError):  # reported by the document that opens it
        record = RecordFile(folder / TRACKS_FILE, TracksRecord).read()
        if record and annotator_id(record.annotator) == folder.name:
            return record.annotator
    return folder.name


def _marks(document: VideoDocument) -> object:
    """What exports and scores would see of it. Flags and proposals are left out."""
    video = document.video
    frames = {
        frame: (x.status.finished, [(y.track, y.mask, y.box, y.linked) for y in x.objects])
        for frame, x in video.records.items()
        if x.objects or x.status.finished
    }
    return frames, {x: y for x, y in video.tracks.items() if y.absent or video.keyframes[x].at}
