"""Which folders hold whose work on stills."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.project.annotators import annotator_id
from skyloupe.project.linker import Linker
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.stored_files import ANNOTATIONS, annotator_folders, files_in


def stored_annotators(store: Path) -> Iterator[str]:
    """A name for each folder that holds a readable record."""
    for name, original in annotator_folders(store).items():
        for file in files_in(store, f"{ANNOTATIONS}/{name}") if name == original else ():
            with suppress(SkyloupeError):  # reported where the image is listed
                if record := RecordFile(store / file.path, AnnotationRecord).read():
                    is_own = record.annotator.strip() and annotator_id(record.annotator) == name
                    yield record.annotator if is_own else name
                    break


def folders_with(linker: Linker, folders: Sequence[str], item: str) -> list[str]:
    """Those of an annotator's folders that have a file for the image. The first is the one in use.

    There are two where merged annotators both did the image. One who only looked at it comes last.
    """

    def is_blank(folder: str) -> bool:
        with suppress(SkyloupeError):  # reported where the image is listed
            record = RecordFile(linker.path_of(folder, item), AnnotationRecord).read()
            return not (record and record.has_marks)
        return False

    found = [folder for folder in folders if linker.path_of(folder, item).exists()]
    return sorted(found, key=is_blank) if len(found) > 1 else found
