"""Where an image came from, in a few words."""

from pathlib import Path

from skyloupe.media.flight import read_flight
from skyloupe.media.frame_origin import read_origin


def describe_source(path: Path) -> list[str]:
    """Short phrases on the video and the flight data in an image's header, if any."""
    facts = []
    if origin := read_origin(path):
        facts.append(f"index {origin.index} of {origin.video}")
    if flight := read_flight(path):
        for value, wording in (
            (flight.above_takeoff, "{:.1f} m above take-off"),
            (flight.gimbal_pitch, "gimbal {:z.0f}°"),
            (flight.above_sea, "{:.0f} m above sea"),
        ):
            facts += [] if value is None else [wording.format(value)]
        if flight.position:
            facts.append("{:.6f}, {:.6f}".format(*flight.position))
    return facts
