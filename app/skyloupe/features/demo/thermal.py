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
_FONT = cv2.FONT_HERSHEY_SIMPLEX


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
    hidden: range = range(0)  # it vanishes in the middle of the picture
    cold: range = range(0)  # it is darker than the sky
    twin: range = range(0)  # a second drone hovers below it
    mast: range = range(0)  # it flies in front of a lattice mast
    text: range = range(0)  # it flies behind burnt-in text
    loose: range = range(0)  # its label is too large

    def truth(self) -> Track:
        boxes = self._boxes()
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        present = np.minimum(centres, self.size - centres).min(axis=1) > 0
        present[self.hidden] = False
        boxes[self.loose] += np.tile(boxes[self.loose, 2:], 2) * (-0.35, -0.35, 0.7, 0.7)
        return Track(boxes.round(1) * present[:, None], present)

    def frames(self) -> Iterator[Rgb]:
        random, (width, height) = np.random.default_rng(self.seed), self.size
        shape = height + 2 * _PAN, width + 2 * _PAN
        rows = np.linspace(0, 1, shape[0], dtype=np.float32)[:, None]
        clouds = 70 + 30 * rows + 8 * noise(random, shape, 160, octaves=6)
        land = (rows + 0.02 * noise(random, shape, 70, octaves=4) - 0.72).clip(0, 0.01) * 100
        scene = clouds + land * (35 + 14 * noise(random, shape, 14, octaves=3))
        grain = random.normal(0, 1.6, (height + 32, width)).astype(np.float32)
        shifts, boxes = self._steps(self.jerks), self._boxes()
        if self.mast:
            _paint_mast(scene, boxes[self.mast, :2] + _PAN - shifts[self.mast])
        for number, box in enumerate(boxes):
            left, top = (_PAN - shifts[number]).astype(int)
            view = scene[top : top + height, left : left + width]
            frame = view + grain[number * 7 % 32 :][:height]
            _paint_drone(frame, box, self._warmth(number))
            if number in self.twin:
                first = boxes[self.twin.start]
                _paint_drone(frame, first + np.array([0, 3 * first[3], 0, 0]), 0.8 * _WARMTH)
            grey = frame.clip(0, 255).astype(np.uint8)
            if self.text:
                x, y = boxes[self.text.start, :2].astype(int).tolist()
                cv2.putText(grey, "AZ 52.4 EL 0.87", (x - 50, y + 14), _FONT, 0.5, 255)
            yield np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)

    def _warmth(self, number: int) -> float:
        changes = (self.hidden, 0), (self.faint, 2), (self.cold, -0.5 * _WARMTH)
        return next((warmth for frames, warmth in changes if number in frames), _WARMTH)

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


def _paint_mast(scene: np.ndarray, corners: Floats) -> None:
    """Paints a warm lattice from the ground up, behind a target whose box has these corners."""
    left, top = (corners.min(axis=0) - (0, 20)).astype(int)
    patch = scene[top:, left : int(corners[:, 0].max()) + 26]
    rows, columns = np.ogrid[: patch.shape[0], : patch.shape[1]]
    struts = ((rows + columns) % 17 < 4) | ((rows - columns) % 17 < 4)
    patch += cv2.GaussianBlur(struts.astype(np.float32), (0, 0), 1) * 0.8 * _WARMTH


def _paint_drone(frame: np.ndarray, box: Floats, warmth: float) -> None:
    """Paints a body with a warm motor at each corner."""
    left, top = np.maximum(box[:2] - 3, 0).astype(int)
    patch = frame[top : top + int(box[3]) + 7, left : left + int(box[2]) + 7]
    rows, columns = np.ogrid[top : top + patch.shape[0], left : left + patch.shape[1]]
    x, y = (columns + 0.5 - box[0]) / box[2] - 0.5, (rows + 0.5 - box[1]) / box[3] - 0.5
    body = np.exp(-((x / 0.22) ** 4) - (y / 0.3) ** 4)
    motors = np.exp(-(((abs(x) - 0.36) / 0.11) ** 2) - ((abs(y) - 0.28) / 0.17) ** 2)
    patch += warmth * np.maximum(body, 1.2 * motors)
