"""Makes the crops in the background, and keeps the latest ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from cachetools import LRUCache
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.view import View
from skyloupe.gui.canvas.painting import render_picture
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.crops.cells import Cell, PictureSource
from skyloupe.media.display import Display, Enhancement

CACHE_BYTES = 128 * 2**20  # three screens of 4K
_CONTEXT = 1.7  # times the target's longer side, which leaves room for its shadow
_LEAST_VIEW = 32


@dataclass(frozen=True, slots=True)
class Look:
    """How crops are rendered. The size is in the screen's own pixels."""

    width: int
    height: int
    enhancement: Enhancement


@dataclass(frozen=True, slots=True, eq=False)
class Crop:
    """A part of a picture without its overlays, so that a changed mask needs no new decoding."""

    image: QImage
    view: View
    look: Look


class CropLoader(QObject):
    """Decodes one picture at a time, so that scrolling never throws finished work away."""

    arrived = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._crops: LRUCache[tuple[PictureSource, Box | None], Crop] = LRUCache(
            CACHE_BYTES, getsizeof=lambda crop: crop.image.sizeInBytes()
        )
        self._problems: dict[PictureSource, str] = {}
        self._waiting: dict[PictureSource, set[Box | None]] = {}
        self._look = Look(1, 1, Enhancement())
        self._job, self._is_busy = LatestJob(self), False

    def crop_of(self, cell: Cell) -> Crop | None:
        """The cell's crop. It may still have an earlier look."""
        return self._crops.get((cell.source, cell.place))

    def problem_of(self, cell: Cell) -> str:
        return self._problems.get(cell.source, "")

    def request(self, cells: Sequence[Cell], look: Look) -> None:
        """Makes the crops that these cells lack, in their order, in place of earlier requests."""
        self._waiting, self._look = {}, look
        for cell in cells:
            crop = self.crop_of(cell)
            if not ((crop and crop.look == look) or self.problem_of(cell)):
                self._waiting.setdefault(cell.source, set()).add(cell.place)
        self._start_next()

    def clear(self) -> None:
        self._job.cancel()
        self._crops.clear()
        self._problems.clear()
        self._waiting, self._is_busy = {}, False

    def _start_next(self) -> None:
        if self._waiting and not self._is_busy:
            source, self._is_busy = next(iter(self._waiting)), True
            work = partial(_render, source, list(self._waiting[source]), self._look)
            self._job.submit(work, partial(self._take, source), partial(self._fail, source))

    def _take(self, source: PictureSource, crops: dict[Box | None, Crop]) -> None:
        self._crops.update({(source, place): crop for place, crop in crops.items()})
        fresh = {place for place, crop in crops.items() if crop.look == self._look}
        self._go_on(source, self._waiting.get(source, set()) - fresh)

    def _fail(self, source: PictureSource, problem: SkyloupeError) -> None:
        self._problems[source] = str(problem)
        self._go_on(source, set())

    def _go_on(self, source: PictureSource, remaining: set[Box | None]) -> None:
        if remaining:
            self._waiting[source] = remaining
        else:
            self._waiting.pop(source, None)
        self._is_busy = False
        self._start_next()
        self.arrived.emit()


def _render(
    source: PictureSource, places: list[Box | None], look: Look, _task: Task
) -> dict[Box | None, Crop]:
    display, crops = Display(source.read()), {}
    for place in places:
        box = place or display.picture.frame
        extent = max(_CONTEXT * box.longer_side, _LEAST_VIEW)
        width, height = (extent, extent) if place else (box.width, box.height)
        zoom = min(look.width / width, look.height / height)
        view = View(box.centre, zoom, look.width, look.height)
        crops[place] = Crop(render_picture(display, view, look.enhancement), view, look)
    return crops
