"""The labels of videos, with their corrections, as CVAT tracks."""

from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.features.datasets.export.staging import staged
from skyloupe.media.folders import fold
from skyloupe.media.output_guard import OutputGuard
from skyloupe.project.sequences.discovery import holds_footage, holds_sequences, is_labelled_footage
from skyloupe.project.sequences.sequence_set import Sequence, SequenceSet
from skyloupe.project.store import Store


def is_video_set(path: Path, project: Path | None) -> bool:
    """As opposed to images to annotate, which may have a folder of videos among them."""
    store = Store.open(path, project)
    is_annotated = store.media == path.resolve() and store.annotators()
    return not is_annotated and holds_sequences(path) and holds_footage(path)


def export_tracks(
    source: Path, destination: Path, project: Path | None, *, force: bool
) -> ExportResult:
    """Writes `<sequence>.xml` for each."""
    truth = SequenceSet(source, project=project)
    result = ExportResult(warnings=list(truth.notices))
    files = _by_file_name(truth.sequences)
    for name in files:
        truth.refuse_own_file(destination / name)
        OutputGuard().check(destination / name, lambda path: not is_labelled_footage(path))
    with staged(destination, list(files), force=force) as folder:
        for name, sequence in files.items():
            try:
                sequence.export_labels(folder / name)
                result.exported.append(sequence.name)
            except SkyloupeError as problem:
                result.failed[sequence.name] = str(problem)
    return result


def _by_file_name(sequences: list[Sequence]) -> dict[str, Sequence]:
    files: dict[str, tuple[str, Sequence]] = {}
    for sequence in sequences:
        name = f"{'_'.join(PurePosixPath(sequence.name).parts)}.xml"
        if (other := files.setdefault(fold(name), (name, sequence))[1]) is not sequence:
            raise SkyloupeError(
                f"{other.name} and {sequence.name} would both be written as {name}. Rename one."
            )
    return dict(files.values())
