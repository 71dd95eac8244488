"""Where the files of a user's tracker are on this computer, for each run that was made with it.

A run holds only their names and hashes. The paths stay in the user's own folder, so a run that
is passed on does not give them away, and a run from elsewhere cannot point at code.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import write_atomically
from skyloupe.project.sequences.known_files import notes_folder, short_hash


@dataclass(frozen=True, slots=True)
class TrackerNote:
    file: str | None  # this and `arguments` are as in `TrackerConfig`
    arguments: dict[str, str]
    paths: dict[str, str]  # by the names that the run has for them


def write_note(version: str, run: Path, note: TrackerNote) -> None:
    """`version` stands for the tracker's name, arguments and files."""
    with suppress(OSError, SkyloupeError):  # the run is then like one from another computer
        # The standard library's JSON, since it can hold paths that are not UTF-8.
        write_atomically(_place(version, run), json.dumps(asdict(note)).encode())


def read_note(version: str, run: Path) -> TrackerNote | None:
    """The run's own note or, if the run was moved or copied, that of an equal run."""
    own = _place(version, run)
    for place in (own, *sorted(own.parent.glob("[!.]*"))):
        with suppress(OSError, ValueError, TypeError):
            return TrackerNote(**json.loads(place.read_bytes()))
    return None


def _place(version: str, run: Path) -> Path:
    return notes_folder("trackers", version) / short_hash(os.fsencode(run.resolve()))
