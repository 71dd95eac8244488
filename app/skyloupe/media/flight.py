"""A drone's position and camera angle, from the EXIF and XMP that DJI writes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS

from skyloupe.core.errors import SkyloupeError
from skyloupe.media.decoding import open_image
from skyloupe.media.tags import gps_tags

Position = tuple[float, float]

# As an attribute or as an element. A pattern also reads the packets that are not valid XML.
_DJI_VALUE = re.compile(rb"""drone-dji:(\w{1,40})\s{0,9}(?:=\s{0,9}["']|>)([^"'<]{1,80})""")
_HIGHEST_METRES = 100_000


@dataclass(frozen=True, slots=True, kw_only=True)
class FlightTags:
    above_takeoff: float | None = None  # metres
    above_sea: float | None = None
    gimbal_pitch: float | None = None  # degrees; -90 looks straight down
    position: Position | None = None  # degrees north and east


def read_flight(path: Path) -> FlightTags | None:
    """The flight tags in an image's header, without damaged ones. None if it has none."""
    with suppress(SkyloupeError), open_image(path) as image:
        dji, gps = _dji_values(image), gps_tags(image)
        sea = _number(dji.get("AbsoluteAltitude"), _HIGHEST_METRES)
        longitude = dji.get("GpsLongitude", dji.get("GpsLongtitude"))  # some firmware's spelling
        flight = FlightTags(
            above_takeoff=_number(dji.get("RelativeAltitude"), _HIGHEST_METRES),
            above_sea=_gps_altitude(gps) if sea is None else sea,
            gimbal_pitch=_number(dji.get("GimbalPitchDegree"), 360),
            position=_gps_position(gps) or _position(dji.get("GpsLatitude"), longitude),
        )
        return flight if flight != FlightTags() else None
    return None


def _dji_values(image: Image.Image) -> dict[str, bytes]:
    segments = [data for kind, data in getattr(image, "applist", ()) if kind == "APP1"]
    packets = (x for x in (*segments, image.info.get("xmp")) if isinstance(x, bytes))
    found = (match for packet in packets for match in _DJI_VALUE.findall(packet))
    return {name.decode(): value for name, value in found if value.strip()}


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
    metres = _number(gps.get(GPS.GPSAltitude), _HIGHEST_METRES)
    return -metres if metres and gps.get(GPS.GPSAltitudeRef) in (1, b"\x01") else metres
