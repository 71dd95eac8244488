"""Short signatures of image files, by which a list of images follows them through a renaming.

A signature is the file's size and a hash of its middle, so signing 10,000 images reads little.
"""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from skyloupe.core.grouping import grouped
from skyloupe.project.image_hashes import FileState

_HASHED_BYTES = 32_768


def signature_of(path: Path) -> str:
    """Empty for a file that cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _HASHED_BYTES) // 2)
        return f"{size}-{hashlib.sha256(file.read(_HASHED_BYTES)).hexdigest()[:16]}"
    return ""


def find_signed(
    media: Path, images: Mapping[str, FileState], signatures: Mapping[str, str]
) -> dict[str, str]:
    """The present name of each signed image that is among `images`, by the name that it had.

    Files are read only where an image of their size is no longer in its place. An image that was
    saved again is found by its name, with any suffix.
    """
    sizes = {name: str(state.size) for name, state in images.items()}
    signed_sizes = {name: each.partition("-")[0] for name, each in signatures.items()}
    displaced = {size for name, size in signed_sizes.items() if sizes.get(name) != size}
    now = {name: signature_of(media / name) for name in images if sizes[name] in displaced}
    found = {
        name: name
        for name, size in signed_sizes.items()
        if size not in displaced or now.get(name) == signatures[name]
    }
    alike = grouped((each, name) for name, each in now.items() if name not in found)
    for name, signature in signatures.items():
        if name not in found and alike.get(signature):
            found[name] = alike[signature].pop(0)
    taken = set(found.values())
    stems = {_without_suffix(name): name for name in images if name not in taken}
    for name in (x for x in signatures if x not in found):
        new = name if name in images else stems.get(_without_suffix(name))
        if new and new not in taken:
            found[name] = new
            taken.add(new)
    return found


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0]
