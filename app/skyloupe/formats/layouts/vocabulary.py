"""The words that datasets use in the names of their folders and files."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import takewhile

from skyloupe.formats.splits import split_named
from skyloupe.media.folders import fold

LABEL_SUFFIXES = frozenset({".json", ".xml", ".txt"})

# The whole names that leave no doubt, in lower case.
PICTURE_FOLDERS = frozenset({"imgs", "image", "images", "jpegimages"})
MASK_FOLDERS = frozenset({"gt", "gt_object", "masks", "segmentationclass"})

# What operating systems, network drives and archivers add, besides hidden files.
_CLUTTER = re.compile(
    r"\..*|@eadir|@recycle|@recently-snapshot|#recycle|#snapshot|\$recycle\.bin|recycler"
    r"|__macosx|system volume information|lost\+found"
)


class Role(Enum):
    """What a name says that a folder or file holds. Of a name's words, the first here decides."""

    SIDE = auto()  # made from the pictures or their truth, such as previews and edges
    PREDICTION = auto()
    TRUTH = auto()  # masks or label files
    PICTURE = auto()


_WORDS = {
    Role.SIDE: "edge boundary boundaries contour instance inst scribble skeleton"
    " centroid coarse fixation rank depth visualization visualisation viz vis overlay preview"
    " thumbnail thumb",
    Role.PREDICTION: "pred predict predicted prediction result output prob probability heatmap",
    Role.TRUTH: "mask gt groundtruth truth label lbl annotation annot anno ann segmentation seg"
    " segmentationclass segmap matte pixels gtfine",
    Role.PICTURE: "image img im picture pic photo frame rgb original org input raw sat data"
    " leftimg leftimg8bit",
}
_ROLES = {x + end: role for role, text in _WORDS.items() for x in text.split() for end in ("", "s")}
_ANY = "|".join(_ROLES)
_ENDING = re.compile(
    rf"(.+?)((?:[ _.-](?:{_ANY})\d?)+|(?<=\d)(?:{_ANY})|_gtfine_[a-z]+)", re.I | re.DOTALL
)
_PREFIX = re.compile(rf"((?:{_ANY})(?:[ _.-]|(?=\d)))(.+)", re.I | re.DOTALL)
# These tell no two datasets apart, as in `img_dir`, `GT_Object` and `ground_truth_mask`.
_FILLER = re.compile(r"dir|folder|files?|object|class|binary|ground|semantic|jpe?g|png|tiff?")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"\d+|[^\W\d_]+?(?=(?:image|mask|label)s?(?![a-z])|annot(?![a-z]))|[^\W\d_]+")
# Names whose words would mislead: these hold objects' numbers or classes beside the truth.
_SIDE_NAME = re.compile(r"gt_class|semantic_rgb|segmentationobject.*|\*_gtfine_(?!labelids).*")


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or is one such as `@eaDir` or `__MACOSX`."""
    return bool(_CLUTTER.fullmatch(name.casefold()))


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    """A name's words and numbers in lower case, as in `train_masks`, `TrainMasks` or `gt2`."""
    return tuple(_WORD.findall(fold(_CAMEL_HUMP.sub(" ", name))))


@lru_cache(65536)  # opening a folder asks several times about each of its neighbours
def role_of(name: str) -> Role | None:
    """What the words of a name suggest. `flight_images` has a role, and `flight` has none."""
    if _SIDE_NAME.fullmatch(fold(name)):
        return Role.SIDE
    roles = {_ROLES.get(word) for word in words_of(name)}
    return next((role for role in Role if role in roles), None)


@lru_cache(4096)
def other_words(name: str) -> tuple[str, ...]:
    """The words that a folder shares with its partner: `train`, for `train_masks`."""
    if role_of(name) is None:
        return words_of(name)
    words = () if fold(name) in _ROLES or _SIDE_NAME.fullmatch(fold(name)) else words_of(name)
    return tuple(x for x in words if not (x in _ROLES or _FILLER.fullmatch(x)))


def is_plain(name: str) -> bool:
    """Whether a name tells only a role and perhaps a split, unlike `masks_old`."""
    rest = "".join(other_words(name))
    return role_of(name) is not None and (not rest or split_named(rest) is not None)


def names_instances(name: str) -> bool:
    """Whether it suggests numbered objects, which are a truth too where there is no other."""
    return "inst" in fold(name) or fold(name) == "segmentationobject"


def is_image_folder(name: str) -> bool:
    """Whether it is named like a dataset's `images`. A folder called `data` may hold anything."""
    is_named = not {"image", "images", "img", "imgs"}.isdisjoint(words_of(name))
    return is_named and role_of(name) is Role.PICTURE and is_plain(name)


def split_affix(stem: str) -> tuple[str, str]:
    """A stem without the role word at its end or its start, and that word as a pattern.

    `a_mask` gives `a` and `*_mask`. A stem with no such word is returned with `*`.
    """
    if found := _ENDING.fullmatch(stem):
        return found[1], f"*{found[2]}"
    if found := _PREFIX.fullmatch(stem):
        return found[2], f"{found[1]}*"
    return ("", stem) if fold(stem) in _ROLES else (stem, "*")


def dataset_folder(picture: str) -> str:
    """The part of a picture's relative path above `images` or the like, or else its folder."""
    folders = picture.split("/")[:-1]
    return "/".join(takewhile(lambda name: role_of(name) is not Role.PICTURE, folders))


def content_folders(name: str) -> list[str]:
    """The folders in a file's relative path, without those of a layout such as `Imgs` and `GT`."""
    return [part for part in name.split("/")[:-1] if not _is_layout_folder(part)]


@lru_cache(4096)
def _is_layout_folder(name: str) -> bool:
    """`rgb` and `frames` may well be scenes, so of the words for pictures only a few count."""
    is_truth = role_of(name) is Role.TRUTH and not other_words(name)
    return is_truth or fold(name) in PICTURE_FOLDERS or fold(name) == "img"
