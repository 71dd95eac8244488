"""Annotators' names, and the folder names that stand for them."""

import getpass
import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.core.windows import is_portable_name
from skyloupe.media.folders import fold


@lru_cache(1024)  # it is asked many times for each image
def annotator_id(name: str) -> str:
    """A folder name that is safe on every system. Letter case and spacing make no difference."""
    plain = " ".join(fold(name).split())
    if not plain:
        raise SkyloupeError(tr("The annotator's name is empty."))
    slug = re.sub(r"[^a-z0-9]+", "-", plain)[:48].strip("-")
    if slug == plain and is_portable_name(slug):
        return slug
    return f"{slug[:32].strip('-') or 'annotator'}-{hashlib.sha256(plain.encode()).hexdigest()[:8]}"


def same_annotator(first: str, second: str) -> bool:
    return annotator_id(first) == annotator_id(second)


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Each person once, as their name was first written."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(annotator_id(name), name)
    return tuple(first.values())


def split_names(text: str) -> list[str]:
    """The names in a typed list, also with the commas of Chinese and Japanese."""
    return [name.strip() for name in re.split("[,;，；、]", text) if name.strip()]  # noqa: RUF001


def login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # a user with no name; on Windows, it tries `pwd`
        return "annotator"
