"""The types that every annotation format reads into and writes from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from skyloupe.core.annotation import LabelledBox
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, union
from skyloupe.core.translation import translatable

ImageOrSize = Path | Box | None
"""An image's file. If that is missing, its size, or None if that is unknown too."""

UNNAMED = "unnamed"  # the class of an object whose file gives it none
# As `skipped` counts them: scores use them, but a project cannot.
IGNORED = translatable("regions to ignore")


class UnknownSizeError(SkyloupeError):
    """Labels cannot be drawn, since their image is missing and they give no size."""


class Shape(NamedTuple):
    class_name: str
    mask: Mask


@dataclass(frozen=True, slots=True)
class ImageLabels:
    """The labels of one image, in the pixels of the upright image."""

    frame: Box
    shapes: Sequence[Shape] = ()
    boxes: Sequence[LabelledBox] = ()
    note: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    skipped: Mapping[str, int] = field(default_factory=dict)  # what we cannot hold, by kind
    remarks: Sequence[str] = ()
    embedded: bytes | None = None  # the image itself
    ignored: Mask = field(default_factory=Mask)  # neither target nor background
    outlined: bool = True  # False if every shape is a box that the format's own rule fills

    @property
    def mask(self) -> Mask:
        return union(shape.mask for shape in self.shapes)


@dataclass(frozen=True, eq=False)
class Entry:
    """One image that a file lists. Nothing is drawn until `read` is called with the image."""

    file: Path
    name: str  # the image's name in the file, or the file's name if it has only this image
    read: Callable[[ImageOrSize], ImageLabels]
    link: Callable[[], str] = str  # a path that the file gives, asked for only if `name` fails
    id: str | None = None  # by which other files, such as a detector's results, refer to it

    @property
    def has_own_file(self) -> bool:
        return self.name == self.file.name


@dataclass(frozen=True, slots=True)
class Listing:
    entries: list[Entry]
    classes: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # each is a file, a colon and a sentence


class Writer(ABC):
    """Writes the labels of one folder, whose pictures the caller puts in `PICTURES`."""

    PICTURES = "images"
    PARTS: tuple[str, ...] = ()  # the other files and folders that it writes, with the labels last
    FLATTENS = False  # objects cannot overlap, so only their union is exact
    LOSSY = False

    def __init__(self, root: Path, classes: list[str]) -> None:
        """Starts a folder. New classes are added to `classes`, which all splits share."""
        self.root, self.classes = root, classes

    @abstractmethod
    def add(self, picture: PurePosixPath, labels: ImageLabels) -> Path:
        """Adds an image. Returns the file that will hold its labels after `finish`."""

    def finish(self) -> None:  # noqa: B027 (a format with a file for each image has nothing to do)
        pass

    def number_of(self, class_name: str) -> int:
        if class_name not in self.classes:
            self.classes.append(class_name)
        return self.classes.index(class_name)


def storable_text(text: str) -> str:
    """The text without lone surrogates, which JSON can escape but UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def clean_class_name(class_name: str) -> str:
    """The name with its spaces normalised, so that they cannot make two classes of one."""
    return " ".join(storable_text(class_name).replace("\0", "").split()) or UNNAMED
