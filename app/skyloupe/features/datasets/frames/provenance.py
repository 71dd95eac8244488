"""Where an image came from, in a few words."""

from pathlib import Path

from skyloupe.core.translation import tr
from skyloupe.media.flight import FlightTags, read_flight
from skyloupe.media.frame_origin import read_origin


def describe_source(path: Path) -> list[str]:
    """Short phrases on the video and the flight data in an image's header, if any."""
    facts = []
    if origin := read_origin(path):
        facts.append(tr("index {index} of {video}").format(index=origin.index, video=origin.video))
    return facts + describe_flight(read_flight(path))


def describe_flight(flight: FlightTags | None) -> list[str]:
    flight = flight or FlightTags()
    wordings = (
        (flight.above_takeoff, tr("{value:z.1f} m above take-off")),
        (flight.altitude, tr("altitude {value:z.1f} m")),
        (flight.gimbal_pitch, tr("gimbal {value:z.0f}°")),
        (flight.above_sea, tr("{value:z.0f} m above sea")),
        (flight.position, "{value[0]:.6f}, {value[1]:.6f}"),
    )
    return [wording.format(value=value) for value, wording in wordings if value is not None]
