"""What the chosen tracker saw on this frame: its score map, its ATM mask and how sure it was."""

import math

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from skyloupe.core.track import Rect
from skyloupe.core.translation import tr, tr_in
from skyloupe.gui.canvas.painting import Drawable, Outline, ScoreMap
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common import theme
from skyloupe.gui.common.widgets import STRETCH, column, fitted, row, tool_button
from skyloupe.gui.tracking.player import Player
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.project.sequences.run_folder import FrameResult, unpack_map

_TILE, _GAP = 78, 4
_MAPS = "score_map", "atm_mask"


class TrackerMaps(QWidget):
    toggled = Signal()

    def __init__(self, state: ReviewState, player: Player, actions: Actions) -> None:
        super().__init__()
        self._state, self._player, self._actions = state, player, actions
        buttons = [tool_button(actions[name]) for name in _MAPS]
        for each in buttons:
            each.setFixedWidth(_TILE)
            each.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextOnly)
            each.setStyleSheet("padding: 2px 0")
        layout = column(row(*buttons, STRETCH, spacing=_GAP))
        layout.setContentsMargins(0, _TILE + 2, 0, 0)
        self.setLayout(layout)
        actions["score_map"].setChecked(True)
        actions.connect(dict.fromkeys(_MAPS, self.toggled.emit))
        for signal in (state.changed, player.shown):
            signal.connect(self.update)

    @property
    def wanted(self) -> bool:
        """Whether the chosen tracker gives any reasons."""
        return any(x.region or x.presence is not None for x in self._state.trace[-2:])

    @property
    def frame_result(self) -> FrameResult | None:
        trace, frame = self._state.trace, self._player.frame
        return trace[frame] if frame < len(trace) else None

    def overlays(self) -> list[Drawable]:
        maps = zip(self._maps(), _MAPS, strict=True)
        drawn: list[Drawable] = [x for x, name in maps if x and self._actions[name].isChecked()]
        if self.frame_result and self.frame_result.region:
            drawn.append(Outline(self.frame_result.region, theme.SEARCH_REGION, dashed=True))
        return drawn

    def figures(self) -> list[tuple[str, str]]:
        frame_result = self.frame_result or FrameResult(None)
        shares = (tr("Presence"), frame_result.presence), (tr("Peak"), frame_result.score)
        lines = [(name, f"{value:.2f}") for name, value in shares if value is not None]
        if frame_result.region:
            lines.append(
                (
                    tr_in("region", "Search"),
                    f"{math.sqrt(frame_result.region[2] * frame_result.region[3]):.0f} px",
                )
            )
        return (
            [*lines, (tr("Took"), f"{1000 * frame_result.seconds:.0f} ms")]
            if frame_result.seconds
            else lines
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        align, line = Qt.AlignmentFlag, self.fontMetrics().height() + 3
        with QPainter(self) as painter:
            for index, score_map in enumerate(self._maps()):
                tile = QRect(index * (_TILE + _GAP), 0, _TILE, _TILE)
                painter.fillRect(tile, QColor(theme.CANVAS))
                if score_map:
                    image = score_map.image(solid=True)
                    painter.drawImage(fitted(image.size(), tile), image)
            left = 2 * (_TILE + _GAP) + 2
            for index, (name, value) in enumerate(self.figures()):
                place = QRect(left, index * line, self.width() - left, line)
                painter.drawText(place, align.AlignLeft | align.AlignVCenter, name)
                painter.drawText(place, align.AlignRight | align.AlignVCenter, value)

    def _maps(self) -> tuple[ScoreMap | None, ScoreMap | None]:
        frame_result = self.frame_result or FrameResult(None)
        return (
            _map_of(frame_result.region, frame_result.score_map, None),
            _map_of(
                frame_result.mask_region or frame_result.region, frame_result.mask, theme.ATTENTION
            ),
        )


def _map_of(rect: Rect | None, packed: bytes | None, colour: str | None) -> ScoreMap | None:
    values = unpack_map(packed) if packed else None
    return ScoreMap(rect, values, colour) if rect and values is not None else None
