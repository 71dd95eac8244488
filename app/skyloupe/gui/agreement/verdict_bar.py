"""The toolbar that turns keys and buttons into verdicts."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QToolBar

from skyloupe.core.annotation import Status
from skyloupe.core.translation import tr
from skyloupe.core.verdict import VerdictChoice
from skyloupe.features.comparison.layers import Layer
from skyloupe.gui.agreement.dialogs import SendBackDialog
from skyloupe.gui.agreement.queue import ReviewQueue
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.catalogue import TAKE_KEYS

_COMBINING = VerdictChoice.UNION, VerdictChoice.INTERSECTION, VerdictChoice.MAJORITY


class VerdictBar(QToolBar):
    given = Signal()
    settled = Signal()  # by a verdict after which the verifier moves on
    redraw_wanted = Signal()

    def __init__(self, queue: ReviewQueue, actions: Actions) -> None:
        super().__init__(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        self._queue, self._actions = queue, actions
        self.setIconSize(QSize(20, 20))
        actions.add_to(
            self,
            [*(f"take_{letter}" for letter in TAKE_KEYS), *_COMBINING],
            ["whole_image"],
            ["redraw", "send_back", "withdraw"],
            ["undo", "redo"],
        )
        actions.connect({f"take_{letter}": partial(self._take, letter) for letter in TAKE_KEYS})
        actions.connect({choice: partial(self._combine, choice) for choice in _COMBINING})
        actions.connect(
            {
                "whole_image": queue.case_changed.emit,
                "redraw": self._redraw,
                "send_back": self._send_back,
                "withdraw": lambda: self._give(VerdictChoice.WITHDRAW, []),
            }
        )
        actions.describe(undo=tr("Undo the verdict"), redo=tr("Redo the verdict"))
        queue.changed.connect(self._refresh)

    def _refresh(self) -> None:
        queue, actions = self._queue, self._actions
        ready, adjudication = queue.document is not None, queue.adjudication
        letters = {queue.letters[layer] for layer in self._finished_layers}
        for index, letter in enumerate(TAKE_KEYS):
            actions[f"take_{letter}"].setVisible(index < max(2, len(queue.letters)))
            actions.enable(**{f"take_{letter}": ready and letter in letters})
        actions.enable(
            **dict.fromkeys(("union", "intersection", "redraw"), ready),
            majority=ready and len(letters) > 2,  # of two, it would be the intersection
            send_back=ready and self._possible_recipients,
            withdraw=queue.verified.status is not Status.TODO,
            undo=adjudication and adjudication.undo_label,
            redo=adjudication and adjudication.redo_label,
        )

    @property
    def _whole(self) -> bool:
        return self._actions["whole_image"].isChecked()

    @property
    def _finished_layers(self) -> list[Layer]:
        preview = self._queue.preview
        return [layer for layer in self._queue.letters if preview and layer in preview.masks]

    @property
    def _possible_recipients(self) -> list[Layer]:
        adjudication = self._queue.adjudication
        return [
            layer
            for layer in self._finished_layers
            if adjudication and adjudication.can_send_back_to(layer)
        ]

    def _take(self, letter: str) -> None:
        layers = [layer for layer in self._finished_layers if self._queue.letters[layer] == letter]
        self._give(VerdictChoice.TAKE, layers)

    def _combine(self, choice: VerdictChoice) -> None:
        self._give(choice, self._finished_layers)

    def _give(self, choice: VerdictChoice, layers: list[Layer], note: str = "") -> None:
        whole = self._whole or choice is VerdictChoice.SEND_BACK
        self._queue.give(choice, layers, whole=whole, note=note)
        self.given.emit()
        if choice is not VerdictChoice.WITHDRAW:
            self.settled.emit()

    def _redraw(self) -> None:
        self._queue.begin_redrawing(whole=self._whole)
        self.redraw_wanted.emit()

    def _send_back(self) -> None:
        queue = self._queue
        names = {layer: queue.names[layer] for layer in self._possible_recipients}
        dialog = SendBackDialog(self, names, queue.case.missed_by if queue.case else [])
        if dialog.ask():
            self._give(VerdictChoice.SEND_BACK, dialog.recipients, dialog.note.text().strip())
