"""Starts, watches, stops and resumes training. It is not modal, so annotating goes on."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QDialog, QDoubleSpinBox, QProgressBar, QWidget

from skyloupe.core.annotation import Status
from skyloupe.core.colours import series_colour
from skyloupe.core.wording import counted
from skyloupe.gui.comparing.charts import Charts
from skyloupe.gui.editor import Editor
from skyloupe.gui.predicting.training_run import TrainingRun
from skyloupe.gui.widgets import STRETCH, button, column, label, row
from skyloupe.inference.predictors.messages import NETWORKS
from skyloupe.workflows.predicting.background import Curves, next_output, stopped_run
from skyloupe.workflows.predicting.examples import LEAST_IMAGES
from skyloupe.workflows.predicting.recipe import Recipe
from skyloupe.workflows.project import Summary
from skyloupe.workflows.reports.chart import Chart, Series
from skyloupe.workflows.training import DEFAULT_MINUTES


class TrainingDialog(QDialog):
    model_chosen = Signal(Path)

    def __init__(
        self,
        parent: QWidget,
        editor: Editor,
        run: TrainingRun,
        summaries: Callable[[], Iterable[Summary]],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Train a segmenter")
        self._editor, self._run, self._summaries = editor, run, summaries
        self._drawn: object = ()
        self._stopped: tuple[Path, Recipe] | None = None
        self.material, self.state = label(wrap=True), label(wrap=True)
        self._notices = label(kind="muted", wrap=True)
        self.networks, self.charts = QComboBox(), Charts()
        self.networks.addItems(list(NETWORKS))
        self.networks.setToolTip("rgam-lite suits a CPU. The paper's networks want a GPU.")
        self.minutes = QDoubleSpinBox(decimals=1, minimum=0.1, maximum=10_000, suffix=" min")
        self.minutes.setValue(DEFAULT_MINUTES)
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self._bar.setFixedHeight(5)
        self._train, self._stop = button("Train", self._start, "primary"), button("Stop", run.stop)
        self._resume, self._use = button("Resume", self._go_on), button("Use it", self._choose)
        choices = row(label("Network"), self.networks, label("for"), self.minutes, STRETCH)
        for each in (self._use, self._resume, self._stop, self._train):
            choices.addWidget(each)
        layout = column(
            self.material, self.charts, self._bar, self.state, self._notices, choices, margin=14
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.resize(680, 420)
        run.changed.connect(self.refresh)

    def refresh(self) -> None:
        run, project = self._run, self._editor.project
        if not (project and self.isVisible()):
            return
        statuses = [each.status for each in self._summaries()]
        done, empty = (statuses.count(x) for x in (Status.DONE, Status.CONFIRMED_EMPTY))
        text = f"{counted(done, 'image')} done and {empty:,} confirmed empty. "
        self.material.setText(
            text + "It learns from those alone, and you can go on annotating meanwhile."
            if done >= LEAST_IMAGES
            else text + f"That is too little: finish at least {LEAST_IMAGES} images with "
            "somebody in them. Dozens are far better."
        )
        idle = not run.running
        for part in (self.networks, self.minutes):
            part.setEnabled(idle)
        self._train.setEnabled(idle and done >= LEAST_IMAGES)
        self._stop.setVisible(not idle)
        self._offer_to_resume(stopped_run(project.store) if idle else None)
        self._use.setVisible(bool(run.output and run.output.exists() and not run.useful))
        left = f"{self._stopped[0].stem} was stopped, and can be resumed." if self._stopped else ""
        self.state.setText(run.state or left)
        self._notices.setText("\n".join(run.notices))
        self._notices.setVisible(bool(run.notices))
        self._bar.setValue(int(1000 * run.curves.done) if run.curves else 0)
        if (drawn := run.curves and (run.curves.losses, run.curves.scores)) != self._drawn:
            self._drawn = drawn
            self.charts.set_charts(_charts(run.curves or Curves(0, 0, [], [])))

    def _start(self) -> None:
        project = self._editor.project
        assert project
        recipe = Recipe(self.networks.currentText(), minutes=self.minutes.value())
        self._run.start(project, next_output(project.store, recipe.network), recipe)

    def _offer_to_resume(self, stopped: tuple[Path, Recipe] | None) -> None:
        if stopped and stopped != self._stopped:
            self.networks.setCurrentText(stopped[1].network)
            self.minutes.setValue(stopped[1].minutes or DEFAULT_MINUTES)
        self._stopped = stopped
        self._resume.setVisible(stopped is not None)

    def _go_on(self) -> None:
        project = self._editor.project
        assert project and self._stopped
        output, recipe = self._stopped
        self.networks.setCurrentText(recipe.network)
        self._run.start(project, output, replace(recipe, minutes=self.minutes.value()))

    def _choose(self) -> None:
        self.model_chosen.emit(self._run.output)
        self.close()


def _charts(curves: Curves) -> list[Chart]:
    def chart(number: int, name: str, points: list[tuple[float, float]], top: float) -> Chart:
        x, y = [100 * x for x, _ in points], [y for _, y in points]
        series = Series(name, series_colour(number), x, y)
        return Chart(name, "% of the run", name, [series], x_max=100, y_max=top)

    top = math.ceil(max((loss for _, loss in curves.losses), default=1))
    return [chart(0, "Loss", curves.losses, top), chart(1, "Held-out IoU", curves.scores, 1)]
