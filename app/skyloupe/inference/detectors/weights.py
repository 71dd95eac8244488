"""Finding a detector's weights, and what its configuration says. This module loads no torch."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import read_text
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined, joined_by_or
from skyloupe.inference.hub import CONFIG, TENSORS, HubModel
from skyloupe.media.picture import sha256_of

DEFAULT_DETECTOR = "detr-resnet-50"
HUB_DETECTOR = HubModel("DETR ResNet-50", f"facebook/{DEFAULT_DETECTOR}", 167)

PERSON_CLASSES = "person", "people", "pedestrian", "human"
# COCO has few people seen from above, so its detectors call many of them birds.
_LIKE_PEOPLE = *PERSON_CLASSES, "bird"
_MAX_CONFIG_BYTES = 10**7


class _Config(msgspec.Struct):
    model_type: str
    id2label: dict[int, str] = {}


@dataclass(frozen=True, slots=True)
class DetectorWeights:
    folder: Path
    people: tuple[int, ...]  # the numbers of the classes that count as people
    is_detr: bool


def find_detector(chosen: Path | None) -> DetectorWeights:
    """The chosen folder's detector, or else the default one, which is downloaded if missing."""
    advice = "With --detector, you can also choose a folder with another detector."
    folder = _folder_of(chosen) if chosen else HUB_DETECTOR.fetch(advice=advice)
    if not folder.is_dir():
        text = tr("{folder}: not a folder. Choose one with {config} and {tensors}.")
        raise SkyloupeError(text.format(folder=folder, config=CONFIG, tensors=TENSORS))
    if missing := [name for name in (CONFIG, TENSORS) if not (folder / name).is_file()]:
        text = tr(
            "{folder}: no {files} here. Choose a folder that holds an object detector, as "
            "transformers saves it."
        )
        raise SkyloupeError(text.format(folder=folder, files=joined_by_or(missing)))
    try:
        config = msgspec.json.decode(read_text(folder / CONFIG, _MAX_CONFIG_BYTES), type=_Config)
    except (msgspec.DecodeError, RecursionError) as error:
        text = tr("{path}: damaged ({cause})")
        raise SkyloupeError(text.format(path=folder / CONFIG, cause=cause_of(error))) from error
    classes = {number: name.lower() for number, name in config.id2label.items()}
    if not any(name in PERSON_CLASSES for name in classes.values()):
        text = tr(
            "{path}: not a detector of people. One class in id2label must have one of these "
            "names: {names}."
        )
        raise SkyloupeError(text.format(path=folder / CONFIG, names=joined(PERSON_CLASSES)))
    people = tuple(number for number, name in classes.items() if name in _LIKE_PEOPLE)
    return DetectorWeights(folder, people, config.model_type == "detr")


def detector_name(chosen: Path | None) -> str:
    return _folder_of(chosen).absolute().name if chosen else DEFAULT_DETECTOR


def detector_identity(chosen: Path | None) -> str:
    """The default detector's name, or the hash of a folder's files. It downloads nothing."""
    if not chosen:
        return DEFAULT_DETECTOR
    folder = find_detector(chosen).folder
    hashes = [sha256_of(folder / name) for name in (CONFIG, TENSORS)]
    return hashlib.sha256(repr(hashes).encode()).hexdigest()


def _folder_of(chosen: Path) -> Path:
    """The folder, if one of its files was chosen in its place."""
    return (chosen.parent if chosen.name in (CONFIG, TENSORS) else chosen).expanduser()
