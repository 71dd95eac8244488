"""A tracker's folder of results."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.track import Track
from skyloupe.features.comparison.dataset_folders import own_name
from skyloupe.features.comparison.names import display_names, method_names
from skyloupe.formats import track_files
from skyloupe.formats.layouts.sequences.discovery import holds_footage
from skyloupe.formats.layouts.sequences.recording import SkipFolder
from skyloupe.formats.layouts.sequences.results import match_results
from skyloupe.project.sequences.sequence_set import SequenceSet


@dataclass(frozen=True, slots=True)
class TrackerResults:
    folder: Path  # or one result file
    name: str
    trained: bool = False  # on the benchmark that it is scored on
    corners: bool = False  # its boxes are x1, y1, x2, y2
    zeros_absent: bool = False
    old_name: str | None = None  # if the user chose `name`

    def read(self, path: Path, truth: Track | None, warn: Callable[[str], None]) -> Track:
        return track_files.read_result(
            path, truth, corners=self.corners, zeros_absent=self.zeros_absent, warn=warn
        )

    def files_for(self, truth: SequenceSet) -> tuple[dict[str, list[Path]], list[Path]]:
        """The files that match each sequence, and those that match none."""
        recordings = {sequence.name: sequence.recording for sequence in truth.sequences}
        return match_results(self.folder, recordings, truth.channel)


def trackers_in(
    folders: list[Path],
    *,
    trained: Collection[str] = (),
    corners: Collection[str] = (),
    zeros_absent: Collection[str] = (),
    names: Mapping[str, str] | None = None,
    truth: Path | None = None,
) -> list[TrackerResults]:
    """A tracker for each folder. Each mark lists trackers by name, by path, or as "all".

    `names` has display names, and `truth` is the dataset that no tracker is to be named after.
    """
    own = _names_for(folders, own_name(truth) if truth else [])
    shown = display_names(list(zip(own, folders, strict=True)), names or {})
    if unknown := {*trained, *corners, *zeros_absent} - {"all", *own, *shown, *map(str, folders)}:
        raise SkyloupeError(f"{min(unknown)}: not one of the trackers ({', '.join(shown)}), or all")
    trackers = []
    for folder, old, name in zip(folders, own, shown, strict=True):
        words = {"all", name, str(folder)} | ({old} - set(shown))
        marks = [not words.isdisjoint(x) for x in (trained, corners, zeros_absent)]
        trackers.append(TrackerResults(folder, name, marks[0], marks[1], marks[2], old))
    return trackers


def skip_results(folders: list[Path]) -> SkipFolder:
    """Keeps results that lie inside the dataset's folder from passing for more of its labels."""
    resolved = {folder.resolve() for folder in folders}
    return lambda folder: folder.resolve() in resolved and not holds_footage(folder)


def _split_by_tracker(folder: Path, truth: SequenceSet) -> list[Path]:
    """The subfolders, at any depth, that have their own results for the same sequences.

    The truth's own files are no tracker. A folder with one set of results stands for itself.
    """
    found: Collection[list[Path]] = ()
    with suppress(SkyloupeError):  # reported when it is scored
        found = TrackerResults(folder, "").files_for(truth)[0].values() if folder.is_dir() else ()
    if all(len({file.parent for file in files}) < 2 for files in found):
        return [folder]
    labels = {x.recording.labels.resolve() for x in truth.sequences if x.recording.labels}
    tops = [
        {
            folder / file.relative_to(folder).parts[0]
            for file in files
            if file.resolve() not in labels
        }
        for files in found
    ]
    inner = sorted(set().union(*tops))
    if (len(inner) == 1 or any(len(own) > 1 for own in tops)) and all(map(Path.is_dir, inner)):
        return tracker_folders(inner, truth)
    return [folder]


def tracker_folders(folders: list[Path], truth: SequenceSet) -> list[Path]:
    """A folder for each tracker. One that holds several stands for all of them."""
    return [each for folder in folders for each in _split_by_tracker(folder, truth)]


def _names_for(folders: list[Path], datasets: list[str]) -> list[str]:
    paths = [(x.with_suffix("") if x.is_file() else x).resolve() for x in folders]
    names = method_names(paths, datasets)
    uses = Counter(names)
    return [x if uses[x] == 1 else f"{x} ({number})" for number, x in enumerate(names, start=1)]
