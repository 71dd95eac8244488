"""The labels of videos, with their corrections, as CVAT tracks."""

from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError
from skyloupe.project.store import Store
from skyloupe.workflows.datasets.export_result import ExportResult
from skyloupe.workflows.datasets.staging import staged
from skyloupe.workflows.tracks.discovery import holds_footage, holds_sequences
from skyloupe.workflows.tracks.sequences import SequenceSet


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
    files = {f"{'_'.join(PurePosixPath(x.name).parts)}.xml": x for x in truth.sequences}
    for name in files:
        truth.refuse_own_file(destination / name)
    with staged(destination, list(files), force=force) as folder:
        for name, sequence in files.items():
            try:
                sequence.export_labels(folder / name)
                result.exported.append(sequence.name)
            except SkyloupeError as problem:
                result.failed[sequence.name] = str(problem)
    return result
