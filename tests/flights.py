"""Generated thermal sequences on disk, and trackers of other people's making."""

import os
import time
from pathlib import Path

import numpy as np

from skyloupe import Estimate
from skyloupe.features.demo.thermal import ThermalScenario
from skyloupe.formats.track_files import write_labels
from skyloupe.media.clips import write_clip

PLUG_INS = "Still", "Slow", "Raising", "Dying", "Garbled", "Missing"
FATAL_FRAME = 10  # counted from 0


def write_flight(folder, length, *, size=(320, 256), **faults):
    flight = ThermalScenario(length, size, **faults)
    folder.mkdir(parents=True)
    write_clip(folder / "IR.mp4", flight.frames(), size, 25)
    write_labels(folder / "IR_label.json", flight.truth(), {})
    return flight


def install_plug_ins(folder, monkeypatch):
    """As pip would leave a package. `Missing` names a class that is not there."""
    (info := folder / "their_trackers-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: their-trackers\nVersion: 1.0\n")
    lines = [f"{name} = tests.flights:{name}" for name in PLUG_INS]
    (info / "entry_points.txt").write_text("\n".join(["[skyloupe.trackers]", *lines]))
    monkeypatch.syspath_prepend(folder)


class Still:
    def __init__(self, weights=None):
        self.score = float(Path(weights).read_text()) if weights else None

    def start(self, frame, box):
        os.write(1, b"as a C library prints\n")
        self.box, self.number = box, 0

    def update(self, frame):
        self.number += 1
        if self.number == FATAL_FRAME:
            return self.go_wrong()
        region = 0, 0, frame.shape[1], frame.shape[0]
        return Estimate(self.box, self.number / 1000, self.score, region, np.eye(200))

    def go_wrong(self):
        return None


class Slow(Still):
    def update(self, frame):
        time.sleep(0.15)
        return super().update(frame)


class Raising(Still):
    def go_wrong(self):
        raise ValueError("out of particles")


class Dying(Still):
    def go_wrong(self):
        os._exit(7)


class Garbled(Still):
    def go_wrong(self):
        return 1, 2, float("nan"), 4
