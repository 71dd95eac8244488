"""The `NAME=VALUE` arguments of a tracker. They are kept as typed, and are never run as code."""

import ast
import hashlib
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import PureWindowsPath
from types import EllipsisType
from typing import Any

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import storable_name
from skyloupe.core.translation import tr
from skyloupe.core.wording import shortened

MAX_LENGTH = 10_000

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_ABSOLUTE = re.compile(r"(?:^|(?<=[\s,;:=\[(]))(?:[A-Za-z]:)?[/\\][^,;\])]*")
_SWITCHES = {"on": True, "yes": True, "off": False, "no": False}


def split_arguments(lines: Iterable[str]) -> dict[str, str]:
    """The text of each value, by name. If a name is repeated, its last value counts."""
    arguments = {}
    for line in filter(str.strip, lines):
        name, equals, text = line.partition("=")
        if not (equals and (name := name.strip().replace("-", "_")).isidentifier()):
            message = tr("{line}: write an argument as NAME=VALUE.")
            raise SkyloupeError(message.format(line=shortened(line, 60)))
        if len(text) > MAX_LENGTH:
            message = tr("{name}: a value may have at most {most:,} characters.")
            raise SkyloupeError(message.format(name=name, most=MAX_LENGTH))
        arguments[name] = text.strip()
    return arguments


def parse_value(text: str) -> Any:
    """A number, true, false, none, or a list, tuple or dict of them. Anything else is text."""
    quote, inside = text[:1], text[1:-1]
    if len(text) > 1 and quote in "'\"" and text.endswith(quote) and quote not in inside:
        return inside  # as it is, since Windows copies a path with quotes and backslashes
    if "#" in text and text[0] not in "[({":
        return text  # Python would drop the rest as a comment
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(_BareWords().visit(ast.parse(text, mode="eval")))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return text
    is_text = isinstance(value, complex | EllipsisType) or (
        isinstance(value, str) and quote not in "'\""
    )
    return text if is_text else value


def parse_switch(name: str, text: str) -> bool:
    """The value of an argument that is on or off. As text, "off" would count as true."""
    value = _SWITCHES.get(text.lower(), parse_value(text))
    if value not in (True, False):
        message = tr("{name} must be true or false, not {value}")
        raise SkyloupeError(message.format(name=name, value=shortened(text, 60)))
    return bool(value)


def format_value(name: str, value: Any) -> str:
    """The text that `parse_value` turns into this value."""
    value = _plain(value)
    # The last is for text with escapes, which would not be read between one pair of quotes.
    for text in (str(value), f'"{value}"', repr(value), f"'' {value!r}"):
        if repr(parse_value(text)) == repr(value) and text == text.strip() and text.isprintable():
            return text
    raise SkyloupeError(
        f"{name}: this {type(value).__name__} cannot be passed to a tracker's process. "
        "Give numbers, text, paths, or lists or dicts of them."
    )


def arguments_digest(arguments: Mapping[str, str]) -> str:
    """A hash of the values, which does not depend on their order or spelling."""
    values = {name: parse_value(text) for name, text in sorted(arguments.items())}
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def without_folders(text: str) -> str:
    """A value in which each absolute path, of any system, is cut to its last name."""
    value = parse_value(text)
    cut = _cut_paths(value)
    return storable_name(text if repr(cut) == repr(value) else str(cut))


class _BareWords(ast.NodeTransformer):
    """Reads words without quotes, since a shell removes those of `['a','b']`."""

    def visit_Name(self, node: ast.Name) -> ast.Constant:
        word = node.id.lower()
        return ast.Constant(float(word) if word in ("inf", "nan") else _WORDS.get(word, node.id))


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _cut_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {_cut_paths(key): _cut_paths(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set):
        return type(value)(map(_cut_paths, value))
    return _ABSOLUTE.sub(_last_name, value) if isinstance(value, str) else value


def _last_name(path: re.Match[str]) -> str:
    return PureWindowsPath(path[0]).name
