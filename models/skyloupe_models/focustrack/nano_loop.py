"""The small network's loop: it reports absence, follows the camera, and searches everywhere.

A wider search keeps the target's scale and only proposes places. Each proposal then gets the
same local search as an ordinary frame, so the presence head judges crops like those it learned on.
"""

import copy
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from skyloupe_models.device import device_of
from skyloupe_models.focustrack import crops
from skyloupe_models.focustrack.camera import CameraMotion
from skyloupe_models.focustrack.crops import Floats, Image
from skyloupe_models.focustrack.nano import (
    SEARCH_CELLS,
    SEARCH_SIDE,
    STRIDE,
    TARGET_SIDE,
    TEMPLATE_SIDE,
    Nano,
)
from skyloupe_models.focustrack.steps import BASE_FACTOR, LoopSettings, LoopStep, hanning

_WINDOW = hanning(SEARCH_CELLS)
_SIZE_RATE = 0.05  # a box's size changes slowly, and each estimate of it is noisy
_PROPOSALS = 3
_LEAST_PROPOSAL = 0.2
_LARGEST_SCAN = 448  # pixels of input. A larger frame is swept in parts, one part per frame.


class _Match(NamedTuple):
    centre: Floats
    sides: Floats
    presence: float
    peak: float
    focus: Floats
    scores: Image
    mask: Image


class NanoLoop:
    def __init__(self, net: Nano, settings: LoopSettings) -> None:
        self._net, self._settings = _fuse_batch_norms(net), settings
        self._device = device_of(net)

    @torch.inference_mode()
    def start(self, frame: Image, box: Floats) -> None:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        self._centre, self._sides, self._velocity = crops.centre_of(box), box[2:], np.zeros(2)
        self._first_sides, self._camera, self._frames_lost = box[2:], CameraMotion(grey), 0
        sides = torch.tensor(box[None, 2:] * self._zoom, dtype=torch.float32, device=self._device)
        crop = self._input(grey, self._centre, (TEMPLATE_SIDE, TEMPLATE_SIDE))
        self._template = self._net.encode_template(crop, sides)

    @torch.inference_mode()
    def update(self, frame: Image) -> LoopStep:
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)
        shift = self._camera.shift(grey) if self._settings.camera_motion else np.zeros(2)
        compensated = (self._centre + shift).clip(0, grey.shape[::-1])
        best = self._search_nearby(grey, compensated)
        region, scores = best.focus, best.scores
        # Keeping the target needs presence or score. Finding it again needs both.
        found = self._confidence_votes(best) > (1 if self._frames_lost else 0)
        if not found and (wider := self._wider_region(grey, compensated)) is not None:
            region, scores = self._scan(grey, wider)
            matches = [self._search(grey, place) for place in _peaks(scores, region)]
            if sure := [each for each in matches if self._confidence_votes(each) == 2]:
                best, found = max(sure, key=lambda each: each.peak * each.presence), True
        if found:
            self._follow(best, compensated)
        else:
            self._centre, self._velocity = compensated, np.zeros(2)
            self._frames_lost += 1
        box = crops.box_around(self._centre, self._smoothed_sides) if found else None
        return LoopStep(box, best.presence, best.peak, region, scores, best.focus, best.mask)

    @property
    def _zoom(self) -> float:
        return TARGET_SIDE / float(np.sqrt(self._sides.prod()))

    @property
    def _smoothed_sides(self) -> Floats:
        """The box's sides, which stay those of the first until the size has clearly changed.

        A target of a few pixels swells and shrinks with its warmth and tilt, and labels do not
        follow that. A change of three times the tolerance is followed in full.
        """
        change, tolerance = self._sides / self._first_sides, self._settings.size_tolerance
        ramp = np.log1p(tolerance) * np.array([1, 3])
        share = np.interp(abs(np.log(change).mean()), ramp, (0, 1)) if tolerance else 1
        return np.asarray(self._first_sides * change**share)

    def _confidence_votes(self, match: _Match) -> int:
        present = match.presence >= self._settings.presence_threshold
        return present + (match.peak >= self._settings.score_threshold)

    def _follow(self, best: _Match, compensated: Floats) -> None:
        move = best.centre - compensated
        steady = not self._frames_lost and np.abs(move).max() * self._zoom < SEARCH_SIDE / 2
        self._velocity = (self._velocity + move) / 2 if steady else np.zeros(2)
        self._sides = self._sides * (best.sides / self._sides) ** _SIZE_RATE
        self._centre, self._frames_lost = best.centre, 0

    def _search_nearby(self, grey: Image, compensated: Floats) -> _Match:
        window = self._settings.window and not self._frames_lost
        expected = compensated + self._velocity
        best = self._search(grey, expected, window=window)
        # A gimbal keeps the target in place while the scene moves, and a shift can be wrong.
        if (
            self._confidence_votes(best) < 2
            and np.abs(expected - self._centre).max() * self._zoom > STRIDE
        ):
            unmoved = self._search(grey, self._centre, window=window)
            return max(best, unmoved, key=lambda each: each.peak * each.presence)
        return best

    def _search(self, grey: Image, centre: Floats, *, window: bool = False) -> _Match:
        search = self._input(grey, centre, (SEARCH_SIDE, SEARCH_SIDE))
        maps = self._net(self._template, search, atm=self._settings.atm)
        scores = maps.score[0, 0].cpu().numpy()
        row, column = divmod(int((scores * _WINDOW if window else scores).argmax()), SEARCH_CELLS)
        # The cells around a target all vote for its box.
        near = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        cells = torch.arange(SEARCH_CELLS**2, device=self._device).view(scores.shape)[near]
        boxes = maps.boxes_at(cells.reshape(1, -1))[0].cpu().numpy()
        found = np.average(boxes, axis=0, weights=scores[near].ravel() ** 3)
        side = SEARCH_SIDE / self._zoom
        return _Match(
            centre + side * (found[:2] - 0.5),
            side * found[2:],
            maps.presence.item(),
            float(scores[near].max()),
            crops.box_around(centre, side),
            scores,
            maps.mask[0, 0].cpu().numpy(),
        )

    def _wider_region(self, grey: Image, centre: Floats) -> Floats | None:
        """The region to scan: SRA doubles it on each lost frame, up to the whole frame."""
        settings, limits = self._settings, np.array(grey.shape[::-1], float)
        largest = settings.largest_factor if settings.sra else BASE_FACTOR
        factor = BASE_FACTOR * 2 ** min(self._frames_lost, 16)
        if factor >= largest and settings.whole_frame:
            return self._within_budget(np.zeros(2), limits)
        if largest <= BASE_FACTOR:
            return None
        reach = min(2 * factor, largest) * TARGET_SIDE / self._zoom / 2
        return self._within_budget((centre - reach).clip(0), np.minimum(centre + reach, limits))

    def _within_budget(self, start: Floats, stop: Floats) -> Floats:
        parts = np.ceil((stop - start) * self._zoom / _LARGEST_SCAN).clip(1).astype(int)
        turn = np.array(np.unravel_index(self._frames_lost % parts.prod(), parts))
        sides, overlap = (stop - start) / parts, (parts > 1) * TARGET_SIDE / self._zoom
        return np.concatenate([start + turn * sides - overlap, sides + 2 * overlap])

    def _scan(self, grey: Image, region: Floats) -> tuple[Floats, Image]:
        """The region, grown to whole cells, and their scores."""
        centre, size = crops.centre_of(region), np.ceil(region[2:] * self._zoom / STRIDE) * STRIDE
        crop = self._input(grey, centre, (int(size[0]), int(size[1])))
        scores = self._net.scan(self._template, crop)[0, 0].cpu().numpy()
        return crops.box_around(centre, size / self._zoom), scores

    def _input(self, grey: Image, centre: Floats, size: tuple[int, int]) -> Tensor:
        view = centre, self._zoom, size
        crop = crops.local_contrast(crops.resample(grey, *view), crops.in_view(grey.shape, *view))
        return torch.from_numpy(crop)[None].to(self._device, memory_format=torch.channels_last)


def _peaks(scores: Image, region: Floats) -> list[Floats]:
    highest = (scores == cv2.dilate(scores, np.ones((3, 3)))) & (scores > _LEAST_PROPOSAL)
    cells = np.argwhere(highest)[np.argsort(-scores[highest])[:_PROPOSALS]]
    return list(region[:2] + ((cells + 0.5) / scores.shape)[:, ::-1] * region[2:])


def _fuse_batch_norms(net: Nano) -> Nano:
    """A copy with its batch norms folded into the convolutions, for speed."""
    net = copy.deepcopy(net).eval()
    for block in list(net.modules()):
        if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
            block[0] = fuse_conv_bn_eval(block[0], block[1])  # type: ignore[type-var]
            del block[1]
    return net.to(memory_format=torch.channels_last)
