"""From a project, a set of videos or another tool's files to any format that we write."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.features.datasets.export.export import export_dataset
from skyloupe.features.datasets.export.layout import Layout
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.features.datasets.export.videos import export_tracks
from skyloupe.features.datasets.outlining import SamOutlinedDataset
from skyloupe.formats.annotations.catalogue import FormatName
from skyloupe.inference.sam.messages import SamModel
from skyloupe.project.dataset import Dataset
from skyloupe.project.project_dataset import ProjectDataset, open_dataset
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.sequences.video_dataset import VideoDataset
from skyloupe.project.sequences.video_sets import is_video_set
from skyloupe.project.stored_files import VIDEOS


@dataclass(frozen=True, slots=True)
class ConversionSource:
    path: Path
    project: Path | None = None
    annotator: str | None = None
    kind: FormatName | None = None
    images: Path | None = None
    use_verified: bool = True

    def open(self, to: FormatName | None = None) -> Dataset | SequenceSet:
        is_ours = self.kind in (None, FormatName.SKYLOUPE, FormatName.MOT) and not self.images
        as_tracks = FormatName.MOT in (self.kind, to)
        if is_ours and is_video_set(self.path, self.project, unless_stills=as_tracks):
            videos = SequenceSet(self.path, project=self.project, annotator=self.annotator)
            videos.check_annotator()
            return videos
        dataset = open_dataset(
            self.path,
            project=self.project,
            annotator=self.annotator,
            kind=self.kind,
            images=self.images,
            use_verified=self.use_verified,
        )
        if isinstance(dataset, ProjectDataset) and (dataset.project.store.folder / VIDEOS).is_dir():
            text = tr("Left out: the work on videos. To export that, name the videos' folder.")
            dataset.notices.append(text)
        return dataset


def convert(
    source: Dataset | SequenceSet,
    destination: Path,
    layout: Layout,
    *,
    annotator: str | None = None,
    include_unfinished: bool = False,
    verified_only: bool = False,
    force: bool = False,
    load_sam: Callable[[], SamModel] | None = None,
    on_progress: OnProgress | None = None,
) -> ExportResult:
    """Videos go to CVAT and MOT as tracks, and otherwise as frames. SAM outlines any boxes."""
    with ExitStack() as stack:
        if isinstance(source, SequenceSet):
            if verified_only:
                raise SkyloupeError(tr("--verified-only is for stills. Videos are not verified."))
            if load_sam:
                raise SkyloupeError(
                    tr("--sam is for stills. Outline a video's boxes in the window.")
                )
            if layout.to in (FormatName.CVAT, FormatName.MOT) and not layout.tile:
                return export_tracks(
                    source,
                    destination,
                    layout.to,
                    include_unfinished=include_unfinished,
                    force=force,
                )
            source = stack.enter_context(closing(VideoDataset.of(source)))
        elif layout.to is FormatName.MOT:
            text = tr("{path}: holds stills, but the mot format is for the tracks of videos.")
            raise SkyloupeError(text.format(path=source.source))
        if load_sam:
            finishes = layout.to is not FormatName.SKYLOUPE
            source = SamOutlinedDataset.of(source, load_sam, finishes=finishes)
        return export_dataset(
            source,
            destination,
            layout,
            include_unfinished=include_unfinished,
            verified_only=verified_only,
            force=force,
            annotator=annotator,
            on_progress=on_progress,
        )
