"""The names that datasets give to the folders and files of train, val and test."""

import re

from skyloupe.media.folders import fold

_NAME = r"(train|val|test)(ing|id|idation)?[ _-]?(data|set|dataset|\d{4})?"


def side_named(name: str, *, within: bool = False) -> str | None:
    """`Train`, `validation` or `TestDataset`. With `within`, also `instances_val2017`."""
    found = re.fullmatch(rf"(?:.*[\W_])?{_NAME}" if within else _NAME, fold(name).strip())
    return found[1] if found else None
