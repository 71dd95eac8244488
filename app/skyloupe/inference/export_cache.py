"""Where the int8 exports of models are kept. Each is made once from the weights."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from skyloupe.core.files import move


def export_name(tensors: Path, version: object) -> str:
    """A name that changes with the file of weights, and with the `version` of the export."""
    tensors = tensors.resolve()
    facts = version, tensors, tensors.stat().st_size, tensors.stat().st_mtime_ns
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def write_once(folder: Path, write: Callable[[Path], None]) -> None:
    """Makes a missing folder, whole or not at all. Other processes wait for the first."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name("lock")):
        if not folder.exists():
            partial = folder.with_name("partial")  # one name, so a killed export leaves little
            partial.mkdir(exist_ok=True)
            write(partial)
            move(partial, folder, patient=True)
