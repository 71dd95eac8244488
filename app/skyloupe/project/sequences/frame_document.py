"""One frame of a video, as the editor sees it."""

from dataclasses import dataclass, field, replace

from skyloupe.core.annotation import Annotation
from skyloupe.core.translation import tr
from skyloupe.media.picture import Fingerprint
from skyloupe.project.sequences.frame_edits import set_frame
from skyloupe.project.sequences.video_document import VideoDocument
from skyloupe.project.sequences.video_edit import VideoEdit
from skyloupe.project.sequences.video_history import VideoHistory


@dataclass(unsafe_hash=True)
class FrameDocument:
    """A `PictureDocument` whose edits go to a video. Two for the same frame are equal."""

    document: VideoDocument
    frame: int
    image: Fingerprint = field(compare=False)
    track: str | None = field(default=None, compare=False)  # for new objects: see `set_frame`
    insist: bool = field(default=False, compare=False)
    _shown: tuple[int, Annotation] | None = field(default=None, compare=False)

    @property
    def item(self) -> str:
        return tr("{video}, frame {frame:,}").format(video=self.document.item, frame=self.frame + 1)

    @property
    def history(self) -> VideoHistory:
        return self.document.history

    @property
    def annotation(self) -> Annotation:
        video = self.document.video
        if not self._shown or self._shown[0] != video.revision:
            self._shown = video.revision, video.at(self.frame)
        return self._shown[1]

    def apply(self, label: str, annotation: Annotation, *, typing: bool = False) -> None:
        def change(edit: VideoEdit) -> None:
            set_frame(edit, self.frame, annotation, self.track, insist=self.insist)

        if annotation != self.annotation:
            self.document.edit(label, change, typing=typing)

    def update(self, annotation: Annotation) -> None:
        def change(edit: VideoEdit) -> None:
            edit[self.frame] = replace(
                edit[self.frame], inspected=annotation.inspected, waiting=annotation.waiting
            )

        self.document.edit(None, change)
