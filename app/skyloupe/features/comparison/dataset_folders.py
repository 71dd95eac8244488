"""Telling whether a truth holds several datasets, and which folders are named after one."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from skyloupe.formats.layouts.neighbours import pictures_near
from skyloupe.formats.layouts.vocabulary import Role, is_clutter, is_plain, other_words, role_of
from skyloupe.formats.splits import split_named
from skyloupe.media.folders import STORE_FOLDER, fold, natural_order

MAX_DATASETS = 12  # more folders than this are the scenes or videos of one dataset

# In the order of the field's tables.
_PUBLISHED = (
    "CPD-UAV CHAMELEON CAMO COD10K NC4K ACD1K MHCD2022 DUTS DUT-OMRON HKU-IS ECSSD PASCAL-S SOD "
    "SIRST NUAA-SIRST NUDT-SIRST IRSTD-1k MDvsFA Kvasir CVC-ClinicDB CVC-ColonDB CVC-300 "
    "Anti-UAV Anti-UAV300 Anti-UAV410 Anti-UAV600 UAV123 LaSOT GOT-10k OTB OTB100 TrackingNet"
)
_FILLER = frozenset({"test", "testing", "te", "dataset", "set", "testset", "testdataset"})
_VERSION = re.compile(r"v\d.*")  # as in `COD10K-v3`
_FLIGHT = re.compile(r"(flight|scene|seq|sequence|video|vid|clip|dji|day|part|batch)?[\d\W_]*")


def _key(name: str) -> str:
    """What `COD10K`, `cod10k_test` and `COD10K-TE` have in common."""
    words = other_words(name)
    key = "".join(word for word in words if word not in _FILLER)
    return key if len(key) > 1 else "".join(words) or fold(name)  # `SetA` is not the model A


_ORDER = {_key(name): place for place, name in enumerate(_PUBLISHED.split())}


def dataset_named(name: str, datasets: Collection[str]) -> str | None:
    """The one of `datasets` that a folder's name stands for."""
    exact = [x for x in datasets if fold(x) == fold(name)]
    found = exact or [x for x in datasets if _key(x) == _key(name)]
    found = found or [x for x in datasets if _VERSION.sub("", _key(x)) == _key(name)]
    return found[0] if len(found) == 1 else None


def is_published(name: str) -> bool:
    return _VERSION.sub("", _key(name)) in _ORDER


def is_dataset_name(name: str, datasets: Collection[str] = ()) -> bool:
    """Whether a folder is named after a split, a published dataset or one of `datasets`."""
    return bool(split_named(name) or is_published(name) or dataset_named(name, datasets))


def own_name(truth: Path) -> list[str]:
    """The name of a single dataset, if its path has one: CAMO for `CAMO/Test/GT`."""
    inner = [x.name for x in subfolders(truth)]
    is_inside = len(inner) == 1 and is_published(inner[0])
    nearest = inner if is_inside else absolute(truth).parts[:0:-1][:3]
    return [x for x in nearest if not (is_plain(x) or split_named(x))][:1]


def datasets_beside(truth: Path, name: str) -> list[str]:
    """The other datasets in the folder that holds the dataset `name`, which is `truth`'s."""
    own = [x for x in (absolute(truth), *absolute(truth).parents) if x.name == name][:1]
    others = (x for folder in own for x in subfolders(folder.parent) if x != folder)
    return [x.name for x in others if any(map(_is_truth, [x.parent, *subfolders(x)]))]


def dataset_folders(truth: Path) -> list[Path]:
    """The subfolders, if each is a dataset as in `Test/CAMO/GT` or `GT/CAMO`, and not a flight."""
    folders = subfolders(truth)
    if named := [x for x in folders if _is_truth(x)]:
        return dataset_folders(named[0]) if len(named) == 1 else []
    folders = [x for x in folders if not _is_made_from_data(x.name)]
    roles = {role_of(x.name) for x in folders}
    names = [x.name for x in folders if not split_named(x.name)]
    if len(names) < 2 or any(map(is_plain, names)) or roles >= {Role.TRUTH, Role.PICTURE}:
        return []
    if not any(map(is_published, names)) and _are_flights(truth, names):
        return []
    return sorted(folders, key=lambda x: _ORDER.get(_VERSION.sub("", _key(x.name)), len(_ORDER)))


def subfolders(folder: Path) -> list[Path]:
    with suppress(OSError):  # reported when the folder is opened
        names = (x.name for x in os.scandir(folder) if x.is_dir() and not is_clutter(x.name))
        return [folder / x for x in sorted(names, key=natural_order) if x != STORE_FOLDER]
    return []


def absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)


def _is_truth(folder: Path) -> bool:
    return is_plain(folder.name) and role_of(folder.name) is Role.TRUTH


def _is_made_from_data(name: str) -> bool:
    return is_plain(name) and role_of(name) in (Role.PREDICTION, Role.SIDE)


def _are_flights(truth: Path, names: list[str]) -> bool:
    if len(names) > MAX_DATASETS or all(_FLIGHT.fullmatch(fold(name)) for name in names):
        return True
    is_half = role_of(absolute(truth).name) is Role.TRUTH  # of one dataset, as `GT` beside `Imgs`
    return is_half and any(pictures_near(absolute(truth), or_above=False))
