"""Generated thermal video of a small warm target, with faults planted where they are asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from skyloupe.core.track import Floats, Track
from skyloupe.features.demo.terrain import noise
from skyloupe.media.picture import Rgb

_PAN = 120  # how far the scene reaches beyond the frame
_WARMTH = 75


@dataclass(frozen=True, slots=True)
class ThermalScenario:
    length: int
    size: tuple[int, int] = 640, 512
    seed: int = 0
    jerks: dict[int, tuple[int, int]] = field(default_factory=dict)  # of the picture, by frame
    dashes: dict[int, tuple[int, int]] = field(default_factory=dict)  # of the target alone
    faint: range = range(0)
    tiny: range = range(0)
    away: range = range(0)  # it flies out at the right, and comes back

    def truth(self) -> Track:
        boxes = self._boxes()
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        present = np.minimum(centres, self.size - centres).min(axis=1) > 0
        return Track(boxes.round(1) * present[:, None], present)

    def frames(self) -> Iterator[Rgb]:
        random, (width, height) = np.random.default_rng(self.seed), self.size
        shape = height + 2 * _PAN, width + 2 * _PAN
        rows = np.linspace(0, 1, shape[0], dtype=np.float32)[:, None]
        clouds = 70 + 30 * rows + 8 * noise(random, shape, 160, octaves=6)
        land = (rows + 0.02 * noise(random, shape, 70, octaves=4) - 0.72).clip(0, 0.01) * 100
        scene = clouds + land * (35 + 14 * noise(random, shape, 14, octaves=3))
        grain = random.normal(0, 1.6, (height + 32, width)).astype(np.float32)
        shifts = self._steps(self.jerks)
        for number, box in enumerate(self._boxes()):
            left, top = (_PAN - shifts[number]).astype(int)
            view = scene[top : top + height, left : left + width]
            frame = view + grain[number * 7 % 32 :][:height]
            _paint_drone(frame, box, 2 if number in self.faint else _WARMTH)
            grey = frame.clip(0, 255).astype(np.uint8)
            yield np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)

    def _steps(self, moves: dict[int, tuple[int, int]]) -> Floats:
        steps = np.zeros((self.length, 2))
        for frame, move in moves.items():
            steps[frame] = move
        return steps.cumsum(axis=0)

    def _boxes(self) -> Floats:
        time = np.arange(self.length)
        wander = np.stack([0.5 + 0.14 * np.sin(time / 60), 0.33 + 0.07 * np.sin(time / 41)], axis=1)
        centres = wander * self.size + self._steps(self.jerks) + self._steps(self.dashes)
        if self.away:
            ramp = 60
            corners = self.away.start - ramp, self.away.start, self.away.stop, self.away.stop + ramp
            pull = np.interp(time, corners, (0, 1, 1, 0))
            centres[:, 0] += pull * (self.size[0] + 1 - centres[:, 0])
        scale = np.ones(self.length)
        if self.tiny:
            corners = self.tiny.start - 20, self.tiny.start, self.tiny.stop, self.tiny.stop + 20
            scale = np.interp(time, corners, (1, 0.36, 0.36, 1))
        sides = scale[:, None] * (26, 15)
        return np.hstack([centres - sides / 2, sides])


def _paint_drone(frame: np.ndarray, box: Floats, warmth: float) -> None:
    """Paints a body with a warm motor at each corner."""
    left, top = np.maximum(box[:2] - 3, 0).astype(int)
    patch = frame[top : top + int(box[3]) + 7, left : left + int(box[2]) + 7]
    rows, columns = np.ogrid[top : top + patch.shape[0], left : left + patch.shape[1]]
    x, y = (columns + 0.5 - box[0]) / box[2] - 0.5, (rows + 0.5 - box[1]) / box[3] - 0.5
    body = np.exp(-((x / 0.22) ** 4) - (y / 0.3) ** 4)
    motors = np.exp(-(((abs(x) - 0.36) / 0.11) ** 2) - ((abs(y) - 0.28) / 0.17) ** 2)
    patch += warmth * np.maximum(body, 1.2 * motors)
