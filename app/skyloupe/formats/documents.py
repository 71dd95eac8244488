"""Reading JSON, XML and YAML from other tools, with size limits and clear errors."""

import json
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element, ParseError

import msgspec
import yaml
from defusedxml import DefusedXmlException, ElementTree

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import read_bytes, read_text
from skyloupe.core.translation import tr

MAX_BYTES = 500_000_000
MAX_YAML_BYTES = 1_000_000

_Schema = TypeVar("_Schema")


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except RecursionError as error:
        message = tr("{path}: damaged JSON (nested hundreds of levels deep)")
        raise SkyloupeError(message.format(path=path)) from error
    except ValueError as error:
        message = tr("{path}: damaged JSON ({cause})")
        raise SkyloupeError(message.format(path=path, cause=cause_of(error))) from error


def read_json(path: Path, schema: type[_Schema]) -> _Schema:
    """Reads and validates JSON. It uses Python's parser, since other tools write NaN."""
    return validated(parse_json(read_text(path, MAX_BYTES), path), schema, path)


def read_yaml(path: Path, schema: type[_Schema]) -> _Schema:
    try:
        content = yaml.load(read_text(path, MAX_YAML_BYTES), yaml.BaseLoader)  # "no" stays a name
    except (yaml.YAMLError, RecursionError) as error:
        text = tr("{path}: damaged YAML ({cause})")
        raise SkyloupeError(text.format(path=path, cause=" ".join(str(error).split()))) from error
    return validated(content or {}, schema, path)


def read_xml(path: Path) -> Element:
    try:
        return ElementTree.fromstring(read_bytes(path, MAX_BYTES).lstrip())
    except DefusedXmlException as error:
        text = tr("{path}: defines XML entities, which are never expanded")
        raise SkyloupeError(text.format(path=path)) from error
    except (ParseError, ValueError, LookupError) as error:
        text = tr("{path}: damaged XML ({cause})")
        raise SkyloupeError(text.format(path=path, cause=cause_of(error))) from error


def validated(content: Any, schema: type[_Schema], place: object) -> _Schema:
    """Checks parsed content. A record that is checked on its own cannot spoil its file."""
    try:
        return msgspec.convert(content, schema, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        text = tr("{place}: does not follow its format ({cause})")
        raise SkyloupeError(text.format(place=place, cause=error)) from error
