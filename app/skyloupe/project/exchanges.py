"""What a project and an annotator's copy of it know of the packages that went between them.

Each side keeps one such record, and a package's manifest is one too.
"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.core.versions import Versions
from skyloupe.project.annotators import annotator_id
from skyloupe.project.audit_record import MAX_SAMPLE, Name, is_image_inside
from skyloupe.project.links import tagged_name
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import Record
from skyloupe.project.signatures import find_signed
from skyloupe.project.store import Store

PACKAGES = "packages"
COPY_FILE = f"{PACKAGES}/copy.json"


class ExchangedImage(msgspec.Struct, kw_only=True, omit_defaults=True):
    name: str  # where it was last seen on this side
    signature: str
    sha256: str  # of the project's file
    packed_sha256: str = ""  # of the copy's, which has lost its location
    is_received: bool = False  # the copy is known to have the picture
    is_assigned: bool = False
    work: Versions = Versions()
    attributes: dict[str, Versions] = msgspec.field(default_factory=dict)
    send_backs: list[str] = msgspec.field(default_factory=list)  # the ids of the open ones
    answered: list[str] = msgspec.field(default_factory=list)  # finished again after these

    def __post_init__(self) -> None:
        if not is_image_inside(self.name):
            text = tr("{name!r} is not the path of an image inside a project")
            raise ValueError(text.format(name=self.name))


class ExchangeRecord(Record, kw_only=True, omit_defaults=True):
    id: Name
    annotator: Name
    number: Annotated[int, msgspec.Meta(ge=0)]  # of the latest package that went out
    is_returned: bool = False  # in the manifest of a package that the annotator sends back
    images: Annotated[dict[str, ExchangedImage], msgspec.Meta(max_length=MAX_SAMPLE)]  # by an id
    # Of a package in parts: the numbers of the others, or in a copy of those that have not come.
    other_parts: list[int] = msgspec.field(default_factory=list)
    elsewhere: list[str] = msgspec.field(default_factory=list)  # the ids of the others' images

    def follow_renamings(self, store: Store) -> dict[str, str]:
        """Gives its images their present names. Returns those of the images that are there."""
        signatures = {each.name: each.signature for each in self.images.values()}
        found = find_signed(store.media, store.linker.states_of(None), signatures)
        present = {key: found[x.name] for key, x in self.images.items() if x.name in found}
        taken = set(present.values())
        for key, each in self.images.items():
            spare = tagged_name(each.name, "replaced") if each.name in taken else each.name
            each.name = present.get(key, spare)
        return present


class _Addressed(Record, kw_only=True):
    annotator: Name


def recipients_of(store: Store) -> list[str]:
    """The people for whom a package was made."""
    names = []
    for path in sorted((store.folder / PACKAGES).glob("to-*.json")):
        with suppress(SkyloupeError):  # reported at their next package
            if record := RecordFile(path, _Addressed).read():
                names.append(store.aliases.annotator(record.annotator))
    return names


def exchange_file(store: Store, annotator: str) -> RecordFile[ExchangeRecord]:
    """The project's record of its packages for one annotator, under any name that they have had.

    Of two people who were merged, each may still send a package back, so this name comes first.
    """
    ids = annotator_id(annotator), *store.aliases.ids_of(annotator)
    paths = [store.folder / PACKAGES / f"to-{each}.json" for each in ids]
    return RecordFile(next((path for path in paths if path.exists()), paths[1]), ExchangeRecord)


def copy_file(store_folder: Path) -> RecordFile[ExchangeRecord]:
    """The record of a project that was unpacked from a package. Other projects have none."""
    return RecordFile(store_folder / COPY_FILE, ExchangeRecord)
