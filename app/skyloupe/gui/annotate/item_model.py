"""The project's images as a list model. Summaries and thumbnails arrive in the background."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from cachetools import LRUCache
from PySide6.QtCore import QObject, QStringListModel, QTimer, Signal
from PySide6.QtGui import QImage

from skyloupe.core.annotation import Status
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import translatable
from skyloupe.features.team.team import Share
from skyloupe.formats.splits import attribute_value
from skyloupe.gui.canvas.painting import to_qimage
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.media.decoding import ImageError
from skyloupe.media.folders import fold
from skyloupe.media.picture import read_thumbnail
from skyloupe.project.flights import FLIGHT_ATTRIBUTES, Flight, Flights
from skyloupe.project.project import Project, Summary

ALL_IMAGES = translatable("All images")
FILTERS: dict[str, Callable[[Summary], bool]] = {
    ALL_IMAGES: lambda _: True,
    translatable("Unfinished"): lambda summary: not summary.status.finished,
    translatable("To do"): lambda summary: summary.status is Status.TODO,
    translatable("In progress"): lambda summary: summary.status is Status.IN_PROGRESS,
    translatable("Done"): lambda summary: summary.status is Status.DONE,
    translatable("Confirmed empty"): lambda summary: summary.status is Status.CONFIRMED_EMPTY,
    translatable("Sent back"): lambda summary: summary.status is Status.SENT_BACK,
    translatable("Problems"): lambda summary: summary.problem is not None,
}
QUEUE = translatable("My queue")  # a filter that only those with a share of the work have
KEPT_THUMBNAILS = 400
_THUMBNAIL_SIDE = 128
_BATCH_SECONDS = 0.25
_TYPING_MS = 400
_FEW_IMAGES = 12  # which all fit in the list, so that no flight starts collapsed
_UNSEEN = Summary()


class ItemModel(QStringListModel):
    """`rows` is filtered when asked, not after each edit, so it holds still during the work.

    The view shows `lines`: each flight's heading, and its `rows` unless it is collapsed.
    It overrides nothing: a view calls its model for every row, which in Python would stall it.
    """

    summaries_changed = Signal()
    flights_changed = Signal()
    thumbnail_arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.rows: list[str] = []
        self.lines: list[str | Flight] = []
        self.flights = Flights()  # none in a blind audit, where they could give a person away
        self.summaries: dict[str, Summary] = {}
        self.share = Share()
        self.assigned_to_others: Mapping[str, Sequence[str]] = {}
        self.surveyed = False
        self.sample_only = True
        self._project: Project | None = None
        self._finished: set[str] = set()  # since counting 10,000 summaries takes too long
        self._from_editor: set[str] = set()  # known from the editor, which is ahead of the survey
        self._query = "", ALL_IMAGES, False
        self._groups: dict[str, list[str]] = {}  # the rows of each flight, by its id
        self._own: dict[str, list[str]] = {}  # and its images in the share
        self._expanded: dict[str, bool] = {}  # where that is not the default
        self._thumbnails: LRUCache[str, QImage] = LRUCache(KEPT_THUMBNAILS)
        self._wanted: dict[QObject | None, list[str]] = {}  # thumbnails, by view
        self._survey, self._thumbnailer = LatestJob(self), LatestJob(self)
        self._flight_reader = LatestJob(self)
        self._flights_outdated = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._flights_outdated.timeout.connect(self._read_flights)
        # Each signal makes the panels count all images, so an edit of many must not send one each.
        self._summarised = QTimer(self, singleShot=True, interval=0)
        self._summarised.timeout.connect(self.summaries_changed)

    @property
    def is_queue(self) -> bool:
        return self._query[1] == QUEUE

    @property
    def items(self) -> Sequence[str]:
        """What the filters choose from."""
        project = self._project
        if self.is_queue:
            return self.share.items
        if project and project.blind_audit and self.sample_only:
            return project.blind_audit.items
        return project.items if project else []

    def summary(self, item: str) -> Summary:
        return self.summaries.get(item, _UNSEEN)

    def thumbnail(self, item: str) -> QImage | None:
        return self._thumbnails.get(item)

    def count_finished(self, items: Iterable[str]) -> int:
        return len(self._finished.intersection(items))

    def values_of(self, attribute: str) -> list[str]:
        """The empty value and those in use, to offer so that one is not spelled three ways."""
        return sorted({"", *(x.attributes.get(attribute, "") for x in self.summaries.values())})

    def is_expanded(self, flight: Flight) -> bool:
        is_overview = len(self._groups) > 1 and _FEW_IMAGES < len(self.rows) == len(self.items)
        return self._expanded.get(flight.id, not is_overview)

    def rows_of(self, flight: Flight) -> list[str]:
        """The flight's images that pass the filters. It has none while the list is not grouped."""
        return self._groups.get(flight.id, [])

    def counted_in(self, flight: Flight) -> Sequence[str]:
        """The images that the flight's progress is about. In the queue, they are one's own."""
        return self._own.get(flight.id, ()) if self.is_queue else flight.items

    def set_project(self, project: Project) -> None:
        self._thumbnailer.cancel()
        self._flight_reader.cancel()
        self._thumbnails.clear()
        self._wanted.clear()
        if project is not self._project:
            self.flights, self._expanded = Flights(), {}
        self._project, self.summaries, self._from_editor, self.surveyed = project, {}, set(), False
        self._finished = set()
        self.arrange(*self._query)
        self._survey.submit(lambda task: self._summarise_all(project, task), self._finish_survey)
        self.summaries_changed.emit()
        self.flights_changed.emit()

    def arrange(self, text: str, filter_name: str, worst_first: bool) -> None:
        """The search looks at the names of images and the titles of flights."""
        if self._query != (text, filter_name, worst_first):
            self._query, self._expanded = (text, filter_name, worst_first), {}
        wanted, text = FILTERS[ALL_IMAGES if self.is_queue else filter_name], fold(text.strip())
        titled = {x for each in self.flights if text and _has_title(each, text) for x in each.items}
        found = (item for item in self.items if not text or text in fold(item) or item in titled)
        self._lay_out({item for item in found if wanted(self.summary(item))})

    def set_expanded(self, flight: Flight, expanded: bool) -> None:
        """Adds or removes lines, which keeps the selection and the scroll position."""
        rows, was_expanded = self.rows_of(flight), self.is_expanded(flight)
        self._expanded[flight.id] = expanded
        if rows and expanded != was_expanded:
            first = self.lines.index(flight) + 1
            if expanded:
                self.lines[first:first] = rows
                self.insertRows(first, len(rows))
            else:
                del self.lines[first : first + len(rows)]
                self.removeRows(first, len(rows))

    def set_all_expanded(self, expanded: bool) -> None:
        self._expanded = dict.fromkeys(self._groups, expanded)
        self._lay_out(set(self.rows))

    def set_summary(self, item: str, summary: Summary) -> None:
        self.set_summaries({item: summary})

    def set_summaries(self, summaries: Mapping[str, Summary]) -> None:
        self._from_editor.update(summaries)
        for item, summary in summaries.items():
            if (old := self.summaries.get(item)) == summary:
                continue
            self._store({item: summary})
            if old and _flight_names(old.attributes) != _flight_names(summary.attributes):
                self._flights_outdated.start()
            self._summarised.start()

    def load_thumbnails(self, items: Iterable[str], view: QObject | None = None) -> None:
        """Replaces the last request of the same view."""
        project, self._wanted[view] = self._project, list(items)
        wanted = dict.fromkeys(item for each in self._wanted.values() for item in each)
        items = [item for item in wanted if item not in self._thumbnails]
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

    def _lay_out(self, listed: set[str]) -> None:
        self.rows, self._groups = [item for item in self.items if item in listed], {}
        own = set(self.share.items)
        self._own = grouped((x.id, y) for x in self.flights if own for y in x.items if y in own)
        first = [item for item in self.share.sent_back if self.is_queue and item in listed]
        if self._query[2]:
            self.rows.sort(key=lambda item: 2 if (iou := self.summary(item).iou) is None else iou)
        elif any(x.is_flight for x in self.flights) and all(map(self.flights.of, self.rows)):
            rest = listed.difference(first)
            self._groups = grouped((x.id, y) for x in self.flights for y in x.items if y in rest)
            self.rows = [*first, *(item for items in self._groups.values() for item in items)]
        self.lines = list(first if self._groups else self.rows)
        for flight in (each for each in self.flights if each.id in self._groups):
            self.lines += [flight, *(self._groups[flight.id] if self.is_expanded(flight) else ())]
        self.setStringList([x if isinstance(x, str) else x.title for x in self.lines])

    def _read_flights(self) -> None:
        if (project := self._project) and not project.blind_audit:
            self._flight_reader.submit(lambda x: project.flights.read(x.watch), self._set_flights)

    def _set_flights(self, flights: Flights) -> None:
        if list(flights) != list(self.flights):
            is_regrouped = any(x.is_flight for x in (*flights, *self.flights))
            self.flights = flights
            if is_regrouped:
                self._lay_out(set(self.rows))
            self.flights_changed.emit()

    def _summarise_all(self, project: Project, task: Task) -> dict[str, Summary]:
        if not project.blind_audit:  # by name at first, which needs no file and is mostly right
            task.post(self._set_flights, project.flights.known)
        batch, due = {}, time.monotonic() + _BATCH_SECONDS
        for item in project.items:
            batch[item] = project.summarise(item)
            if time.monotonic() > due:
                task.post(self._add_summaries, batch)
                batch, due = {}, time.monotonic() + _BATCH_SECONDS
        return batch

    def _add_summaries(self, batch: dict[str, Summary]) -> None:
        self._store({item: each for item, each in batch.items() if item not in self._from_editor})
        self._summarised.start()

    def _store(self, summaries: Mapping[str, Summary]) -> None:
        self.summaries |= summaries
        self._finished.difference_update(summaries)
        self._finished.update(item for item, each in summaries.items() if each.status.finished)

    def _finish_survey(self, batch: dict[str, Summary]) -> None:
        self.surveyed = True
        self._add_summaries(batch)
        self.summaries_changed.emit()
        self._read_flights()
        if self._query[1] not in (ALL_IMAGES, QUEUE) or self._query[2]:
            self.arrange(*self._query)

    def _add_thumbnail(self, item: str, image: QImage, error: ImageError | None) -> None:
        self._thumbnails[item] = image
        if error and self._project:  # damage past the header, which the survey does not read
            self.set_summary(item, self._project.summarise(item).with_problem(error))
        self.thumbnail_arrived.emit()


def _has_title(flight: Flight, text: str) -> bool:
    return flight.is_flight and text in fold(flight.title)


def _flight_names(attributes: Mapping[str, str]) -> list[str | None]:
    return [attribute_value(attributes, name) for name in FLIGHT_ATTRIBUTES]
