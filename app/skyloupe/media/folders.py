"""Ordering and comparing the names of files, and naming what is made from them."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath, PurePosixPath

from natsort import natsort_keygen

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import join_text, tr
from skyloupe.core.wording import joined_by_and

STORE_FOLDER = "skyloupe"

_NATURAL_KEY = natsort_keygen()
_ORDERED_CHARACTERS = 600  # `int` refuses thousands of digits


def natural_order(name: str) -> tuple[tuple[object, ...], str]:
    """A sort key that puts frame 9 before frame 10."""
    return _NATURAL_KEY(name[:_ORDERED_CHARACTERS].casefold()), name


def fold(name: str) -> str:
    """A name in the form that Windows and macOS compare: normalised, and in lower case."""
    return unicodedata.normalize("NFC", name).casefold()


def folded(path: Path) -> PurePath:
    """The resolved path with `fold` applied. On macOS, `resolve` keeps the typed case."""
    return PurePath(fold(str(path.resolve())))


def common_folder(folders: Iterable[PurePath]) -> Path:
    """The deepest folder that holds these folders of images. On Windows there may be none."""
    drives = list(grouped((fold(folder.anchor), folder) for folder in folders).values())
    if len(drives) > 1:
        text = tr("{first} and {second}: the images must all be on one drive")
        raise SkyloupeError(text.format(first=drives[0][0], second=drives[1][0]))
    return Path(os.path.commonpath(drives[0]))


def output_stems(images: Sequence[PurePath]) -> list[PurePosixPath]:
    """Each path without its suffix, relative to the folder that they share."""
    common = common_folder(image.parent for image in images)
    stems = [PurePosixPath(*image.relative_to(common).with_suffix("").parts) for image in images]
    sharing = grouped((fold(str(stem)), str(x)) for x, stem in zip(images, stems, strict=True))
    if clashes := [joined_by_and(names) for names in sharing.values() if len(names) > 1]:
        text = tr("{files} would get masks of the same name. Rename one of each.")
        raise SkyloupeError(text.format(files=join_text(tr("; "), clashes[:5])))
    return stems
