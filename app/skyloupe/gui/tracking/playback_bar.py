"""Play, scrub, and how the frames look."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QWidget

from skyloupe.core.translation import tr, tr_in, translatable
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.widgets import choice_box, label, row, slider, tool_button
from skyloupe.gui.tracking.player import Player
from skyloupe.media.palettes import Colouring, Palette

SPEEDS = 0.1, 0.25, 0.5, 1, 2, 4, 8

_PALETTES = {
    Palette.WHITE_HOT: translatable("White-hot"),
    Palette.BLACK_HOT: translatable("Black-hot"),
    Palette.INFERNO: translatable("Inferno"),
    Palette.TURBO: translatable("Turbo"),
}


class PlaybackBar(QWidget):
    def __init__(self, player: Player, actions: Actions) -> None:
        super().__init__()
        self._player, self._actions = player, actions
        self.scrubber, self.position = slider(0, 0, tr("Frame")), label()
        self.speed = choice_box(*(f"{speed:g}×" for speed in SPEEDS))
        self.speed.setCurrentIndex(SPEEDS.index(1))
        self.speed.setMinimumContentsLength(3)
        self.palettes = choice_box(*map(tr, _PALETTES.values()))
        self.stretch = QCheckBox(tr_in("contrast", "Stretch"))
        self.stretch.setToolTip(tr("Between two percentiles. 16-bit frames always are."))
        self.stretch.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        buttons = [
            tool_button(actions[name]) for name in ("play", "range_start", "range_end", "loop")
        ]
        parts = (
            buttons[0],
            self.scrubber,
            self.position,
            self.speed,
            *buttons[1:],
            self.palettes,
            self.stretch,
        )
        layout = row(*parts, margin=3)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        actions.connect(
            {
                "play": player.toggle,
                "loop": self._set_looping,
                "previous_image": lambda: player.step(-1),
                "next_image": lambda: player.step(1),
                "range_start": self._start_range,
                "range_end": self._end_range,
            }
        )
        self.scrubber.valueChanged.connect(player.seek)
        self.speed.activated.connect(lambda index: player.set_speed(SPEEDS[index]))
        self.palettes.activated.connect(self._set_look)
        self.stretch.toggled.connect(self._set_look)
        player.shown.connect(self._refresh)
        player.state_changed.connect(
            lambda: actions["play"].setIconText(tr("Pause") if player.playing else tr("Play"))
        )

    def show_look(self, look: Colouring) -> None:
        self.palettes.setCurrentIndex(list(_PALETTES).index(look.palette))
        self.stretch.setChecked(look.stretch)
        self._set_look()

    def _set_looping(self) -> None:
        self._player.looping = self._actions["loop"].isChecked()

    def _start_range(self) -> None:
        player = self._player
        player.set_span(
            range(player.frame, max((player.span or player.chosen).stop, player.frame + 1))
        )

    def _end_range(self) -> None:
        player = self._player
        player.set_span(
            range(min((player.span or player.chosen).start, player.frame), player.frame + 1)
        )

    def _set_look(self) -> None:
        palette = list(_PALETTES)[self.palettes.currentIndex()]
        self._player.set_look(Colouring(palette, self.stretch.isChecked()))

    def _refresh(self) -> None:
        player = self._player
        if not self.scrubber.isSliderDown():
            with QSignalBlocker(self.scrubber):
                self.scrubber.setRange(0, max(0, player.length - 1))
                self.scrubber.setValue(player.frame)
        widest = self.fontMetrics().horizontalAdvance(f"{player.length} / {player.length} ")
        # Fixed, or each frame would lay the tab out again.
        self.position.setFixedSize(widest, self.fontMetrics().height())
        self.position.setText(f"{player.frame + 1} / {player.length}" if player.length else "")
