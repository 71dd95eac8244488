"""Which frame is on screen. Frames are decoded in the background, and the latest wish wins."""

import time
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from skyloupe.core.errors import SkyloupeError
from skyloupe.gui.common.jobs import LatestJob
from skyloupe.media.display import Display
from skyloupe.media.flight_log import FlightLog
from skyloupe.media.frames import DEFAULT_RATE, Frames
from skyloupe.media.palettes import Colouring
from skyloupe.media.picture import Rgb
from skyloupe.project.sequences.sequence import Sequence

_PLAIN = np.full((512, 640, 3), 40, np.uint8)  # Anti-UAV's frame, for labels with no video
_TICK_MS = 4


class Player(QObject):
    """`frame` and `display` always belong together, so an edit lands on the frame that is seen."""

    opened = Signal()
    shown = Signal()
    state_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.length = self.frame = 0
        self.display: Display | None = None
        self.has_pixels = False
        self.problem: str | None = None
        self.log = FlightLog()
        self.look, self.speed = Colouring(), 1.0
        self.span: range | None = None  # the range that is looped, marked absent or exported
        self.looping = False
        self.limit: int | None = None  # the last frame that a running tracker has done
        self._frames: Frames | None = None
        self._sequence_problem: str | None = None
        self._wanted, self._busy = 0, False
        self._started = 0.0, 0  # the time and the frame at which playing began
        self._job = LatestJob(self)
        self._clock = QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    @property
    def wanted(self) -> int:
        """The frame on screen, or the one that is being decoded to replace it."""
        return self._wanted

    @property
    def chosen(self) -> range:
        """The range if the frame is in it, so that no edit falls wholly out of sight."""
        return (
            self.span
            if self.span and self.frame in self.span
            else range(self.frame, self.frame + 1)
        )

    def open(self, sequence: Sequence) -> None:
        self.pause()
        self._job.cancel()
        if self._frames:
            self._frames.close()
        self._frames = self.display = self.problem = self.span = self.limit = None
        self.length, self.frame, self._wanted, self._busy = 0, 0, 0, True
        self.log = FlightLog()
        self.shown.emit()

        def begin(opened: tuple[Frames, FlightLog]) -> None:
            frames, self.log = opened
            problems = filter(None, (sequence.misfit(frames), self.log.notice))
            self._begin(sequence, frames, "\n".join(problems) or None)

        self._job.submit(
            lambda _: (frames := sequence.open_frames(), frames.flight_log()),
            begin,
            lambda problem: self._begin(sequence, None, str(problem)),
        )

    def seek(self, frame: int) -> None:
        """May be called while the sequence is still opening."""
        self._wanted = max(0, min(frame, self.length - 1) if self.length else frame)
        self._started = time.monotonic(), self._wanted
        self._fetch()

    def step(self, frames: int) -> None:
        self.pause()
        self.seek(self._wanted + frames)

    def toggle(self) -> None:
        if self.playing or not self.length:
            self.pause()
            return
        self._clock.start()
        self.seek(0 if self._wanted == self.length - 1 else self._wanted)
        self.state_changed.emit()

    def pause(self) -> None:
        if self.playing:
            self._clock.stop()
            self.state_changed.emit()

    def set_speed(self, speed: float) -> None:
        self.speed, self._started = speed, (time.monotonic(), self._wanted)

    def set_look(self, look: Colouring) -> None:
        self.look = look
        self._fetch()

    def set_span(self, span: range | None) -> None:
        self.span = span
        self.state_changed.emit()

    def reader_of(self, frame: int) -> Callable[[], Rgb]:
        """A function that decodes a frame of this video, in any thread."""
        frames, look = self._frames, self.look
        assert frames is not None
        return lambda: look.apply(frames[frame]).rgb

    def shut_down(self) -> None:
        if self._frames:
            self._frames.close()

    def _begin(self, sequence: Sequence, frames: Frames | None, problem: str | None) -> None:
        self._frames, self._sequence_problem, self._busy = frames, problem, False
        self.length = sequence.length
        self.opened.emit()
        self.seek(self._wanted)

    def _tick(self) -> None:
        """By the clock, so a slow machine drops frames and keeps time."""
        since, first = self._started
        rate = self._frames.rate if self._frames else DEFAULT_RATE
        due = first + int((time.monotonic() - since) * rate * self.speed)
        if self.limit is not None and self._wanted <= self.limit < due:
            due, self._started = self.limit, (time.monotonic(), self.limit)
        bounds = self.span if self.looping and self.span else range(self.length)
        if due not in bounds and self.looping:
            self.seek(bounds.start)
        elif due >= self.length:
            self.pause()
            self.seek(self.length - 1)
        elif due != self._wanted:
            self._wanted = due
            self._fetch()

    def _fetch(self) -> None:
        if self._busy:
            return
        frames, number, look = self._frames, self._wanted, self.look
        if frames is None:
            self._show(number, look, None)
            return
        self._busy = True
        self._job.submit(
            lambda _: Display(look.apply(frames[number])),
            lambda display: self._show(number, look, display),
            lambda problem: self._show(number, look, None, problem),
        )

    def _show(
        self,
        number: int,
        look: Colouring,
        display: Display | None,
        problem: SkyloupeError | None = None,
    ) -> None:
        self._busy, self.frame, self.has_pixels = False, number, display is not None
        self.display = display or Display(Colouring().apply(_PLAIN))
        self.problem = str(problem) if problem else self._sequence_problem
        if (self._wanted, self.look) != (number, look):
            self._fetch()
        self.shown.emit()
