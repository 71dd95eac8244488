"""The Review tab: what was carried through the open flight, and the verdicts on it."""

from functools import partial
from pathlib import Path

import qtawesome
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QLayout, QWidget

from skyloupe.core.track import describe_frames
from skyloupe.core.translation import tr
from skyloupe.features.propagation.flight_frames import Changes, FlightFrames
from skyloupe.features.propagation.review import FlightReview, TrackCell
from skyloupe.gui.carrying import cells
from skyloupe.gui.carrying.controller import CarryController
from skyloupe.gui.carrying.review_grid import PART, ReviewGrid
from skyloupe.gui.carrying.sources import FlightSource
from skyloupe.gui.carrying.verdicts import Verdicts
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common import theme
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.gui.common.widgets import (
    STRETCH,
    ElidedLabel,
    as_tooltip,
    button,
    choice_box,
    column,
    label,
    row,
)
from skyloupe.gui.crops.cells import Cell

_REFRESH_MS = 60
_TARGET_MARGIN = 4


class ReviewWorkspace(QWidget):
    """Shows the flight of the editor that was used last."""

    editor_wanted = Signal(FlightSource)
    refreshed = Signal()

    def __init__(self, carrying: CarryController, actions: Actions) -> None:
        super().__init__()
        self._carrying, self._actions, self.source = carrying, actions, carrying.sources[0]
        self.grid, self.outcome = ReviewGrid(), label(wrap=True)
        self._verdicts = Verdicts(self.grid, carrying.queue, self._edit)
        self._title, self._progress = label(kind="key"), ElidedLabel()
        self._finished, self.skipped = label(kind="muted"), label(wrap=True)
        self._parts, self._stop = choice_box(), button(tr("Stop"), actions["stop_carrying"].trigger)
        self._discard = button(tr("Discard the proposals"), self._discard_all)
        self.buttons = {
            name: button("", actions[name].trigger, "primary" * (name == "accept"))
            for name in ("accept", "delete", "absent", "finish")
        }
        self._opening: tuple[FlightFrames, TrackCell] | None = None
        self._reader, self._stale = LatestJob(self), set[int]()
        self._is_reading, self.message = False, ""
        self._redraw = QTimer(self, interval=_REFRESH_MS, singleShot=True)
        self._lay_out()
        self._connect()

    @property
    def hint(self) -> str:
        review = self.grid.review
        if review and not self._carrying.queue.jobs_on(review.flight):
            if review.is_finished or len(review.finished) == len(review.flight):
                return tr(
                    "These frames are finished. {review} returns to the editor, where you can "
                    "open the next flight or export ({export})"
                )
            if self.grid.rows and not self._verdicts.has_open_cells:
                return tr("Nothing is left to accept. {finish} finishes the frames")
        return tr(
            "{accept} accepts the page; a click opens a frame to fix it; Shift+click, Ctrl+click "
            "and the arrows select; {next_unfinished}: next problem; {zoom_in} enlarges"
        )

    @property
    def is_current(self) -> bool:
        """Whether the grid shows every edit that has been made."""
        return not (self._is_reading or self.source.is_saving or self._stale)

    def enter(self) -> None:
        self._say("")
        self.grid.set_enhancement(self.source.editor.enhancement)
        self.grid.setFocus()
        self._read()

    def follow_editors(self) -> None:
        """Notes which editor is in view, if one is."""
        self.source = next((x for x in self._carrying.sources if x.view.isVisible()), self.source)

    def take_dropped(self, paths: list[Path]) -> bool:
        return False

    def set_bare(self, bare: bool) -> None:
        self.grid.set_bare(bare)

    def _lay_out(self) -> None:
        self._title.setMaximumWidth(360)
        self.outcome.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._parts.setMinimumContentsLength(20)
        top = row(
            self._title,
            self._finished,
            self._parts,
            self._progress,
            self._stop,
            self._discard,
            grow=self._progress,
            spacing=10,
        )
        bottom = row(_legend(), STRETCH, *self.buttons.values())
        parts = top, self.grid, self.skipped, self.outcome, bottom
        self.setLayout(column(*parts, margin=6, spacing=4, grow=self.grid))

    def _connect(self) -> None:
        grid, verdicts = self.grid, self._verdicts
        self._actions.connect(
            {
                "accept": lambda: self._say(verdicts.accept()),
                "delete": lambda: self._say(verdicts.reject()),
                "absent": lambda: self._say(verdicts.mark_absent()),
                "finish": self._finish,
                "refine": lambda: self._open(grid.current),
                "review": lambda: self.editor_wanted.emit(self.source),
                "stop_carrying": lambda: self._carrying.stop(self.source),
                "undo": partial(self._step_history, redo=False),
                "redo": partial(self._step_history, redo=True),
                "select_all": grid.selectAll,
                "cancel": grid.clearSelection,
                "next_unfinished": lambda: self._say(verdicts.go_to_problem(1)),
                "previous_unfinished": lambda: self._say(verdicts.go_to_problem(-1)),
                "zoom_in": partial(grid.step_side, 1),
                "zoom_out": partial(grid.step_side, -1),
            }
        )
        grid.cell_clicked.connect(self._click)
        self._parts.activated.connect(lambda index: grid.show_part(grid.parts[index]))
        self._redraw.timeout.connect(self._refresh)
        for signal in (grid.page_changed, grid.selection_changed, self._carrying.queue.changed):
            signal.connect(self._show_state)
        for source in self._carrying.sources:
            source.frames_changed.connect(self._follow_frames)
            source.editor.changed.connect(self._show_state)
            for signal in (source.editor.renamed, source.listed_again, source.opened):
                signal.connect(self._read_again)
            source.editor.loaded.connect(self.follow_editors)  # its tab may have been empty
            source.editor.loaded.connect(
                partial(self._follow_picture, source), Qt.ConnectionType.QueuedConnection
            )

    def _read(self) -> None:
        here = self.source.here
        if not (here and self.grid.review and self.grid.review.flight == here[0]):
            self._stale.clear()
            self.grid.show_review(None)
        self._reader.cancel()
        self._is_reading = here is not None
        if here:
            flight, frame = here
            self._reader.submit(
                lambda task: FlightReview(flight, task.watch), partial(self._show, frame)
            )
        self._show_state()

    def _read_again(self) -> None:
        if self._actions.active:
            self._read()

    def _show(self, frame: int, read: FlightReview) -> None:
        self._is_reading = False
        self.grid.follow_jobs(self._carrying.queue.jobs)
        self.grid.show_review(read, frame)
        self._refresh()

    def _follow_frames(self, flight: FlightFrames, frames: list[int]) -> None:
        here = self.source.here
        if self._actions.active and here and here[0] == flight:
            self._stale.update(frames)
            if not self._redraw.isActive():
                self._redraw.start()

    def _refresh(self) -> None:
        if self.grid.review and self._stale and not self._is_reading:
            for frame in self._stale:
                self.grid.review.update(frame)
            self._stale.clear()
            self.grid.refresh()
        self._show_state()

    def _show_state(self) -> None:
        if not self._actions.active:
            return
        grid, editor = self.grid, self.source.editor
        if not self._stale:  # or the last result's place would close up for a moment
            grid.follow_jobs(self._carrying.queue.jobs)
        flight = grid.review.flight if grid.review else None
        selected = grid.track_cells(grid.selected)
        grid.hint = tr("Reading the flight…") if self._is_reading else _advice(self._carrying.busy)
        grid.viewport().update()
        self._show_flight(grid.review)
        text = f"{self.message}  {self._carrying.describe(flight)}".strip()
        if flight and len(selected) == 1:
            text = f"{cells.describe_cell(flight, selected[0])}  {text}"
        self._progress.setText(text)
        self._progress.setToolTip(as_tooltip(text))
        self._stop.setVisible(self._carrying.busy)
        self._discard.setEnabled(bool(self._verdicts.discardable()))
        self._show_parts(len(flight) if flight else 0)
        self._show_buttons(selected)
        undo, redo = (editor.history_label(redo=x) for x in (False, True))
        self._actions.enable(undo=undo, redo=redo, stop_carrying=self._carrying.busy)
        self._actions.describe_history(undo, redo)
        self.refreshed.emit()

    def _show_flight(self, review: FlightReview | None) -> None:
        self._title.setText(review.flight.title if review else "")
        text = tr("{done:,} of {count:,} finished")
        self._finished.setText(
            text.format(done=len(review.finished), count=len(review.flight)) if review else ""
        )
        report = self._carrying.queue.report_on(review.flight) if review else None
        causes = list(report.skipped.values()) if report else []
        self.skipped.setText(cells.describe_skipped(causes))
        self.skipped.setVisible(bool(causes))

    def _show_parts(self, length: int) -> None:
        parts = self.grid.parts
        spans = (describe_frames(range(x * PART, min((x + 1) * PART, length))) for x in parts)
        names = [tr("Frames {frames}").format(frames=span) for span in spans]
        if names != [self._parts.itemText(x) for x in range(self._parts.count())]:
            self._parts.clear()
            self._parts.addItems(names)
        self._parts.setCurrentIndex(parts.index(self.grid.part) if self.grid.part in parts else -1)
        self._parts.setVisible(len(parts) > 1)

    def _show_buttons(self, selected: list[TrackCell]) -> None:
        count = len(self._verdicts.acceptable())
        turns_page = not (count or selected) and self._verdicts.next_page()
        accept = (
            tr("Accept {count:,} selected") if selected else tr("Accept {count:,} on this page")
        )
        texts = {
            "accept": tr("Next page") if turns_page else accept.format(count=count),
            "delete": tr("Reject"),
            "absent": tr("Absent"),
            "finish": tr("Finish the selected frames") if selected else tr("Finish the frames"),
        }
        for name, text in texts.items():
            self.buttons[name].setText(f"{text} " + with_keys(f"({{{name}}})"))
            self.buttons[name].setEnabled(bool(self.grid.rows))
        self.buttons["accept"].setEnabled(bool(count or turns_page))

    def _step_history(self, *, redo: bool) -> None:
        self._say("")
        self.source.editor.step_history(redo=redo)
        self._read()

    def _edit(self, label: str, changes: Changes) -> None:
        if changes and self.grid.review:
            self.grid.clearSelection()
            self.source.edit(self.grid.review.flight, label, changes)

    def _say(self, text: str) -> None:
        self.message = text
        self.outcome.hide()
        self._show_state()

    def _discard_all(self) -> None:
        self._refresh()  # with the proposals that have only just come
        self._verdicts.discard()

    def _finish(self) -> None:
        if self._actions.active and not self.is_current:
            QTimer.singleShot(_REFRESH_MS, self, self._finish)  # it must see the last verdict
        elif self._actions.active and self.grid.rows:
            text = self._verdicts.finish()
            self._say("")
            self.outcome.setText(text)
            self.outcome.show()

    def _click(self, cell: Cell) -> None:
        if QApplication.keyboardModifiers() == Qt.KeyboardModifier.NoModifier:
            self._open(cell)

    def _open(self, cell: Cell | None) -> None:
        shown = self.grid.track_cells([cell] if cell else [])
        self.grid.clearSelection()  # or the next verdict would be on this cell alone
        if shown and self.grid.review:
            flight, (own,) = self.grid.review.flight, shown
            self._opening = flight, own
            self.source.go_to(flight, own.frame)
            self.editor_wanted.emit(self.source)
            QTimer.singleShot(0, self, partial(self._follow_picture, self.source))

    def _follow_picture(self, source: FlightSource) -> None:
        if source is not self.source or not (here := source.here):
            return
        if self._opening and here == (self._opening[0], self._opening[1].frame):
            cell, self._opening = self._opening[1], None
            source.editor.aim_at(cell.track)
            toolbox, shape = source.view.toolbox, cell.instance()
            if toolbox.tool is toolbox.tools["select"]:  # with which a video opens
                toolbox.choose("draw_box" if shape and not shape.mask else "points")
            if cell.box:
                source.view.canvas.zoom_to(cell.box, _TARGET_MARGIN)
            else:
                source.view.canvas.fit()
        elif self._actions.active and not (self.grid.review and self.grid.review.flight == here[0]):
            self._read()


def _advice(is_carrying: bool) -> str:
    if is_carrying:
        return tr("The first proposals will appear here in a moment.")
    return with_keys(
        tr(
            "Nothing has been carried through this flight yet.\n\nMark the people on one frame of "
            "a flight or a video, and press Carry ({carry})."
        )
    )


def _legend() -> QLayout:
    layout = row(spacing=3)
    for state, mark in cells.MARKS.items():
        icon = label()
        icon.setPixmap(qtawesome.icon(mark.icon, color=mark.colour).pixmap(16))
        icon.setFixedSize(16, 16)
        icon.setStyleSheet(f"background: {theme.CANVAS}")
        layout.addWidget(icon)
        layout.addWidget(label(f"{cells.name_of(state)}  ", "muted"))
    return layout
