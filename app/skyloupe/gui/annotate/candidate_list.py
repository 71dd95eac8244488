"""The candidates in their order. A new ranking leaves those that the user has seen in place."""

from PySide6.QtCore import QObject, QTimer, Signal

from skyloupe.features.detection.candidates import Listing, Ranked, Ranker
from skyloupe.features.detection.detections import Detection
from skyloupe.gui.annotate.folder_search import FolderSearch
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.editor.image_editor import ImageEditor

MOST_LISTED = 1000

_GATHER_MS = 100  # saved searches arrive faster than they can be ranked


class CandidateList(QObject):
    """A judged candidate keeps its place too, so that undo brings it back there."""

    changed = Signal()
    about_to_sort = Signal()  # the last moment to `hold` what is under the user's hand

    def __init__(self, editor: ImageEditor, search: FolderSearch) -> None:
        super().__init__(editor)
        self._editor, self._search = editor, search
        self.listing = Listing.PROPOSED
        self.listed: list[Detection] = []
        self.ranks: dict[Detection, Ranked] = {}
        self.is_sorted = True  # and not held in an earlier order
        self.is_ranking = False
        self._order: list[Detection] = []
        self._held = 0
        self._ranker: Ranker | None = None
        self._threshold = search.segmenters.threshold
        self._job, self._is_stale = LatestJob(self), False
        self._timer = QTimer(self, interval=_GATHER_MS, singleShot=True)
        self._timer.timeout.connect(self._rank)
        search.restarted.connect(self._clear)
        search.index_changed.connect(self._follow_index)
        search.segmenters.changed.connect(self._follow_threshold)

    def show(self, listing: Listing) -> None:
        self.listing = listing
        self._clear()
        self._rank_soon()

    def sort(self) -> None:
        """Lets every candidate move."""
        self._order.sort(key=lambda x: -self.ranks[x].score)
        self._held = 0
        self._rank_soon()
        self._list()

    def hold(self, detection: Detection) -> None:
        """Keeps a candidate in its place, and all those before it."""
        if detection in self.ranks:
            self._held = max(self._held, self._order.index(detection) + 1)

    def after(self, detection: Detection | None, direction: int) -> Detection | None:
        """The next listed one from a candidate's place. At the end, it goes round."""
        order, listed = self._order[::direction], set(self.listed)
        start = order.index(detection) + 1 if detection and detection in self.ranks else 0
        return next((x for x in order[start:] + order[:start] if x in listed), None)

    def _clear(self) -> None:
        self._job.cancel()
        self._order, self.ranks, self._held, self._ranker = [], {}, 0, None
        self.is_ranking = self._is_stale = False
        self._list()

    def _follow_index(self) -> None:
        """An image that was run again has new candidates, which take the places of the old."""
        index = self._search.index
        renewed = {index.present(old): self.ranks[old] for old in self._order}
        self.ranks = {new: rank for new, rank in renewed.items() if new}
        self._order = list(self.ranks)
        self._rank_soon()
        self._list()

    def _follow_threshold(self) -> None:
        if self._threshold != (threshold := self._search.segmenters.threshold):
            self._threshold = threshold
            self._rank_soon()

    def _rank_soon(self) -> None:
        self._is_stale = True
        if not self.is_ranking:
            self.is_ranking = True
            self._timer.start()

    def _rank(self) -> None:
        self._is_stale = False
        if not (project := self._editor.project):
            self.is_ranking = False
            return
        ranker = self._ranker = self._ranker or Ranker(project.path_of)
        asked = dict(self._search.index.images), self.listing, self._threshold, MOST_LISTED
        self._job.submit(lambda _: ranker.rank(*asked), self._take)

    def _take(self, ranked: list[Ranked]) -> None:
        self.about_to_sort.emit()
        index, held = self._search.index, self._order[: self._held]
        new = {x.detection: x for x in ranked if index.present(x.detection) is x.detection}
        self.ranks = {each: self.ranks[each] for each in held} | new
        self._order, self.is_ranking = list(self.ranks), False
        if self._is_stale:
            self._rank_soon()
        self._list()

    def _list(self) -> None:
        index = self._search.index
        self.listed = [x for x in self._order if index.is_open(x, self.listing)]
        scores = [self.ranks[each].score for each in self.listed]
        self.is_sorted = scores == sorted(scores, reverse=True)
        self.changed.emit()
