"""JSON, XML and YAML from outside, within limits, and with errors that name the place."""

import json
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import Element, ParseError

import msgspec
import yaml
from defusedxml import DefusedXmlException, ElementTree

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import read_bytes, read_text

MAX_BYTES = 500_000_000
MAX_YAML_BYTES = 1_000_000

Shape = TypeVar("Shape")


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except RecursionError as error:
        raise SkyloupeError(f"{path}: damaged JSON (nested hundreds of levels deep)") from error
    except ValueError as error:
        raise SkyloupeError(f"{path}: damaged JSON ({cause_of(error)})") from error


def read_json(path: Path, shape: type[Shape]) -> Shape:
    """Through Python's own parser, since other tools write NaN where they have no number."""
    return _shaped(parse_json(read_text(path, MAX_BYTES), path), shape, path)


def read_yaml(path: Path, shape: type[Shape]) -> Shape:
    try:
        content = yaml.load(read_text(path, MAX_YAML_BYTES), yaml.BaseLoader)  # "no" stays a name
    except (yaml.YAMLError, RecursionError) as error:
        raise SkyloupeError(f"{path}: damaged YAML ({' '.join(str(error).split())})") from error
    return _shaped(content or {}, shape, path)


def read_xml(path: Path) -> Element:
    try:
        return ElementTree.fromstring(read_bytes(path, MAX_BYTES).lstrip())
    except DefusedXmlException as error:
        raise SkyloupeError(f"{path}: defines XML entities, which are never expanded") from error
    except (ParseError, ValueError, LookupError) as error:
        raise SkyloupeError(f"{path}: damaged XML ({cause_of(error)})") from error


def _shaped(content: Any, shape: type[Shape], path: Path) -> Shape:
    try:
        return msgspec.convert(content, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SkyloupeError(f"{path}: not as its format has it ({error})") from error
