"""What is reviewed: the sequences, the trackers, and the rules of scoring."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QMenu, QWidget

from skyloupe.core.translation import tr, translatable
from skyloupe.core.wording import shortened
from skyloupe.features.comparison.names import kept_names
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.trackers import TrackerResults, tracker_folders, trackers_in
from skyloupe.formats.layouts.sequences.recording import Channel
from skyloupe.gui.common.dialogs import ask_for_file
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.widgets import (
    STRETCH,
    as_menu_text,
    as_tooltip,
    choice_box,
    column,
    label,
    menu_button,
    row,
)
from skyloupe.gui.comparison.layer_list import LayerList
from skyloupe.media.frames import VIDEO_SUFFIXES
from skyloupe.metrics.tracks import Protocol
from skyloupe.project.sequences.run_folder import runs_in
from skyloupe.project.sequences.sequence_set import SequenceSet

_MARKS = {
    "trained": translatable("Trained on this benchmark"),
    "corners": translatable("Corners (x1, y1, x2, y2)"),
    "zeros_absent": translatable("Zeros are absent"),
}
_RECENT = 8


class SourcesPanel(QWidget):
    path_chosen = Signal(Path)
    channel_chosen = Signal()
    rules_changed = Signal()
    remembered = Signal()

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self._kept: dict[str, list[str]] = {}  # this set's part of the preferences
        self.any_length = False
        self._sequences: SequenceSet | None = None
        self.open_button = menu_button(tr("Open"), self._offer_sequences)
        self.channels, self.protocols = choice_box(), choice_box(*Protocol)
        self.channels.setMinimumContentsLength(6)
        self.channels.setToolTip(tr("The camera"))
        self.corrected = QCheckBox(tr("Corrected truth"))
        self.corrected.setChecked(True)
        self.corrected.setToolTip(tr("Clear this to score against the original labels"))
        self.corrected.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.layers = LayerList(
            tr("Trackers"), tr("Run a tracker, or add or drop a folder of its results.")
        )
        self.options = menu_button(tr("Options"), self._offer_options)
        self.layers.heading.insertWidget(2, self.options)
        top = row(self.open_button, STRETCH, self.channels)
        scoring = row(label(tr("Protocol"), "heading"), self.protocols, self.corrected)
        scoring.setStretch(1, 1)
        self.setLayout(column(top, scoring, self.layers, spacing=4))
        self.channels.activated.connect(self.channel_chosen)
        self.protocols.activated.connect(self.rules_changed)
        self.corrected.toggled.connect(self.rules_changed)
        self.layers.changed.connect(self._layers_changed)
        self.layers.setEnabled(False)
        self.channels.hide()
        self.corrected.hide()

    @property
    def channel(self) -> Channel:
        return Channel(self.channels.currentData() or Channel.THERMAL)

    @property
    def rules(self) -> ScoringRules:
        return ScoringRules(
            Protocol(self.protocols.currentText()),
            self.any_length,
            corrected=self.corrected.isChecked(),
            unfinished=True,
        )

    @property
    def trackers(self) -> list[TrackerResults]:
        folders = [Path(source) for source in self.layers.sources]
        marks = {x: set(self._kept.get(x, ())) & set(map(str, folders)) for x in _MARKS}
        truth = self._sequences.path if self._sequences else None
        methods = [(x.name, x.folder) for x in trackers_in(folders, truth=truth)]
        names = kept_names(methods, self._preferences.names)
        return trackers_in(folders, **marks, names=names, truth=truth)

    @property
    def recent(self) -> list[Path]:
        """The sets that were opened, the latest first."""
        return [Path(x) for x in self._preferences.folders.get("", {}).get("sequences", ())]

    def show_set(self, sequences: SequenceSet) -> None:
        path, folders = sequences.path.resolve(), self._preferences.folders
        self._sequences, self._kept = sequences, folders.setdefault(str(path), {})
        recent = folders.setdefault("", {}).get("sequences", [])
        folders[""]["sequences"] = list(dict.fromkeys([str(path), *recent]))[:_RECENT]
        self.open_button.setText(as_menu_text(f"{shortened(path.name, 17)} ▾"))
        self.open_button.setToolTip(as_tooltip(str(path)))
        self.channels.clear()
        for channel in sequences.channels:
            self.channels.addItem(tr(channel), channel.value)
        self.channels.setCurrentText(tr(sequences.channel))
        self.channels.show()
        listed = self._kept.get("trackers", runs_in(sequences.store.runs))
        self.layers.set_sources([Path(x) for x in listed if Path(x).exists()])
        self.layers.setEnabled(True)
        self.remembered.emit()

    def choose_file(self) -> None:
        patterns = " ".join(f"*{x} *{x.upper()}" for x in sorted(VIDEO_SUFFIXES))
        kinds = tr("Videos and labels ({patterns})").format(patterns=f"{patterns} *.json *.txt")
        title = tr("Open a video or its labels")
        if file := ask_for_file(self, title, "", kinds):
            self.path_chosen.emit(file)

    def _offer_sequences(self, menu: QMenu) -> None:
        menu.addAction(
            tr("Folder of sequences or labels…"),
            partial(self.layers.choose_folder, self.path_chosen.emit),
        )
        menu.addAction(tr("Video or label file…"), self.choose_file)
        menu.addSeparator()
        for path in self.recent:
            menu.addAction(as_menu_text(str(path)), partial(self.path_chosen.emit, path))

    def _offer_options(self, menu: QMenu) -> None:
        def offer(text: str, checked: bool, toggle: Callable[[], None]) -> None:
            action = menu.addAction(text, toggle)
            action.setCheckable(True)
            action.setChecked(checked)

        if self.layers.sources:
            folder = str(self.layers.sources[self.layers.current])
            for mark, text in _MARKS.items():
                is_marked = folder in self._kept.get(mark, ())
                offer(tr(text), is_marked, partial(self._toggle, mark, folder))
            menu.addSeparator()
        offer(tr("Any length, for all trackers"), self.any_length, self._toggle_any_length)

    def _toggle(self, mark: str, folder: str) -> None:
        self._kept[mark] = sorted(set(self._kept.get(mark, ())) ^ {folder})
        self._remember()

    def _toggle_any_length(self) -> None:
        self.any_length = not self.any_length
        self.rules_changed.emit()

    def _layers_changed(self) -> None:
        assert self._sequences
        folders = tracker_folders([*map(Path, self.layers.sources)], self._sequences)
        if folders != self.layers.sources:
            self.layers.set_sources(list(dict.fromkeys(folders)))
        self._remember()

    def _remember(self) -> None:
        self._kept["trackers"] = [str(source) for source in self.layers.sources]
        self.remembered.emit()
        self.rules_changed.emit()
