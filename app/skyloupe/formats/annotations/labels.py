"""What every format reads into, and writes from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from skyloupe.core.annotation import LabelledBox
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask, union

Pictured = Path | Box | None
"""An image's file or, where that is missing, perhaps its size."""


class Shape(NamedTuple):
    class_name: str
    mask: Mask


@dataclass(frozen=True, slots=True)
class ImageLabels:
    """What a file says about one image, in the pixels of the upright image."""

    frame: Box
    shapes: Sequence[Shape] = ()
    boxes: Sequence[LabelledBox] = ()
    note: str = ""
    attributes: Mapping[str, str] = field(default_factory=dict)
    skipped: Mapping[str, int] = field(default_factory=dict)  # what we cannot hold, by kind
    remarks: Sequence[str] = ()
    embedded: bytes | None = None  # the image itself

    @property
    def mask(self) -> Mask:
        return union(shape.mask for shape in self.shapes)


@dataclass(frozen=True, eq=False)
class Entry:
    """One image that a file speaks of. Nothing is drawn before `read` is given the image."""

    file: Path
    name: str  # as the file lists it or, where each image has a file, that file's own
    read: Callable[[Pictured], ImageLabels]
    link: Callable[[], str] = str  # a path that the file gives, asked for only if `name` fails

    @property
    def has_own_file(self) -> bool:
        return self.name == self.file.name


@dataclass(frozen=True, slots=True)
class Listing:
    entries: list[Entry]
    classes: list[str] = field(default_factory=list)


class Writer(ABC):
    """Writes the labels of one folder, whose pictures the caller puts in `PICTURES`."""

    PICTURES = "images"
    PARTS: tuple[str, ...] = ()  # whatever else it makes there, the labels last
    FLATTENS = False  # objects cannot overlap, so only their union is exact
    LOSSY = False

    def __init__(self, root: Path, classes: list[str]) -> None:
        """`classes` grows, and is shared with the writers of the other splits."""
        self.root, self.classes = root, classes

    @abstractmethod
    def add(self, picture: PurePosixPath, labels: ImageLabels) -> Path:
        """Returns the file that holds the labels, once `finish` has been called."""

    def finish(self) -> None:  # noqa: B027 (a format with a file for each image has nothing to do)
        pass

    def number_of(self, class_name: str) -> int:
        if class_name not in self.classes:
            self.classes.append(class_name)
        return self.classes.index(class_name)


def storable(text: str) -> str:
    """JSON and YAML can escape half of a character, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def tidy(class_name: str) -> str:
    """Stray or unusual spaces must not make two classes of one."""
    return " ".join(storable(class_name).replace("\0", "").split()) or "unnamed"
