"""Which keys each command has. Hints name keys through this, so they follow the user's choice."""

from collections.abc import Mapping, Sequence
from typing import Self

from PySide6.QtGui import QKeySequence

from skyloupe.core.errors import SkyloupeError
from skyloupe.gui.commands.catalogue import COMMANDS

_HELD = "V"  # hides the overlays for as long as it is down, so it cannot be a shortcut


class Keymap:
    """No key ever has two meanings, since Qt would then obey neither."""

    def __init__(self) -> None:
        self._keys: dict[str, list[str]] = {}
        self.load({})

    def __getitem__(self, name: str) -> list[str]:
        return self._keys[name]

    @property
    def changed(self) -> dict[str, list[str]]:
        return {name: keys for name, keys in self._keys.items() if keys != _defaults(name)}

    def load(self, changed: Mapping[str, Sequence[str]]) -> Self:
        """The user's choice wins over a default that a later release gives to the same key."""
        self._keys = {name: _defaults(name) for name in COMMANDS}
        for name in filter(COMMANDS.__contains__, changed):
            self.assign(name, [key for key in changed[name] if _spelled(key) not in ("", _HELD)])
        return self

    def assign(self, name: str, keys: Sequence[str]) -> list[str]:
        """Returns the commands that have lost a key to this one."""
        wanted = list(dict.fromkeys(map(_spelled, keys)))
        if _HELD in wanted:
            raise SkyloupeError(f"{_HELD} is kept for hiding the overlays. Choose another key.")
        losers = [x for x, held in self._keys.items() if x != name and set(held) & set(wanted)]
        for loser in losers:
            self._keys[loser] = [key for key in self._keys[loser] if key not in wanted]
        self._keys[name] = wanted
        return losers

    def describe(self, name: str) -> str:
        return " or ".join(self._shown(name))

    def first(self, name: str) -> str:
        """For a hint. A command with no key goes by its name."""
        return next(iter(self._shown(name)), f"“{COMMANDS[name].text.rstrip('…')}”")

    def _shown(self, name: str) -> list[str]:
        native = QKeySequence.SequenceFormat.NativeText
        keys = (key.replace("Return", "Enter") for key in self._keys[name])  # one key, to a user
        return [QKeySequence(key).toString(native) for key in dict.fromkeys(keys)]


def _defaults(name: str) -> list[str]:
    return [_spelled(key) for key in COMMANDS[name].keys]


def _spelled(key: str) -> str:
    return QKeySequence(key).toString()


KEYMAP = Keymap()


def with_keys(hint: str) -> str:
    """Puts a command's key for each `{name}`. Not for text that the user wrote."""
    return hint.format_map(_FirstKeys())


class _FirstKeys(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return KEYMAP.first(name)
