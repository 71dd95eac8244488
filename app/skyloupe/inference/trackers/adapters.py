"""Adapters that give each kind of tracker the `Tracker` interface."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from skyloupe.core.track import Rect
from skyloupe.core.tracking import Estimate, Tracker, TrackerConfig, TrackerSettings
from skyloupe.inference.devices import FallbackModel
from skyloupe.inference.trackers.catalogue import NANO, NANO_WEIGHTS, PUBLISHED, spec_of, weights_of
from skyloupe.inference.trackers.user_code import load_user_tracker
from skyloupe_models.focustrack.nano_weights import read_weights
from skyloupe_models.focustrack.steps import LoopStep, TrackingLoop

_OPENCV = {"csrt": cv2.TrackerCSRT, "kcf": cv2.TrackerKCF}


def create_tracker(setup: TrackerConfig, device: str | None = None) -> Tracker:
    """Creates a tracker in this process."""
    if target := spec_of(setup.tracker).target:
        return load_user_tracker(setup, target)
    if setup.tracker in _OPENCV:
        return _OpenCv(_OPENCV[setup.tracker])
    weights, settings = weights_of(setup), setup.settings
    assert weights
    assert settings
    if setup.tracker == NANO:
        return nano_tracker(read_weights(weights, NANO_WEIGHTS), settings)
    return _published(weights, settings, device)


class FocusTracker:
    def __init__(self, loop: TrackingLoop) -> None:
        self._loop = loop

    def start(self, frame: NDArray[Any], box: Rect) -> None:
        self._loop.start(frame, np.array(box, float))

    def update(self, frame: NDArray[Any]) -> Estimate:
        step = self._loop.update(frame)
        box = None if step.box is None else _rect(step.box)
        region, focus = _rect(step.region), _rect(step.focus)
        return Estimate(box, step.presence, step.peak, region, step.scores, step.mask, focus)


class _FallbackLoop:
    """A loop that is moved to the CPU with its target, even in the middle of a sequence."""

    def __init__(self, place: Callable[[str | None], TrackingLoop], device: str | None) -> None:
        self._loop = FallbackModel(PUBLISHED, place, device)

    def start(self, frame: NDArray[Any], box: NDArray[Any]) -> None:
        self._loop.run(lambda loop: loop.start(frame, box))

    def update(self, frame: NDArray[Any]) -> LoopStep:
        return self._loop.run(lambda loop: loop.update(frame))


class _OpenCv:
    def __init__(self, kind: Any) -> None:
        self._kind = kind

    def start(self, frame: NDArray[Any], box: Rect) -> None:
        x, y, width, height = (round(value) for value in box)
        self._tracker = self._kind.create()
        # It fails an assertion on a box of a pixel or two.
        self._tracker.init(_bgr(frame), (x, y, max(width, 3), max(height, 3)))

    def update(self, frame: NDArray[Any]) -> Rect | None:
        found, box = self._tracker.update(_bgr(frame))
        return box if found else None


def nano_tracker(weights: Mapping[str, NDArray[Any]], settings: TrackerSettings) -> Tracker:
    # Imported here, as below: the other trackers do without ONNX Runtime and torch.
    from skyloupe_models.focustrack.nano_loop import NanoLoop
    from skyloupe_models.focustrack.onnx_nano import OnnxNano

    return FocusTracker(NanoLoop(OnnxNano(NANO_WEIGHTS.parent, weights), settings))


def _published(weights: Path, settings: TrackerSettings, device: str | None) -> Tracker:
    from skyloupe_models.device import choose_device
    from skyloupe_models.focustrack.checkpoints import load_published
    from skyloupe_models.focustrack.published_loop import PublishedLoop

    net, has_presence = load_published(weights)
    loop = PublishedLoop(net, settings, has_presence=has_presence)
    return FocusTracker(_FallbackLoop(lambda name: loop.to(choose_device(name)), device))


def _rect(values: NDArray[Any]) -> Rect:
    x, y, width, height = values.tolist()
    return x, y, width, height


def _bgr(frame: NDArray[Any]) -> NDArray[Any]:
    return cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
