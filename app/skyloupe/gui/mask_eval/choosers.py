"""Choosing a model to run, and the part of the truth to score."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from skyloupe.core.translation import tr
from skyloupe.features.comparison.model_layer import BUILT_IN
from skyloupe.features.comparison.opening import Source, open_scored_layers
from skyloupe.features.comparison.subsets import WHOLE, Subset, count_subsets
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.widgets import choice_box, label, row
from skyloupe.gui.detection.model_bar import ask_for_model, model_title
from skyloupe.gui.detection.service import PredictorService
from skyloupe.project.project import Project


def offer_models(menu: QMenu, service: PredictorService, take: Callable[[Path], object]) -> None:
    """Adds the models that the overlay offers."""

    def browse() -> None:
        if path := ask_for_model(menu.window()):
            take(path)

    menu.addSeparator()
    for path in service.choices:
        text = tr("Run {model}").format(model=model_title(path))
        menu.addAction(text, partial(take, path or BUILT_IN))
    menu.addAction(tr("Run a model from a file…"), browse)


class SubsetChooser(QWidget):
    """Shown only if the truth has datasets, splits or flights to choose from."""

    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.subset = WHOLE
        self.box, self._job = choice_box(), LatestJob(self)
        self._subsets: list[Subset] = []
        self.setLayout(row(label(tr("Images"), "heading"), self.box, grow=self.box))
        self.box.activated.connect(self._choose)
        self.hide()

    def list_for(self, truth: Source, project: Project | None) -> None:
        self._job.submit(
            lambda _: count_subsets(open_scored_layers([truth], project)[0], project),
            self._show,
            lambda _: self._show({}),  # the comparison reports it
        )

    def _show(self, counts: dict[Subset, int]) -> None:
        # One that the truth no longer has stays listed, so that the user can choose another.
        counts = {WHOLE: 0} | counts | {self.subset: counts.get(self.subset, 0)}
        self._subsets = list(counts)
        self.box.clear()
        self.box.addItems([f"{_title(subset)} ({count:,})" for subset, count in counts.items()])
        self.box.setCurrentIndex(self._subsets.index(self.subset))
        self.setVisible(len(counts) > 1)

    def _choose(self, index: int) -> None:
        if self._subsets[index] != self.subset:
            self.subset = self._subsets[index]
            self.chosen.emit()


def _title(subset: Subset) -> str:
    if subset.dataset:
        return tr("Dataset {name}").format(name=subset.dataset)
    if subset.split:
        return tr("Split {name}").format(name=subset.split)
    return tr("Flight {name}").format(name=subset.flight) if subset.flight else tr("All")
