"""The tracks of videos, as CVAT's XML, as MOTChallenge's text, or as a benchmark's label file."""

from contextlib import closing, suppress
from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.places import with_place
from skyloupe.core.track import Flags, Rect, describe_frames, runs_of
from skyloupe.core.translation import tr
from skyloupe.core.wording import listed
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.features.datasets.export.staging import staged
from skyloupe.formats import cvat_tracks, mot_tracks, track_files
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.formats.layouts.sequences.discovery import (
    is_labelled_footage,
)
from skyloupe.formats.video_tracks import VideoTrack, VideoTracks
from skyloupe.media.folders import fold
from skyloupe.media.output_guard import OutputGuard
from skyloupe.project.dataset import describe_skipped
from skyloupe.project.dataset_rule import HeldBackError
from skyloupe.project.record_file import UnusableFileError
from skyloupe.project.records import TooNewError
from skyloupe.project.sequences.sequence import Sequence
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.sequences.video_annotation import VideoAnnotation
from skyloupe.project.sequences.video_document import VideoDocument


def export_tracks(
    truth: SequenceSet, destination: Path, to: FormatName, *, include_unfinished: bool, force: bool
) -> ExportResult:
    """Writes `<sequence>.xml` for each, or MOTChallenge's folder `<sequence>`."""
    result = ExportResult(warnings=list(truth.notices), layout=truth.layout)
    is_mot = to is FormatName.MOT
    files = _by_file_name(truth.sequences, "" if is_mot else ".xml")
    for name in files:
        written = destination / name / mot_tracks.TRUTH if is_mot else destination / name
        for path in (destination / name, written):
            truth.refuse_own_file(path)
        if not is_mot:
            OutputGuard().check(written, lambda path: not is_labelled_footage(path))
    export = _export_mot_folder if is_mot else export_labels
    with staged(destination, list(files), force=force) as folder:
        for name, sequence in files.items():
            try:
                document = truth.document(sequence)
                result.warnings.extend(
                    export(document, folder / name, include_unfinished=include_unfinished)
                )
                result.exported.append(sequence.name)
            except SkyloupeError as problem:
                result.failed[sequence.name] = str(problem)
        if not result.exported:
            raise SkyloupeError(
                listed(tr("Nothing was exported."), list(result.failed.values()), 20)
            )
    return result


def export_labels(
    document: VideoDocument, path: Path, *, include_unfinished: bool = False
) -> list[str]:
    """Writes all tracks to an .xml or a .txt, and the target's to a .json. Says what it lost."""
    sequence, suffix = document.sequence, path.suffix.lower()
    if suffix in (".xml", ".txt"):
        tracks = _tracks_to_export(document, include_unfinished)
        (cvat_tracks.write if suffix == ".xml" else mot_tracks.write_rows)(path, tracks)
        return _remarks(document, tracks, keeps_masks=suffix == ".xml")
    video = _usable(document, sequence.problem)
    with video.lock:
        target, known = video.target()
    _refuse_gaps(sequence, known := document.up_to_last_label(known), "")
    target = target.resized(len(known))
    track_files.write_labels(path, target, sequence.labels.extras if sequence.labels else {})
    return _remarks(document, VideoTracks([], 0), keeps_masks=False)


def describe_gaps(gaps: list[range]) -> str:
    text = tr("Nothing is said of frames {frames}, and in the export they look empty.")
    return (
        text.format(frames=", ".join(map(describe_frames, gaps[:5])) + " …" * (len(gaps) > 5))
        if gaps
        else ""
    )


def _export_mot_folder(
    document: VideoDocument, path: Path, *, include_unfinished: bool = False
) -> list[str]:
    tracks, rate = _tracks_to_export(document, include_unfinished), None
    with suppress(SkyloupeError), closing(document.sequence.open_frames()) as frames:
        rate = frames.rate if frames.path.is_file() else None
    mot_tracks.write_folder(path, tracks, rate)
    return _remarks(document, tracks, keeps_masks=False)


def _tracks_to_export(document: VideoDocument, include_unfinished: bool) -> VideoTracks:
    sequence, video = document.sequence, document.video  # reading it may find a problem
    _usable(document, sequence.problem if sequence.is_unusable else None)
    with video.lock:
        known, tracks = document.up_to_last_label(video.known_frames()), _all_tracks(video)
    if not (include_unfinished and known.any()):
        advice = tr("To export the tracks as they are, add --include-unfinished.")
        _refuse_gaps(sequence, known, advice)
    return VideoTracks(tracks, len(known), sequence.frame_size(), gaps=~known)


def _usable(document: VideoDocument, problem: SkyloupeError | None) -> VideoAnnotation:
    video = document.video
    if problem:
        raise problem
    if isinstance(document.problem, UnusableFileError | TooNewError | HeldBackError):
        raise document.problem  # or its edits would be left out
    return video


def _refuse_gaps(sequence: Sequence, known: Flags, advice: str) -> None:
    """Every format would turn "nobody has looked" into "nothing is there"."""
    if not known.any():
        raise SkyloupeError(tr("{video}: has no labels").format(video=sequence.name))
    if gaps := runs_of(~known):
        text = tr(
            "{video}: nothing is said of frames {frames}. Give them boxes, or mark them as absent."
        ).format(video=sequence.name, frames=describe_frames(gaps[0]))
        raise SkyloupeError(f"{text} {advice}".strip())


def _remarks(document: VideoDocument, written: VideoTracks, *, keeps_masks: bool) -> list[str]:
    masks = sum(isinstance(x, Mask) for track in written.tracks for x in track.shapes.values())
    boxed = tr("Masks are written as their boxes ({count:,}).").format(count=masks)
    remarks = (
        describe_skipped(document.left_out()),
        boxed if masks and not keeps_masks else "",
        "" if written.gaps is None else describe_gaps(runs_of(written.gaps)),
    )
    return [with_place(document.sequence.name, remark) for remark in remarks if remark]


def _all_tracks(video: VideoAnnotation) -> list[VideoTrack]:
    shapes: dict[str | None, dict[int, Rect | Mask]] = {track: {} for track in video.used_tracks}
    for frame in range(video.length()):
        for each in video.at(frame).objects:
            shapes[each.track][frame] = each.mask or each.bounds
    return [VideoTrack(video.tracks[x].class_name, y) for x, y in shapes.items() if x and y]


def _by_file_name(sequences: list[Sequence], suffix: str) -> dict[str, Sequence]:
    files: dict[str, tuple[str, Sequence]] = {}
    for sequence in sequences:
        name = f"{'_'.join(PurePosixPath(sequence.name).parts)}{suffix}"
        if (other := files.setdefault(fold(name), (name, sequence))[1]) is not sequence:
            text = tr("{first} and {second} would both be written as {name}. Rename one.")
            raise SkyloupeError(text.format(first=other.name, second=sequence.name, name=name))
    return dict(files.values())
