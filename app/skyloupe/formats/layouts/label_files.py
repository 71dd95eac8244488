"""Sorting a folder's annotation files by their format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr
from skyloupe.formats.annotations import attributes, png
from skyloupe.formats.annotations.catalogue import FORMATS, FormatName, format_of
from skyloupe.formats.layouts.appearance import Look, look_of
from skyloupe.formats.layouts.scan import Scan
from skyloupe.formats.layouts.vocabulary import MASK_FOLDERS, Role, is_plain, role_of
from skyloupe.media.folders import fold

MASKS_FIRST = tuple(sorted(FormatName, key=lambda kind: kind is not FormatName.PNG))


@dataclass(frozen=True, slots=True)
class LabelFiles:
    kind: FormatName
    recognised: list[Path]
    doubtful: list[Path]  # read too, or a damaged one would look like an image with no labels yet


def choose_label_files(
    source: Path, scan: Scan, kinds: Sequence[FormatName], *, own_masks: bool
) -> tuple[list[LabelFiles], list[Path]]:
    """The files of each format in `source`, the preferred first, and those of no known format.

    `source` is the scanned folder or a file in it. `kinds` may limit the formats and order them.
    With `own_masks`, a folder that has no pictures may be one of masks.
    """
    is_folder = source == scan.root
    candidates = [scan.root / name for name in scan.labels] if is_folder else [source]
    by_kind = grouped((format_of(file), file) for file in candidates)
    unknown = [x for x in by_kind.get(None, []) if x.name != attributes.FILE]
    files = {each: found for each, found in by_kind.items() if each}
    only = kinds[0] if len(kinds) == 1 else None
    if is_folder and (names := scan.masks or (own_masks and _own_masks(scan, set(files), only))):
        files[FormatName.PNG] = [scan.root / name for name in names]

    def files_of(kind: FormatName) -> LabelFiles:
        file_format, recognised = FORMATS[kind], files.get(kind, [])
        folders = {file.parent for file in recognised} if file_format.per_image else set()
        same_suffix = (x for x in unknown if x.suffix.lower() == file_format.suffix)
        doubtful = [x for x in same_suffix if x.parent in folders or not recognised]
        if not (recognised or doubtful):
            text = tr("{source}: no {format} files here")
            raise SkyloupeError(text.format(source=source, format=file_format.title))
        return LabelFiles(kind, recognised, doubtful)

    usual = MASKS_FIRST if scan.known and scan.known.masks_first else FormatName
    return [files_of(x) for x in kinds or usual if x in files or only], unknown


def _own_masks(scan: Scan, others: set[FormatName], wanted: FormatName | None) -> list[str]:
    """The images of a folder that holds nothing but masks."""
    root, names = scan.root, scan.images
    is_truth = role_of(root.name) is Role.TRUTH
    if wanted is FormatName.PNG and not is_truth:
        names = [name for name in names if name.lower().endswith(".png")] or names
    if wanted not in (None, FormatName.PNG) or (look := look_of(root, names)).is_photo:
        return []
    if wanted or fold(root.name) in MASK_FOLDERS:
        return names
    if is_truth and others <= {FormatName.VOC}:  # SIRST keeps its boxes with its masks
        return names if look is Look.MASK or (is_plain(root.name) and not others) else []
    return names if not others and png.look_like_masks([root / x for x in names]) else []
