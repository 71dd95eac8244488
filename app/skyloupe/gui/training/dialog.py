"""Starts, watches, stops and resumes training. It is not modal, so annotating goes on."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QDoubleSpinBox, QProgressBar, QWidget

from skyloupe.core.colours import series_colour
from skyloupe.core.translation import tr, tr_in, tr_n
from skyloupe.features.datasets.counts import ImageCounts, count_images
from skyloupe.features.training.config import DEFAULT_MINUTES
from skyloupe.features.training.segmenter.background import Curves, next_output, stopped_run
from skyloupe.features.training.segmenter.config import NETWORK_CHOICES, SegmenterTrainConfig
from skyloupe.features.training.segmenter.examples import LEAST_IMAGES, training_part
from skyloupe.gui.common.dialogs import resize_within_screen
from skyloupe.gui.common.jobs import Task
from skyloupe.gui.common.widgets import STRETCH, button, column, label, row
from skyloupe.gui.comparison.charts import Charts
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.training.run import TrainingRun
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import dataset_of
from skyloupe.reports.chart import Chart, Series

_SETTLE_MS = 1000  # after the last edit


class TrainingDialog(QDialog):
    model_chosen = Signal(Path)

    def __init__(self, parent: QWidget, editor: ImageEditor, run: TrainingRun) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Train a segmenter"))
        self._editor, self._run = editor, run
        self._counts: ImageCounts | None = None
        self._drawn: object = ()
        self._stopped: tuple[Path, SegmenterTrainConfig] | None = None
        self.material = label(tr("Counting the finished images…"), wrap=True)
        self.state = label(wrap=True)
        self._notices = label(kind="muted", wrap=True)
        self.networks, self.charts = QComboBox(), Charts()
        self.networks.addItems(NETWORK_CHOICES)
        self.networks.setToolTip(
            tr(
                "auto chooses rgam-lite for small targets and rgam-dino for large ones. Both suit "
                "a CPU. The paper's networks need a GPU."
            )
        )
        self.minutes = QDoubleSpinBox(
            decimals=1, minimum=0.1, maximum=10_000, suffix=" " + tr("min")
        )
        self.minutes.setValue(DEFAULT_MINUTES)
        self._bar = QProgressBar(textVisible=False, maximum=1000)
        self._bar.setFixedHeight(5)
        self._train, self._stop = (
            button(tr("Train"), self._start, "primary"),
            button(tr("Stop"), run.stop),
        )
        self._resume, self._use = (
            button(tr("Resume"), self._go_on),
            button(tr("Use it"), self._choose),
        )
        choices = row(
            label(tr("Network")),
            self.networks,
            label(tr_in("duration", "for")),
            self.minutes,
            STRETCH,
        )
        for each in (self._use, self._resume, self._stop, self._train):
            choices.addWidget(each)
        layout = column(
            self.material, self.charts, self._bar, self.state, self._notices, choices, margin=14
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        resize_within_screen(self, 680, 420)
        run.changed.connect(self.refresh)
        self._settle = QTimer(self, interval=_SETTLE_MS, singleShot=True)
        self._settle.timeout.connect(self.count)
        for signal in (editor.edited, editor.project_changed):
            signal.connect(self._settle.start)

    def count(self) -> None:
        """Counts the images of the whole team, in the background."""
        if (project := self._editor.project) and self.isVisible():
            self._run.counting.submit(
                partial(_count, project),
                self._take_counts,
                lambda problem: self.material.setText(str(problem)),
            )

    def refresh(self) -> None:
        run, project = self._run, self._editor.project
        if not (project and self.isVisible()):
            return
        idle, done = not run.running, self._counts.done if self._counts else 0
        for part in (self.networks, self.minutes):
            part.setEnabled(idle)
        self._train.setEnabled(idle and done >= LEAST_IMAGES)
        self._stop.setVisible(not idle)
        self._offer_to_resume(stopped_run(project.store) if idle else None)
        self._use.setVisible(bool(run.output and run.output.exists() and not run.useful))
        stopped = tr("{model} was stopped, and can be resumed.")
        left = stopped.format(model=self._stopped[0].stem) if self._stopped else ""
        self.state.setText(run.state or left)
        self._notices.setText("\n".join(run.notices))
        self._notices.setVisible(bool(run.notices))
        self._bar.setValue(int(1000 * run.curves.done) if run.curves else 0)
        if (drawn := run.curves and (run.curves.losses, run.curves.scores)) != self._drawn:
            self._drawn = drawn
            self.charts.set_charts(_charts(run.curves or Curves(0, 0, [], [])))

    def _take_counts(self, counts: ImageCounts) -> None:
        self._counts = counts
        text = tr_n(
            "{done:,} image done and {empty:,} confirmed empty.",
            "{done:,} images done and {empty:,} confirmed empty.",
            counts.done,
        )
        advice = tr(
            "It learns from the whole team's finished images, and never from test images. You can "
            "go on annotating meanwhile."
        )
        if counts.done < LEAST_IMAGES:
            advice = tr(
                "That is too little: finish at least {least} images with somebody in them. Dozens "
                "are far better."
            ).format(least=LEAST_IMAGES)
        self.material.setText(f"{text.format(done=counts.done, empty=counts.empty)} {advice}")
        self.refresh()

    def _start(self) -> None:
        project = self._editor.project
        assert project
        config = SegmenterTrainConfig(self.networks.currentText(), minutes=self.minutes.value())
        self._run.start(project, next_output(project.store, config.network), config)

    def _offer_to_resume(self, stopped: tuple[Path, SegmenterTrainConfig] | None) -> None:
        if stopped and stopped != self._stopped:
            self.networks.setCurrentText(stopped[1].network)
            self.minutes.setValue(stopped[1].minutes or DEFAULT_MINUTES)
        self._stopped = stopped
        self._resume.setVisible(stopped is not None)

    def _go_on(self) -> None:
        project = self._editor.project
        assert project and self._stopped
        output, config = self._stopped
        self.networks.setCurrentText(config.network)
        self._run.start(project, output, replace(config, minutes=self.minutes.value()))

    def _choose(self) -> None:
        self.model_chosen.emit(self._run.output)
        self.close()


def _count(project: Project, task: Task) -> ImageCounts:
    return count_images(training_part(dataset_of(project))[0], task.watch)


def _charts(curves: Curves) -> list[Chart]:
    def chart(number: int, name: str, points: list[tuple[float, float]], top: float) -> Chart:
        x, y = [100 * x for x, _ in points], [y for _, y in points]
        series = Series(name, series_colour(number), x, y)
        return Chart(name, tr("% of the run"), name, [series], x_max=100, y_max=top)

    top = math.ceil(max((loss for _, loss in curves.losses), default=1))
    return [
        chart(0, tr("Loss"), curves.losses, top),
        chart(1, tr("Held-out IoU"), curves.scores, 1),
    ]
