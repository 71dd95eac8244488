"""The address that models are downloaded from: huggingface.co, or a mirror of it."""

import os
import re
from pathlib import Path

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import read_text, remove, write_output
from skyloupe.core.translation import tr
from skyloupe.core.user_folders import user_config_folder

HUB = "https://huggingface.co"
EXAMPLE_MIRROR = "https://hf-mirror.com"

_MAX_BYTES = 10_000
_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[^\s?#]*)?", re.IGNORECASE)


class _SavedMirror(msgspec.Struct):
    address: str
    instead_of: str = ""  # what HF_ENDPOINT was when the user chose this


def endpoint() -> str:
    """The address in use. Of the saved mirror and HF_ENDPOINT, the later choice holds."""
    variable, saved = _variable(), _read_mirror()
    if saved and without_login(variable) in ("", saved.instead_of):
        return saved.address
    return variable or HUB


def save_mirror(address: str) -> None:
    """Saves a mirror for the window, commands and scripts. An empty text or `none` removes it."""
    if address.strip().lower() in ("", "none"):
        remove(_file())
    else:
        mirror = _SavedMirror(check_address(address), without_login(_variable()))
        write_output(_file(), msgspec.json.encode(mirror))


def check_address(text: str) -> str:
    """A mirror's address in full, from what the user typed."""
    address = _in_full(text)
    if len(address) > _MAX_BYTES // 10 or not _ADDRESS.fullmatch(address):
        message = tr("{address}: not the address of a mirror. An example is {example}.")
        shown = without_login(text.strip())[:80]
        raise SkyloupeError(message.format(address=shown, example=EXAMPLE_MIRROR))
    return address


def without_login(address: str) -> str:
    """An address that can be shown, since it has no name or password."""
    return re.sub(r"[^/]*@", "", address)


def _in_full(text: str) -> str:
    address = text.strip().strip("\"'")  # `set` in Windows' console keeps the quotes
    return (address if "://" in address or not address else f"https://{address}").rstrip("/")


def _variable() -> str:
    return _in_full(os.environ.get("HF_ENDPOINT", ""))


def _file() -> Path:
    return user_config_folder() / "mirror.json"


def _read_mirror() -> _SavedMirror | None:
    if not _file().is_file():
        return None
    try:
        return msgspec.json.decode(read_text(_file(), _MAX_BYTES), type=_SavedMirror)
    except (msgspec.DecodeError, RecursionError, SkyloupeError) as error:
        message = tr("{file}: cannot be read. Set the mirror again, or delete this file.")
        raise SkyloupeError(message.format(file=_file())) from error
