"""The people in the image being judged, and the verdicts on it so far."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from skyloupe.core import colours
from skyloupe.core.translation import tr, tr_in
from skyloupe.core.verdict import Verdict
from skyloupe.core.wording import joined
from skyloupe.features.agreement.adjudication import describe_verdict
from skyloupe.features.agreement.cases import Case
from skyloupe.features.agreement.verdicts import added_by_verifier
from skyloupe.gui.agreement.queue import ReviewQueue
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import STRETCH, HintedList, column, label, row, swatch
from skyloupe.metrics.averages import mean_of
from skyloupe.metrics.masks import shift_iou
from skyloupe.project.annotators import same_annotator


class CasePanel(QWidget):
    def __init__(self, queue: ReviewQueue) -> None:
        super().__init__()
        self._queue = queue
        self._model = QStandardItemModel(self)
        self.view = HintedList("")
        self.view.setModel(self._model)
        self.review_status, self.verifier = label(kind="muted"), label(kind="heading", wrap=True)
        self.log = QPlainTextEdit(readOnly=True, placeholderText=tr("No verdict yet."))
        self.log.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.log.setMinimumHeight(40)
        heading = row(label(tr_in("in an image", "People"), "heading"), STRETCH, self.review_status)
        layout = column(heading, self.view, self.verifier, self.log, margin=8, spacing=4)
        layout.setStretch(1, 3)
        layout.setStretch(3, 2)
        self.setLayout(layout)
        self.setFixedWidth(236)
        self.view.pressed.connect(lambda index: queue.choose(queue.cases[index.row()]))
        queue.changed.connect(self._refresh)

    def _refresh(self) -> None:
        queue, waiting = self._queue, self._queue.open_cases
        self._model.setRowCount(len(queue.cases))
        for index, case in enumerate(queue.cases):
            colour = colours.DISPUTED if case in waiting else colours.AGREED
            text = f"{index + 1}  {self._describe(case)}"
            self._model.setItem(index, QStandardItem(swatch(colour), text))
            if case is queue.case:
                self.view.setCurrentIndex(self._model.index(index, 0))
        if added := len(added_by_verifier(queue.verified, queue.cases)):
            text = tr("{count} more, drawn by a verifier")
            extra = QStandardItem(swatch(theme.REFERENCE), text.format(count=added))
            extra.setEnabled(False)
            self._model.appendRow(extra)
        self.verifier.setText(self._verdicts_heading())
        self.review_status.setText(tr(queue.review_status) if queue.preview else "")
        self.log.setPlainText("\n".join(map(self._log_line, reversed(queue.verified.verdicts))))

    def _verdicts_heading(self) -> str:
        queue = self._queue
        if queue.adjudication is None:
            return tr("Verdicts")
        name = queue.adjudication.project.annotator
        judged = any(same_annotator(name, layer.author or "?") for layer in queue.letters)
        if judged:
            return tr("Verdicts, as {name} (⚠ one of those compared)").format(name=name)
        return tr("Verdicts, as {name}").format(name=name)

    def _describe(self, case: Case) -> str:
        letters = self._queue.letters
        if len(marked := case.instances.keys() - case.missed_by) == 1:
            return tr("marked by {name} only").format(name=letters[marked.pop()])
        if case.missed_by:
            text = tr("missed by {names}")
            return text.format(names=joined(sorted(letters[x] for x in case.missed_by)))
        if case.class_differs:
            given = sorted(f"{letters[x]}: {'/'.join(sorted(y))}" for x, y in case.classes.items())
            return ", ".join(given) + ("" if case.iou == 1 else f" (IoU {case.iou:.2f})")
        if not case.disputed:
            return tr("identical")
        shifted = mean_of(map(shift_iou, case.masks.values()))
        return tr("IoU {iou:.2f} (1 px shift: {shifted:.2f})").format(iou=case.iou, shifted=shifted)

    def _log_line(self, verdict: Verdict) -> str:
        queue = self._queue
        if queue.names_hidden:
            letters = {layer.author: letter for layer, letter in queue.letters.items()}
            hidden = sorted(letters.get(name, tr("someone else")) for name in verdict.annotators)
            verdict = replace(verdict, annotators=tuple(hidden))
        numbers = [str(i + 1) for i, case in enumerate(queue.cases) if case.key in verdict.cases]
        if verdict.whole_image:
            text = tr("Image: {verdict}")
        else:
            text = tr("Person {numbers}: {verdict}") if numbers else tr("Earlier masks: {verdict}")
        return text.format(numbers=", ".join(numbers), verdict=describe_verdict(verdict))
