"""The published tracking loop, with its search region adjustment (SRA)."""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from skyloupe_models.device import device_of
from skyloupe_models.focustrack import crops
from skyloupe_models.focustrack.crops import Floats, Image
from skyloupe_models.focustrack.published import (
    SEARCH_CELLS,
    SEARCH_SIDE,
    TEMPLATE_SIDE,
    FocusTrack,
    normalised,
)
from skyloupe_models.focustrack.steps import BASE_FACTOR, LoopSettings, LoopStep, hanning

_SMALLEST = 10  # pixels
_WINDOW = hanning(SEARCH_CELLS)


class PublishedLoop:
    """The published tracker. It never reports absence, and needs a presence head for SRA."""

    box: Floats
    factor: float
    lost: bool

    def __init__(
        self, net: FocusTrack, settings: LoopSettings, *, has_presence: bool = True
    ) -> None:
        self._net, self._settings, self._has_presence = net.eval(), settings, has_presence
        self._device = device_of(net)

    def to(self, device: torch.device) -> Self:
        """Moves the network, also in the middle of a sequence."""
        self._net.to(device)
        self._device = device
        return self

    def start(self, frame: Image, box: Floats) -> None:
        self._template = crops.published_crop(frame, box, 2, TEMPLATE_SIDE)
        self.box, self.factor, self.lost = box, BASE_FACTOR, False

    @torch.inference_mode()
    def update(self, frame: Image) -> LoopStep:
        settings = self._settings
        left, top, side = crops.published_region(self.box, self.factor)
        search = self._input(crops.published_crop(frame, self.box, self.factor, SEARCH_SIDE))
        maps = self._net(self._input(self._template), search, atm=settings.atm)
        scores = maps.score[0, 0].cpu().numpy()
        cell = (scores * _WINDOW if settings.window and not self.lost else scores).argmax()
        found = maps.boxes_at(torch.tensor([[cell]], device=self._device))[0, 0].cpu().numpy()
        centre = crops.centre_of(self.box) + side * (found[:2] - 0.5)
        self.box = _clipped(crops.box_around(centre, side * found[2:]), frame)

        presence, peak = maps.presence.item() if self._has_presence else None, float(scores.max())
        self.lost = (
            settings.sra
            and presence is not None
            and presence < settings.presence_threshold
            and peak < settings.score_threshold
        )
        self.factor = min(self.factor + 1, settings.largest_factor) if self.lost else BASE_FACTOR
        region = np.array([left, top, side, side], float)
        return LoopStep(
            self.box, presence, peak, region, scores, region, maps.mask[0, 0].cpu().numpy()
        )

    def _input(self, crop: Image) -> Tensor:
        return torch.from_numpy(normalised(crop))[None].to(self._device)


def _clipped(box: Floats, frame: Image) -> Floats:
    limits = np.array(frame.shape[1::-1])
    start, stop = box[:2].clip(0, limits - _SMALLEST), (box[:2] + box[2:]).clip(_SMALLEST, limits)
    return np.concatenate([start, np.maximum(stop - start, _SMALLEST)])
