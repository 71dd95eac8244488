"""Looks for unmarked people in the verifier's images, in the background, and says how far it is."""

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.check.doubts import Doubt
from skyloupe.features.check.missed import MissedPeople
from skyloupe.features.detection.remote_search import search_in_child
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.widgets import ElidedLabel, row
from skyloupe.gui.detection.finder_service import FinderService
from skyloupe.gui.verifying.loader import ReviewLoader
from skyloupe.media.decoding import ImageError
from skyloupe.project.dismissals import dismissed_keys
from skyloupe.project.project_dataset import ProjectDataset


class MissedSearch(QObject):
    """It waits for the check of the masks, which is far quicker, and pauses with it."""

    changed = Signal()

    def __init__(self, loader: ReviewLoader, finder: FinderService) -> None:
        super().__init__(loader)
        self.loader, self.finder = loader, finder
        self.is_wanted = self.is_running = False
        self._job = LatestJob(self)
        for signal in (loader.replaced, finder.changed):
            signal.connect(self._stop)
        for signal in (loader.progressed, finder.changed):
            signal.connect(self._follow)

    def set_wanted(self, wanted: bool) -> None:
        self.is_wanted = wanted
        self._follow()

    def _follow(self) -> None:
        loader = self.loader
        if not (self.is_wanted and loader.is_loaded) or loader.is_paused:
            self._stop()
        elif not (self.is_running or loader.is_checking) and (items := loader.review.unsearched):
            self._start(items)
        self.changed.emit()

    def _start(self, items: list[str]) -> None:
        project, finder = self.loader.project, self.finder.ready
        if not (project and finder):
            self.finder.start()
            return

        def work(task: Task) -> None:
            people = MissedPeople(ProjectDataset.of(project, use_verified=False), project.store)
            for item in items:
                places: list[Doubt] = []
                for job in people.jobs([item]):
                    try:
                        found = search_in_child(finder, job, task.stop)
                    except ImageError:  # the image's crops say so
                        continue
                    places = people.in_image(item, found, dismissed_keys(project.store)[0])
                task.post(self._take, item, places)

        self.is_running = True
        self._job.submit(work, lambda _: self._end(), self._fail)

    def _take(self, item: str, places: list[Doubt]) -> None:
        self.finder.note_answer()
        self.loader.review.put_unmarked(item, places)
        self.loader.announce_soon()
        self.changed.emit()

    def _end(self) -> None:
        self.is_running = False
        self._follow()

    def _fail(self, problem: SkyloupeError) -> None:
        self.is_running = False
        self.finder.recover(problem)

    def _stop(self) -> None:
        self._job.cancel()
        self.is_running = False


class MissedBar(QWidget):
    def __init__(self, search: MissedSearch, actions: Actions) -> None:
        super().__init__()
        self._search, action = search, actions["search_missed"]
        self.switch, self.text = QCheckBox(tr("Look for missed people")), ElidedLabel()
        self.switch.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.text.setProperty("kind", "muted")
        self.setLayout(row(self.switch, self.text, spacing=12, grow=self.text))
        self.switch.toggled.connect(action.setChecked)
        action.toggled.connect(self.switch.setChecked)
        action.toggled.connect(search.set_wanted)
        for signal in (search.changed, search.loader.changed):
            signal.connect(lambda: self.text.setText(self._describe()))

    def _describe(self) -> str:
        search, review = self._search, self._search.loader.review
        total, done = len(review.to_check), len(review.to_check & review.searched)
        if not (search.is_wanted and total):
            return ""
        if search.finder.problem:
            return tr("The detector is unavailable.")
        count = review.open_unmarked
        found = tr_n("{count:,} crop says “Missed?”.", "{count:,} crops say “Missed?”.", count)
        text = tr("A model has run on {done:,} of {total:,} images.")
        rest = tr("It takes seconds for each.") if done < total else ""
        parts = text.format(done=done, total=total), rest, found.format(count=count) * bool(count)
        return " ".join([*filter(None, parts), tr("Models miss people too, so look yourself.")])
