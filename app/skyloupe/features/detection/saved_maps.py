"""A segmenter's maps, saved in the user's cache folder so that none is computed twice.

A map's path is made of the hashes of the model, its settings and the image, so it is never stale.
"""

import hashlib
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import discard, file_errors
from skyloupe.core.mask import Map
from skyloupe.core.places import with_place
from skyloupe.core.translation import tr
from skyloupe.core.user_folders import user_cache_folder
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.detection.image_keys import file_key, image_keys
from skyloupe.features.detection.tiles import TileBlender, override_viewing
from skyloupe.formats import mask_png
from skyloupe.inference.segmenters.messages import TilePredictor
from skyloupe.inference.segmenters.remote import RemotePredictor
from skyloupe.inference.segmenters.training_record import read_training_images
from skyloupe.media.frame_origin import FrameOrigin, read_origin
from skyloupe.media.picture import Picture, read_picture, sha256_of
from skyloupe.workers.config import HERE, Workers
from skyloupe.workers.protocol import Priority

FOLDER = user_cache_folder() / "maps"
MAX_BYTES = 5 * 10**9

_VERSION = 1  # raise it with any change to how a map is computed
_IN_USE_SECONDS = 24 * 3600


@dataclass(frozen=True, slots=True)
class Still:
    path: Path

    def digest(self) -> str:
        return sha256_of(self.path)

    def read(self) -> tuple[Picture, FrameOrigin | None]:
        return read_picture(self.path), read_origin(self.path)


@dataclass(frozen=True, slots=True)
class VideoFrame:
    origin: FrameOrigin
    reading: str  # whatever else decides its pixels, such as a rotation
    decode: Callable[[], Picture]

    def digest(self) -> str:
        facts = self.origin.digest, self.origin.index, self.reading
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def read(self) -> tuple[Picture, FrameOrigin | None]:
        return self.decode(), self.origin


ModelInput = Still | VideoFrame


@dataclass(frozen=True, slots=True)
class Background:
    """Asks for the model to run in a process of low priority, until `stop` is set."""

    stop: Event
    predictor: RemotePredictor | None = None  # such a process, if it has the model loaded already


@dataclass(frozen=True, slots=True)
class _Prediction:
    model: str  # the hashes of what was really read, which may have changed since it was listed
    image: str
    values: Map
    keys: set[str]


class SavedMaps:
    """The maps of one model with one set of settings."""

    def __init__(self, segmenter: LazyPredictor) -> None:
        self.segmenter, self._sha256 = segmenter, sha256_of(segmenter.path)
        self.training_images = read_training_images(segmenter.path)
        scale = segmenter.scale and float(segmenter.scale)
        settings = _VERSION, self._sha256, scale, segmenter.whole_image
        self.folder = FOLDER / hashlib.sha256(repr(settings).encode()).hexdigest()[:24]
        with suppress(OSError):
            if self.folder.exists():
                self.folder.touch()  # so that the least recently used are removed first

    def path_of(self, image: ModelInput) -> Path:
        return self._path(image.digest())

    def was_trained_on(self, image: ModelInput) -> bool:
        """Until its map is saved, an image is known only by the hash of its file."""
        if not self.training_images:
            return False
        keys = [file_key(image.digest())]
        with suppress(SkyloupeError):
            keys += (mask_png.read_provenance(self.path_of(image)) or "").split()
        return not self.training_images.isdisjoint(keys)

    def make(
        self, images: Sequence[ModelInput], total: int, where: Workers | Background
    ) -> Generator[SkyloupeError | None]:
        """Saves each image's map, and yields what was wrong with the image, if anything.

        `total` includes the images that are done.
        """
        _make_room()
        files = [each.path for each in images if isinstance(each, Still)]
        workload = self.segmenter.workload(files, total, len(images))
        if isinstance(where, Workers):  # an open video cannot be sent to a worker
            with (where if files else HERE).start(self.segmenter, workload) as executor:
                yield from map(self._save, executor.map(_predict, images, _give_up))
            return
        with ExitStack() as stack:
            if (remote := where.predictor) is None:
                remote = RemotePredictor(self.segmenter.weights, self.segmenter.device, workload)
                stack.enter_context(closing(remote)).wait_until_ready(stop=where.stop)
            predictor = remote.at(Priority.BACKGROUND)
            for image in images:
                yield self._save(_predict(self.segmenter, image, predictor, where.stop))

    def _path(self, digest: str) -> Path:
        return self.folder / f"{digest[:32]}.png"

    def _save(self, outcome: _Prediction | SkyloupeError) -> SkyloupeError | None:
        if isinstance(outcome, SkyloupeError):
            return outcome
        if outcome.model != self._sha256:
            text = tr("{model}: has changed while it was being scored. Score it again.")
            raise SkyloupeError(text.format(model=self.segmenter.path))
        with file_errors(self.folder, "written"):
            keys = " ".join(sorted(outcome.keys))
            mask_png.write_map(self._path(outcome.image), outcome.values, keys)
        return None


def _predict(
    segmenter: LazyPredictor,
    image: ModelInput,
    predictor: TilePredictor | None = None,
    stop: Event | None = None,
) -> _Prediction | SkyloupeError:
    predictor = predictor or segmenter.predictor
    try:
        picture, origin = image.read()
    except SkyloupeError as problem:
        return problem
    viewing = override_viewing(predictor.info.viewing, segmenter.scale, segmenter.whole_image)
    values = TileBlender(predictor, picture.rgb, viewing).finish(stop)
    digest = picture.fingerprint.sha256 or image.digest()
    keys = image_keys(picture.fingerprint, origin)
    return _Prediction(predictor.info.sha256, digest, values, keys)


def _give_up(image: ModelInput, cause: str) -> SkyloupeError:
    return SkyloupeError(with_place(image.path, cause) if isinstance(image, Still) else cause)


def _make_room() -> None:
    """Removes the least recently used models' maps above `MAX_BYTES`, but none that is in use."""
    used = 0
    with suppress(OSError):  # another window may be doing the same
        for folder in sorted(FOLDER.iterdir(), key=lambda x: -x.stat().st_mtime):
            used += sum(file.stat().st_size for file in folder.iterdir())
            if used > MAX_BYTES and time.time() - folder.stat().st_mtime > _IN_USE_SECONDS:
                discard(folder)
