"""The names of train, val and test, and which of them an image is in."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from skyloupe.media.folders import fold

SPLIT = "split"  # the attribute
SPLITS = "train", "val", "test"
EXCLUDED = "excluded"  # the attribute's value for an image that no export or training may use
TILE_OF = "tile of"  # the attribute that keeps an image's tiles in one split

_NAME = r"(train|val|test)(ing|id|idation|(?<=train)val)?[ _-]?(data|set|dataset|\d{4})?"


def split_named(name: str, *, within: bool = False) -> str | None:
    """The split that a name such as `Train`, `validation` or `TestDataset` stands for.

    With `within`, the name may have a prefix, as in `instances_val2017`.
    """
    found = re.fullmatch(rf"(?:.*[\W_])?{_NAME}" if within else _NAME, fold(name).strip())
    return found[1] if found else None


def attribute_value(attributes: Mapping[str, str], name: str) -> str | None:
    """The value of an attribute, whatever the letter case of its name."""
    return next((value for key, value in attributes.items() if fold(key) == fold(name)), None)


def split_of(item: str, attributes: Mapping[str, str]) -> str | None:
    """An image's split, from its attribute or else from its folder. It may be `EXCLUDED`."""
    if value := attribute_value(attributes, SPLIT):
        return EXCLUDED if fold(value).strip() == EXCLUDED else split_named(value) or value
    return next(filter(None, map(split_named, PurePosixPath(item).parent.parts)), None)
