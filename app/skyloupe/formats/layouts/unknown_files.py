"""Naming the files that seem to be annotations, and that are not read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import as_sentence
from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more
from skyloupe.formats.annotations.catalogue import FormatName, describe_unread, format_of
from skyloupe.formats.documents import read_json, read_xml
from skyloupe.formats.layouts.neighbours import picture_level, truths_beside
from skyloupe.formats.layouts.pairing import key_of
from skyloupe.formats.layouts.scan import Scan
from skyloupe.formats.layouts.vocabulary import LABEL_SUFFIXES, Role, role_of

_PARSED, _MOST_PARSED_BYTES = 20, 10_000_000
_EXPORT = re.compile(r"instances.*|export.*|results?|project-\d+-at-.*", re.IGNORECASE)


def describe_unknown(scan: Scan, files: Sequence[Path]) -> list[str]:
    """Notices about these unrecognised files. Notes and settings are passed over in silence."""
    damaged = dict(damage_in(files))
    notices = [as_sentence(problem) for problem in damaged.values()][:3]
    stems = {key_of(image)[-1] for image in scan.images}
    names = [x.relative_to(scan.root) for x in files if x not in damaged]
    names += [] if scan.masks else map(Path, scan.others)
    unknown = [x.as_posix() for x in names if _seems_annotation(x, stems)]
    if tables := [x for x in unknown if format_of(scan.root / x) is FormatName.CSV]:
        text = tr("{files}: not read, since a table counts only if you name or open the file.")
        notices.append(text.format(files=first_and_more(tables)))
    if unknown := [x for x in unknown if x not in tables]:
        text = tr("{files}: not read, since it is empty or in no known format of annotations.")
        notices.append(text.format(files=first_and_more(unknown)))
    return notices


def describe_labels_beside(scan: Scan) -> list[str]:
    """A notice if the scanned folder is one such as `images`, and its annotations lie outside."""
    level = picture_level(scan.root)
    for sibling in truths_beside(level) if level else []:
        files = sibling.rglob("*.*") if sibling.is_dir() else [sibling]
        sample = islice((x for x in files if x.suffix.lower() in LABEL_SUFFIXES), _PARSED)
        if any(map(format_of, sample)):
            text = tr("{labels}: annotations outside this folder. To read them, open {parent}.")
            return [text.format(labels=sibling.name, parent=sibling.parent)]
    return []


def damage_in(files: Sequence[Path]) -> Iterator[tuple[Path, SkyloupeError]]:
    """The errors of the first few JSON and XML files, which are damaged or of a kind not read."""
    for file in [x for x in files if x.suffix.lower() in (".json", ".xml")][:_PARSED]:
        try:
            if kind := describe_unread(file):
                raise SkyloupeError(kind)
            with suppress(OSError):  # the reader names the cause
                if (size := file.stat().st_size) > _MOST_PARSED_BYTES:
                    continue
                if size == 0:
                    raise SkyloupeError(tr("{file}: the file is empty").format(file=file))
            read_xml(file) if file.suffix.lower() == ".xml" else read_json(file, object)
        except SkyloupeError as problem:
            yield file, problem


def _seems_annotation(name: Path, image_stems: set[str]) -> bool:
    if key_of(name.name)[-1] in image_stems:
        return True
    has_word = Role.TRUTH in (role_of(name.stem), role_of(name.parent.name))
    return name.suffix.lower() != ".txt" and (has_word or bool(_EXPORT.fullmatch(name.stem)))
