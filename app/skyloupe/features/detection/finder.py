"""Finding the people in one picture, with the model that suits it."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skyloupe.core.progress import OnProgress
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.detection.detections import Detection, find_in
from skyloupe.features.detection.likeness import with_appearances
from skyloupe.features.detection.people import detect_people
from skyloupe.features.detection.scale import choose_scale
from skyloupe.features.detection.tiles import TileBlender
from skyloupe.inference.detectors.engine import TileDetector, load_detector, make_export
from skyloupe.inference.detectors.weights import detector_identity, detector_name, find_detector
from skyloupe.inference.segmenters.messages import STARTER
from skyloupe.media.decoding import ImageError
from skyloupe.media.picture import Fingerprint, Picture, read_picture, sha256_of
from skyloupe.media.thermal import is_thermal, without_colour

_RULE_VERSION = 3  # raise it whenever the same picture would give other detections


@dataclass(frozen=True, slots=True)
class Found:
    detections: list[Detection]  # the best first, with those too weak to propose
    model: str
    is_thermal: bool
    fingerprint: Fingerprint

    @property
    def proposed(self) -> list[Detection]:
        return [each for each in self.detections if each.is_proposed]


class Finder:
    """A detector for colour photos, and the built-in segmenter for thermal pictures.

    Each is loaded at its first use, so a `Finder` can be sent to a worker before that.
    """

    def __init__(self, detector: Path | None = None, device: str | None = None) -> None:
        self.detector, self.device = detector, device
        self.name = detector_name(detector)
        self._segmenter = LazyPredictor(device=device)
        self._loaded: TileDetector | None = None

    @cached_property
    def identity(self) -> str:
        """A hash of its models and its rules. It refuses a wrong folder, and loads no model."""
        facts = _RULE_VERSION, detector_identity(self.detector), sha256_of(STARTER)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def prepare(
        self,
        images: Iterable[Path],
        on_export: OnProgress | None = None,
    ) -> None:
        """Downloads and exports the detector, if that is still to do and an image needs it."""
        if not self._loaded and any(map(_is_colour, images)):
            make_export(find_detector(self.detector), self.device, on_export)

    def find(
        self,
        path: Path,
        item: str = "",
        person_size: float | None = None,
        check: Callable[[], object] | None = None,
    ) -> Found:
        """The detections in a file. `check` is called between tiles, and may raise to cancel."""
        return self.find_in(read_picture(path), path, item, person_size, check)

    def find_in(
        self,
        picture: Picture,
        path: Path | None = None,
        item: str = "",
        person_size: float | None = None,
        check: Callable[[], object] | None = None,
        *,
        always_detects: bool = False,
    ) -> Found:
        """The same for a picture that has been read. Its tags are read from `path`.

        With `always_detects`, no picture counts as thermal.
        """
        check = check or (lambda: None)
        if not always_detects and is_thermal(path, picture.rgb):
            blender = TileBlender(self._segmenter.predictor, without_colour(picture.rgb))
            while blender.done < 1:
                check()
                blender.advance()
            detections = with_appearances(find_in(item, blender.values), picture.rgb)
            return Found(detections, STARTER.stem, True, picture.fingerprint)
        self._loaded = self._loaded or load_detector(find_detector(self.detector), self.device)
        scale = choose_scale(picture.frame, person_size, path)
        detections = detect_people(item, picture.rgb, self._loaded, scale, check)
        return Found(
            with_appearances(detections, picture.rgb), self.name, False, picture.fingerprint
        )


def _is_colour(image: Path) -> bool:
    with suppress(ImageError):  # it is reported when its turn comes
        return not is_thermal(image)
    return False
