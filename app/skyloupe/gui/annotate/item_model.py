"""The project's images as a list model. Summaries and thumbnails arrive in the background."""

import time
from collections.abc import Callable

from cachetools import LRUCache
from PySide6.QtCore import QObject, QStringListModel, Signal
from PySide6.QtGui import QImage

from skyloupe.core.annotation import Status
from skyloupe.gui.canvas.painting import to_qimage
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.media.decoding import ImageError
from skyloupe.media.folders import fold
from skyloupe.media.picture import read_thumbnail
from skyloupe.project.project import Project, Summary

FILTERS: dict[str, Callable[[Summary], bool]] = {
    "All images": lambda _: True,
    "Unfinished": lambda summary: not summary.status.finished,
    "To do": lambda summary: summary.status is Status.TODO,
    "In progress": lambda summary: summary.status is Status.IN_PROGRESS,
    "Done": lambda summary: summary.status is Status.DONE,
    "Confirmed empty": lambda summary: summary.status is Status.CONFIRMED_EMPTY,
    "Sent back": lambda summary: summary.status is Status.SENT_BACK,
    "Problems": lambda summary: summary.problem is not None,
}
KEPT_THUMBNAILS = 400
_THUMBNAIL_SIDE = 128
_BATCH_SECONDS = 0.25
_UNSEEN = Summary()


class ItemModel(QStringListModel):
    """`rows` is filtered when asked, not after each edit, so it holds still during the work.

    It overrides nothing: a view calls its model for every row, which in Python would stall it.
    """

    summaries_changed = Signal()
    thumbnail_arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: list[str] = []
        self.summaries: dict[str, Summary] = {}
        self.surveyed = False
        self.sample_only = True
        self._project: Project | None = None
        self._from_editor: set[str] = set()  # known from the editor, which is ahead of the survey
        self._query = "", "All images", False
        self._thumbnails: LRUCache[str, QImage] = LRUCache(KEPT_THUMBNAILS)
        self._survey, self._thumbnailer = LatestJob(self), LatestJob(self)

    @property
    def items(self) -> list[str]:
        """What the filters choose from."""
        project = self._project
        if project and project.blind_audit and self.sample_only:
            return project.blind_audit.items
        return project.items if project else []

    def summary(self, item: str) -> Summary:
        return self.summaries.get(item, _UNSEEN)

    def thumbnail(self, item: str) -> QImage | None:
        return self._thumbnails.get(item)

    def set_project(self, project: Project) -> None:
        self._thumbnailer.cancel()
        self._thumbnails.clear()
        self._project, self.summaries, self._from_editor, self.surveyed = project, {}, set(), False
        self.arrange(*self._query)
        self._survey.submit(lambda task: self._summarise_all(project, task), self._finish_survey)
        self.summaries_changed.emit()

    def arrange(self, text: str, filter_name: str, worst_first: bool) -> None:
        self._query = text, filter_name, worst_first
        wanted, text = FILTERS[filter_name], fold(text.strip())
        rows = [item for item in self.items if wanted(self.summary(item)) and text in fold(item)]
        if worst_first:
            rows.sort(key=lambda item: 2 if (iou := self.summary(item).iou) is None else iou)
        self.rows = rows
        self.setStringList(rows)

    def set_summary(self, item: str, summary: Summary) -> None:
        self._from_editor.add(item)
        if self.summaries.get(item) != summary:
            self.summaries[item] = summary
            self.summaries_changed.emit()

    def load_thumbnails(self, rows: range) -> None:
        project = self._project
        items = [item for item in self.rows[rows.start : rows.stop] if item not in self._thumbnails]
        if not (project and items):
            return

        def work(task: Task) -> None:
            for item in items:
                try:
                    image = to_qimage(read_thumbnail(project.path_of(item), _THUMBNAIL_SIDE))
                    task.post(self._add_thumbnail, item, image, None)
                except ImageError as error:
                    task.post(self._add_thumbnail, item, QImage(), error)

        self._thumbnailer.submit(work)

    def _summarise_all(self, project: Project, task: Task) -> dict[str, Summary]:
        batch, due = {}, time.monotonic() + _BATCH_SECONDS
        for item in project.items:
            batch[item] = project.summarise(item)
            if time.monotonic() > due:
                task.post(self._add_summaries, batch)
                batch, due = {}, time.monotonic() + _BATCH_SECONDS
        return batch

    def _add_summaries(self, batch: dict[str, Summary]) -> None:
        self.summaries |= {
            item: each for item, each in batch.items() if item not in self._from_editor
        }
        self.summaries_changed.emit()

    def _finish_survey(self, batch: dict[str, Summary]) -> None:
        self.surveyed = True
        self._add_summaries(batch)
        if self._query[1:] != ("All images", False):
            self.arrange(*self._query)

    def _add_thumbnail(self, item: str, image: QImage, error: ImageError | None) -> None:
        self._thumbnails[item] = image
        if error and self._project:  # damage past the header, which the survey does not read
            self.set_summary(item, self._project.summarise(item).with_problem(error))
        self.thumbnail_arrived.emit()
