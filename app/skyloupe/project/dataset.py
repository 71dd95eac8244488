"""Annotated images, whether a project or another tool's files hold them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import TypeVar

from skyloupe.core.annotation import Annotation
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr, translatable
from skyloupe.core.wording import Remarks, joined
from skyloupe.formats.splits import EXCLUDED, SPLITS, split_of
from skyloupe.media.picture import Fingerprint

Image = TypeVar("Image")

PROPOSALS = translatable("proposals that nobody has accepted")


@dataclass(frozen=True, slots=True)
class DatasetItem:
    annotation: Annotation = field(default_factory=Annotation)
    image: Fingerprint | None = None  # None if nobody has looked at it
    verified: bool = False
    skipped: Mapping[str, int] = field(default_factory=dict)  # what its file has and we cannot hold
    remarks: Sequence[str] = ()
    embedded: bytes | None = None  # the image, where there is no file of it
    ignored: Mask = field(default_factory=Mask)  # the pixels that scores leave out
    outlined: bool = True  # False if its masks are all filled boxes


@dataclass(eq=False)
class Dataset(ABC):
    """A set of annotated images, which any thread may read.

    `items` are paths under `media`, and their files may be missing.
    """

    source: Path
    title: str  # of its format
    media: Path
    items: list[str]
    classes: list[str]
    notices: list[str]
    layout: str = field(default="", kw_only=True)  # how its folder was read, in a few words

    @abstractmethod
    def read(self, item: str) -> DatasetItem: ...

    @abstractmethod
    def own_places(self) -> list[Path]:
        """The dataset's own files and folders, which no export may replace."""

    @abstractmethod
    def attributes_of(self, item: str) -> Mapping[str, str]:
        """The attributes that are known without opening the picture or its masks."""

    def path_of(self, item: str) -> Path:
        return self.media / item


def splits_of(dataset: Dataset) -> dict[str, str]:
    """The split of each image that has one, without opening any picture or mask."""
    splits: dict[str, str | None] = {}
    for item in dataset.items:
        with suppress(SkyloupeError):  # reported when the image is read
            splits[item] = split_of(item, dataset.attributes_of(item))
    return with_default_split(splits)


def with_default_split(splits: Mapping[Image, str | None]) -> dict[Image, str]:
    """Where some images are held out and none is marked `train`, the others are for training."""
    named = set(splits.values()).intersection(SPLITS)
    default = "train" if named and "train" not in named else None
    return {item: found for item, split in splits.items() if (found := split or default)}


def is_split(splits: Mapping[str, str]) -> bool:
    """Whether the images are in more than one split, unlike those of `instances_val.json`."""
    return len(set(splits.values()).intersection([*SPLITS, EXCLUDED])) > 1


class DatasetNotes(Remarks):
    """The remarks on a dataset's images, and the counts of what was left out of them."""

    def __init__(self) -> None:
        super().__init__()
        self.skipped: Counter[str] = Counter()
        self._lock = Lock()

    def take(self, item: str, loaded: DatasetItem) -> None:
        with self._lock:
            self.skipped.update(loaded.skipped)
            for remark in loaded.remarks:
                self.add(item, remark)

    def lines(self) -> list[str]:
        return [*filter(None, [describe_skipped(self.skipped)]), *super().lines()]


def describe_skipped(skipped: Mapping[str, int]) -> str:
    """The keys are English, and `translatable`."""
    text = tr("{what} ({count:,})")
    counts = joined(text.format(what=tr(x), count=y) for x, y in sorted(skipped.items()))
    return tr("Left out: {counts}.").format(counts=counts) if counts else ""
