"""Checks that a result was made from the video and the tracker's files as they are now."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.tracking import LoadedFile, LoadedFiles
from skyloupe.core.translation import tr
from skyloupe.features.tracking.runs import Run
from skyloupe.formats.layouts.sequences.recording import MAX_DEPTH
from skyloupe.media.footage import footage_digest
from skyloupe.media.picture import sha256_of
from skyloupe.project.sequences.run_folder import RunFolder, RunRecord
from skyloupe.project.sequences.turning import Turn


class SourceCheck:
    """Compares results with their videos, reading each once. A result with no record passes."""

    def __init__(self) -> None:
        self._record_in, self._digest_of = cache(_record_in), cache(footage_digest)

    def problem_with(self, run: Run, files: list[Path]) -> SkyloupeError | None:
        media, (record, name) = run.sequence.recording.media, self._record_of(run, files)
        source = record and record.source_of(name)
        if not source or self._digest_of(media) in (None, source.digest):
            return None
        text = tr("{result}: made from another video than {video}. Run the tracker again.")
        return SkyloupeError(text.format(result=(files or [run.tracker.folder])[0], video=media))

    def turn_for(self, run: Run, files: list[Path]) -> Turn | None:
        """What turns a result to match the video, if its tracker saw the frames another way up."""
        record, name = self._record_of(run, files)
        made_on = record and record.orientation_of(name)
        return Turn.between(made_on, run.sequence.orientation) if made_on else None

    def _record_of(self, run: Run, files: list[Path]) -> tuple[RunRecord | None, str]:
        """The nearest run record above a result file, and the result's name in it."""
        if not files:  # an unfinished run, which is read from its trace
            return run.record, run.sequence.name
        result = files[0].absolute()
        for folder in result.parents[: MAX_DEPTH + 1]:
            if record := self._record_in(folder):
                return record, result.relative_to(folder).with_suffix("").as_posix()
        return None, ""


def edited_files(folder: RunFolder, record: RunRecord) -> list[str]:
    """The files of a run's tracker that were edited since. It runs none of them."""
    now = _files_now(folder, record)
    return [name for name, file in now.items() if file.sha256 != record.files[name]]


def files_to_compare(folder: RunFolder, record: RunRecord, loaded: LoadedFiles) -> LoadedFiles:
    """What a tracker has just loaded, and what it went on to import during the earlier run."""
    earlier = _files_now(folder, record)
    is_same_place = all(earlier.get(name, file).path == file.path for name, file in loaded.items())
    return earlier | loaded if is_same_place else loaded


def _files_now(folder: RunFolder, record: RunRecord) -> LoadedFiles:
    """The files of a run's tracker that are still where this computer ran them."""
    note, files = folder.tracker_note(record), {}
    for name, path in note.paths.items() if note else ():
        with suppress(SkyloupeError):
            files[name] = LoadedFile(path, sha256_of(Path(path)))
    return files


def _record_in(folder: Path) -> RunRecord | None:
    with suppress(SkyloupeError):  # reported with the tracker's settings
        return RunFolder(folder).read_record()
    return None
