"""The keys of each command. Hints get their keys from here, so they follow the user's choice."""

from collections.abc import Mapping, Sequence
from typing import Self

from PySide6.QtGui import QKeySequence

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_in
from skyloupe.gui.commands.catalogue import COMMANDS

_RESERVED = "V"  # hides the overlays for as long as it is down, so it cannot be a shortcut


class Keymap:
    """The keys of each command. No key has two commands, since Qt would then run neither."""

    def __init__(self) -> None:
        self._keys: dict[str, list[str]] = {}
        self.load({})

    def __getitem__(self, name: str) -> list[str]:
        return self._keys[name]

    @property
    def changed(self) -> dict[str, list[str]]:
        return {name: keys for name, keys in self._keys.items() if keys != _defaults(name)}

    def load(self, changed: Mapping[str, Sequence[str]]) -> Self:
        """Loads the defaults and then the user's changes, which win if a key is in both."""
        self._keys = {name: _defaults(name) for name in COMMANDS}
        for name in filter(COMMANDS.__contains__, changed):
            self.assign(
                name, [key for key in changed[name] if _normalised(key) not in ("", _RESERVED)]
            )
        return self

    def assign(self, name: str, keys: Sequence[str]) -> list[str]:
        """Sets a command's keys. Returns the commands that have lost a key to it."""
        wanted = list(dict.fromkeys(map(_normalised, keys)))
        if _RESERVED in wanted:
            text = tr("{key} is kept for hiding the overlays. Choose another key.")
            raise SkyloupeError(text.format(key=_RESERVED))
        previous_owners = [
            x for x, held in self._keys.items() if x != name and set(held) & set(wanted)
        ]
        for owner in previous_owners:
            self._keys[owner] = [key for key in self._keys[owner] if key not in wanted]
        self._keys[name] = wanted
        return previous_owners

    def describe(self, name: str) -> str:
        separator = tr_in("between keys", "or")
        return f" {separator} ".join(self.shown(name))

    def first(self, name: str) -> str:
        """A command's first key, for a hint, or its name if it has no key."""
        return next(iter(self.shown(name)), f"“{COMMANDS[name].title.rstrip('…')}”")

    def shown(self, name: str) -> list[str]:
        native = QKeySequence.SequenceFormat.NativeText
        keys = (key.replace("Return", "Enter") for key in self._keys[name])  # one key, to a user
        return [QKeySequence(key).toString(native) for key in dict.fromkeys(keys)]


def _defaults(name: str) -> list[str]:
    return [_normalised(key) for key in COMMANDS[name].keys]


def _normalised(key: str) -> str:
    return QKeySequence(key).toString()


KEYMAP = Keymap()


def with_keys(hint: str) -> str:
    """Replaces each `{name}` with that command's key. Never pass text that a user wrote."""
    return hint.format_map(_FirstKeys())


class _FirstKeys(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return KEYMAP.first(name)
