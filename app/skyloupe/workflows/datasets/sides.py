"""The sides of a split, and which one an image is on."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from skyloupe.media.folders import fold
from skyloupe.project.split_names import side_named

SPLIT = "split"  # the attribute
SIDES = "train", "val", "test"
EXCLUDED = "excluded"  # the attribute's value for an image that no export or training may use


def side_of(item: str, attributes: Mapping[str, str]) -> str | None:
    """By its attribute or else by a folder. It may be `EXCLUDED`."""
    if value := next((x for name, x in attributes.items() if fold(name) == SPLIT), None):
        return EXCLUDED if fold(value).strip() == EXCLUDED else side_named(value) or value
    return next(filter(None, map(side_named, PurePosixPath(item).parent.parts)), None)
