"""The parts of a folder's annotations: a format for each of the datasets that lie side by side."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.places import as_sentence
from skyloupe.core.translation import join_text, tr, tr_n
from skyloupe.formats.annotations.catalogue import FORMATS, FormatName
from skyloupe.formats.annotations.labels import Listing
from skyloupe.formats.layouts.image_lookup import (
    LocatedImage,
    check_masks_pair,
    check_one_place,
    find_pictures,
)
from skyloupe.formats.layouts.label_files import LabelFiles
from skyloupe.formats.layouts.scan import Scan
from skyloupe.formats.layouts.vocabulary import Role, dataset_folder, role_of


@dataclass(frozen=True, slots=True)
class Part:
    """What is read in one format."""

    kind: FormatName
    listing: Listing
    located: list[LocatedImage]
    unlabelled: list[Path]  # the pictures that it does not describe


def read_parts(
    source: Path, choices: list[LabelFiles], scan: Scan, images: Path | None
) -> tuple[list[Part], list[str]]:
    """Reads the first format, and each further one in the folders where it repeats no picture.

    Also returns notices about the files that are left.
    """
    parts, notices = [_read(choices[0], scan, images)], []
    for files in choices[1:]:
        try:
            part = _read(files, scan, images)
            located = _apart(part.located, [x for each in parts for x in each.located], scan.root)
        except SkyloupeError as problem:
            notices.append(as_sentence(problem))
            continue
        if located:
            parts.append(replace(part, located=located))
        if unused := set(files.recognised) - {each.entry.file for each in located}:
            text = tr_n(
                "{source}: read as {title}. For its {count:,} {other} file, add --from {kind}.",
                "{source}: read as {title}. For its {count:,} {other} files, add --from {kind}.",
                len(unused),
            )
            notices.append(
                text.format(
                    source=source,
                    title=FORMATS[choices[0].kind].title,
                    count=len(unused),
                    other=FORMATS[files.kind].title,
                    kind=files.kind,
                )
            )
    taken = {x for part in parts for each in part.located for x in each.pictures}
    parts = [replace(x, unlabelled=[y for y in x.unlabelled if y not in taken]) for x in parts]
    return parts, notices


def check_parts(source: Path, parts: list[Part], scan: Scan) -> None:
    """Raises if there are two readings, or if masks and pictures do not go together."""
    for part in parts:
        check_one_place(part.located, part.unlabelled, source)
        if part.kind is FormatName.PNG:
            scan.check_one_truth()
            is_alone = scan.masks and len(parts) == 1
            check_masks_pair(part.located, part.unlabelled if is_alone else [], source)
    if not any(part.located for part in parts):
        notices = (notice for part in parts for notice in part.listing.notices)
        text = tr("{source}: lists no images")
        raise SkyloupeError(join_text("\n", [text.format(source=source), *notices]))


def _read(files: LabelFiles, scan: Scan, images: Path | None) -> Part:
    listing = FORMATS[files.kind].read(files.recognised + files.doubtful)
    only_masks = files.kind is FormatName.PNG and not scan.masks
    located, unlabelled = find_pictures(listing.entries, scan, images, only_masks=only_masks)
    doubtful = set(files.doubtful) if files.recognised else set()
    located = [each for each in located if each.pictures or each.entry.file not in doubtful]
    return Part(files.kind, listing, located, unlabelled)


def _apart(located: list[LocatedImage], read: list[LocatedImage], root: Path) -> list[LocatedImage]:
    """The entries that are of other pictures than those `read`, and are not a model's output."""
    taken = {picture for each in read for picture in each.pictures}
    in_any = _nesting(map(_dataset_of, read))
    in_unplaced = _nesting(_dataset_of(each) for each in read if not each.pictures)

    def is_free(folder: Path | None, entries: list[LocatedImage]) -> bool:
        # Without pictures, only separate folders show that two files are not of the same one.
        if any(map(in_unplaced if folder else in_any, set(map(_dataset_of, entries)))):
            return False
        names = {name for x in entries for name in x.entry.file.parent.relative_to(root).parts}
        is_output = Role.PREDICTION in map(role_of, names)
        return not is_output and taken.isdisjoint(x for each in entries for x in each.pictures)

    groups = grouped(
        ((x.pictures[0].parent if x.pictures else None, x.entry.file.parent), x) for x in located
    )
    return [x for (folder, _), group in groups.items() if is_free(folder, group) for x in group]


def _dataset_of(located: LocatedImage) -> PurePosixPath:
    return PurePosixPath(dataset_folder(str(located.name)))


def _nesting(folders: Iterable[PurePosixPath]) -> Callable[[PurePosixPath], bool]:
    """A test of whether a folder is one of these, lies in one, or holds one."""
    own = set(folders)
    above = {parent for folder in own for parent in folder.parents}
    return lambda folder: folder in above or not own.isdisjoint([folder, *folder.parents])
