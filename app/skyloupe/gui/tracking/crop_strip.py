"""A few close-ups of a video, side by side and at one scale."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from skyloupe.core.box import Box
from skyloupe.core.track import Rect
from skyloupe.core.translation import tr
from skyloupe.gui.canvas.painting import Outline
from skyloupe.gui.crops.cells import Cell
from skyloupe.gui.crops.grid import CropGrid
from skyloupe.gui.tracking.player import Player
from skyloupe.media.palettes import Colouring
from skyloupe.media.picture import Picture
from skyloupe.project.sequences.sequence import Sequence

_SIDE, _ASPECT = 92, 1.22  # three fit the narrowest panel
_CAPTION_ROOM = 8  # beyond the height of its line


@dataclass(frozen=True, slots=True)
class CloseUp:
    caption: str
    frame: int
    box: Rect  # in its middle
    outlines: tuple[Outline, ...]


@dataclass(frozen=True, slots=True)
class _FrameSource:
    sequence: Sequence
    frame: int
    look: Colouring

    def read(self) -> Picture:
        with closing(self.sequence.open_frames()) as frames:
            return self.look.apply(frames[self.frame])


class CropStrip(CropGrid):
    """A click on a close-up goes to its frame. It is hidden for labels that have no video."""

    def __init__(self, player: Player) -> None:
        super().__init__("", side=_SIDE)
        self._player = player
        self.set_side(_SIDE, _ASPECT)
        self.setWrapping(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setStyleSheet("QListView { border: none; background: transparent; }")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(CropGrid.SelectionMode.SingleSelection)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(_SIDE + self.fontMetrics().height() + _CAPTION_ROOM)
        self.cell_clicked.connect(self._seek)

    def show_close_ups(self, sequence: Sequence, close_ups: Iterable[CloseUp]) -> None:
        shown = list(close_ups) if sequence.recording.media else []
        reach = max((side for each in shown for side in each.box[2:]), default=0)
        self.set_cells([self._cell(sequence, each, reach) for each in shown])
        self.setVisible(bool(shown))

    def _cell(self, sequence: Sequence, close_up: CloseUp, reach: float) -> Cell:
        x, y, width, height = close_up.box
        left, top = (max(0, round(middle - reach)) for middle in (x + width / 2, y + height / 2))
        side = max(1, round(2 * reach))
        return Cell(
            (sequence, close_up.frame, close_up.caption),
            _FrameSource(sequence, close_up.frame, self._player.look),
            Box(left, top, left + side, top + side),
            close_up.outlines,
            tr(", ").join([close_up.caption, str(close_up.frame + 1)]),
            tooltip=tr("Click to go to frame {frame}").format(frame=close_up.frame + 1),
        )

    def _seek(self, cell: Cell) -> None:
        assert isinstance(cell.source, _FrameSource)
        self._player.pause()
        self._player.seek(cell.source.frame)
