"""The demo's thermal sequences, and simulated trackers that fail on them in every way."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from skyloupe.core.files import write_text
from skyloupe.core.track import Track
from skyloupe.features.demo.thermal import ThermalScenario
from skyloupe.formats import track_files
from skyloupe.media.clips import write_clip
from skyloupe.metrics.episodes import FailureKind

FOLDER = "thermal"

Faults = list[tuple[FailureKind, range]]

_FLIGHTS = {
    "jerks": ThermalScenario(
        400,
        seed=1,
        jerks={60: (-46, 18)},
        dashes={170: (30, -14)},
        twin=range(205, 240),
        mast=range(260, 275),
        text=range(330, 345),
        loose=range(375, 395),
    ),
    "clouds": ThermalScenario(
        330, seed=2, faint=range(40, 70), tiny=range(110, 150), away=range(235, 265)
    ),
}
_ATTRIBUTES = {"jerks": "0,0,0,1,1,1,0,1,0,0", "clouds": "1,1,1,0,0,0,1,1,0,0"}
_FAULTS: dict[str, dict[str, Faults]] = {
    "Simulated local": {
        "jerks": [
            (FailureKind.LOST, range(60, 135)),
            (FailureKind.DRIFTED, range(170, 195)),
            (FailureKind.LOST, range(205, 240)),
            (FailureKind.FALSE_ABSENCE, range(260, 275)),
            (FailureKind.FALSE_ABSENCE, range(330, 345)),
        ],
        "clouds": [
            (FailureKind.LOST, range(42, 80)),
            (FailureKind.WRONG_SCALE, range(112, 150)),
            (FailureKind.FALSE_PRESENCE, range(235, 266)),
            (FailureKind.LATE_RECOVERY, range(266, 300)),
        ],
    },
    "Simulated global": {
        "jerks": [(FailureKind.FALSE_ABSENCE, range(60, 68))],
        "clouds": [
            (FailureKind.FALSE_ABSENCE, range(41, 70)),
            (FailureKind.LATE_RECOVERY, range(266, 272)),
        ],
    },
}


def simulate_tracker(
    truth: Track, faults: Faults, random: np.random.Generator, jitter: float = 0.035
) -> Track:
    """Follows the truth with some jitter, except where it is told to fail."""
    boxes, present = truth.boxes.copy(), truth.present.copy()
    boxes[1:] += (random.normal(0, jitter, boxes.shape) * np.tile(boxes[:, 2:], 2))[1:]
    for failure, frames in faults:
        span = slice(frames.start, frames.stop)
        last_seen = truth.boxes[np.flatnonzero(truth.has_area[: frames.start + 1])[-1]]
        if failure in (FailureKind.FALSE_ABSENCE, FailureKind.LATE_RECOVERY):
            boxes[span], present[span] = 0, False
        elif failure is FailureKind.DRIFTED:
            boxes[span, 0] += 0.6 * boxes[span, 2]
        elif failure is FailureKind.WRONG_SCALE:
            boxes[span] += np.tile(boxes[span, 2:], 2) * (-0.6, -0.6, 1.2, 1.2)
        else:  # it holds on to something beside the target's path
            sway = random.normal(0, 0.4, (len(frames), 4)) * (1, 1, 0, 0)
            boxes[span] = last_seen + np.array([0, 3 * last_seen[3], 0, 0]) + sway
            present[span] = True
    return Track(boxes, present)


def add_sequences(media: Path, runs: Path) -> None:
    """Adds whatever is missing."""
    for name, flight in _FLIGHTS.items():
        folder, truth = media / FOLDER / name, flight.truth()
        if (folder / "IR.mp4").exists():  # the last thing written
            continue
        track_files.write_labels(folder / "IR_label.json", truth, {})
        write_text(media / FOLDER / "att" / f"{name}.txt", _ATTRIBUTES[name])
        target = replace(flight, loose=range(0)).truth()  # trackers follow it, not its label
        for number, (tracker, faults) in enumerate(_FAULTS.items()):
            track = simulate_tracker(
                target, faults[name], np.random.default_rng([flight.seed, number])
            )
            track_files.write_result(runs / tracker / f"{name}.txt", track)
        write_clip(folder / "IR.mp4", flight.frames(), flight.size, rate=25)
