"""The doubts that verifiers have dismissed. Each verifier writes only a file of their own."""

from collections.abc import Iterable

from skyloupe.core.errors import SkyloupeError
from skyloupe.project.annotators import annotator_id
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import FORMAT_VERSION, Record
from skyloupe.project.store import Store

DISMISSED = "dismissed"


class DismissalsRecord(Record, kw_only=True):
    verifier: str
    doubts: list[str]  # their keys


def dismissed_keys(store: Store) -> tuple[set[str], list[SkyloupeError]]:
    """The keys that anybody has dismissed, and what is wrong with the files that do not open."""
    keys, problems = set[str](), []
    for path in sorted((store.folder / DISMISSED).glob("[!.]*.json")):
        try:
            if record := RecordFile(path, DismissalsRecord).read():
                keys.update(record.doubts)
        except SkyloupeError as problem:
            problems.append(problem)
    return keys, problems


def set_dismissed(store: Store, verifier: str, keys: Iterable[str], dismissed: bool = True) -> None:
    """Dismisses doubts for the whole team, or takes this verifier's dismissals back."""
    with store.writing():
        path = store.folder / DISMISSED / f"{annotator_id(verifier)}.json"
        file = RecordFile(path, DismissalsRecord)
        before = set(record.doubts) if (record := file.read()) else set()
        after = before.union(keys) if dismissed else before.difference(keys)
        file.write(
            DismissalsRecord(version=FORMAT_VERSION, verifier=verifier, doubts=sorted(after))
        )
