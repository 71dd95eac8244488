"""A drone's position and camera angle, from the tags that DJI, or Skyloupe, gave an image."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from defusedxml.ElementTree import ParseError
from PIL import Image
from PIL.ExifTags import GPS, Base

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.decoding import open_image
from skyloupe.media.tags import gps_tags, header_exif

Position = tuple[float, float]

HIGHEST_METRES = 100_000
LOGGED = "above_takeoff", "above_sea", "altitude", "gimbal_pitch"


@dataclass(frozen=True, slots=True, kw_only=True)
class FlightTags:
    above_takeoff: float | None = None  # metres
    above_sea: float | None = None
    altitude: float | None = None  # where it is not known above what
    gimbal_pitch: float | None = None  # degrees; -90 looks straight down
    position: Position | None = None  # degrees north and east

    def logged(self) -> dict[str, float | None]:
        """The values that a flight log can give. The position is never taken from one."""
        return {name: getattr(self, name) for name in LOGGED}


@dataclass(frozen=True, slots=True)
class _Description:
    skyloupe_flight: FlightTags  # beside the origin of a frame that was taken from a video


def read_flight(path: Path) -> FlightTags | None:
    """The flight tags in an image's header, without damaged ones. None if it has none."""
    with suppress(SkyloupeError), open_image(path) as image:
        dji, gps = _dji_values(image), gps_tags(image)
        sea = _number(dji.get("AbsoluteAltitude"), HIGHEST_METRES)
        longitude = dji.get("GpsLongitude", dji.get("GpsLongtitude"))  # some firmware's spelling
        flight = FlightTags(
            above_takeoff=_number(dji.get("RelativeAltitude"), HIGHEST_METRES),
            above_sea=_gps_altitude(gps) if sea is None else sea,
            gimbal_pitch=_number(dji.get("GimbalPitchDegree"), 360),
            position=_gps_position(gps) or _position(dji.get("GpsLatitude"), longitude),
        )
        return flight if flight != FlightTags() else _from_log(image)
    return None


def _from_log(image: Image.Image) -> FlightTags | None:
    with suppress(msgspec.DecodeError, TypeError, ValueError, RecursionError):
        text = header_exif(image).get(Base.ImageDescription, "")
        return msgspec.json.decode(text, type=_Description).skyloupe_flight
    return None


def _dji_values(image: Image.Image) -> dict[str, str]:
    with suppress(ParseError, ValueError, LookupError, TypeError, RecursionError):
        return dict(_texts(image.getxmp()))
    return {}


def _texts(node: object, name: str = "") -> Iterator[tuple[str, str]]:
    """The name and text of each attribute and element in parsed XMP, at any depth."""
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _texts(child, key)
    elif isinstance(node, list):
        for child in node:
            yield from _texts(child, name)
    elif isinstance(node, str) and node.strip():
        yield name, node


def _number(value: Any, limit: float) -> float | None:
    with suppress(TypeError, ValueError, ZeroDivisionError):
        return float(value) if abs(float(value)) <= limit else None
    return None


def _position(latitude: Any, longitude: Any) -> Position | None:
    north, east = _number(latitude, 90), _number(longitude, 180)
    if north is None or east is None or north == east == 0:  # zeros stand for "no fix"
        return None
    return north, east


def _gps_position(gps: Mapping[int, Any]) -> Position | None:
    def angle(tag: int, side: int, signs: Mapping[str, int]) -> float:
        degrees, minutes, seconds = map(float, gps[tag])
        return signs[gps[side][:1].upper()] * (degrees + minutes / 60 + seconds / 3600)

    with suppress(KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError):
        return _position(
            angle(GPS.GPSLatitude, GPS.GPSLatitudeRef, {"N": 1, "S": -1}),
            angle(GPS.GPSLongitude, GPS.GPSLongitudeRef, {"E": 1, "W": -1}),
        )
    return None


def _gps_altitude(gps: Mapping[int, Any]) -> float | None:
    metres = _number(gps.get(GPS.GPSAltitude), HIGHEST_METRES)
    return -metres if metres and gps.get(GPS.GPSAltitudeRef) in (1, b"\x01") else metres
