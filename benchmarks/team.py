"""How a team's project of 10,000 images opens, beside plain Qt reading the same files.

    python -m benchmarks.team [FOLDER]

Needs a display (Xvfb will do). A FOLDER keeps the generated project for the next run.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.window import SIZE, wait_for

FLIGHTS, FRAMES, PEOPLE = 50, 200, ("ana", "ben", "kim", "lee", "max")
FINISHED, VERIFIED_SHARE, SENT_BACK = 0.8, 0.4, 0.02  # of each flight


class Stopwatch:
    """Waits in the event loop, and notes the time at each turn of a 5 ms timer."""

    def __init__(self) -> None:
        self.figures: dict[str, float] = {}
        self._ticks = [self._now()]

    def wait(self, title: str, condition: Callable[[], object]) -> None:
        start = self._ticks[-1]
        wait_for(lambda: self._ticks.append(self._now()) or condition())
        self.figures[f"{title}, s"] = self._ticks[-1][0] - start[0]
        self.figures[f"{title}, CPU s"] = self._ticks[-1][1] - start[1]

    def result(self) -> dict[str, float]:
        """The stall in CPU time is the window's thread alone, so it holds on a busy machine."""
        wall, _, own = (max(b - a for a, b in pairwise(x)) for x in zip(*self._ticks, strict=True))
        return self.figures | {
            "longest stall, ms": 1000 * wall,
            "longest stall, CPU ms": 1000 * own,
        }

    @staticmethod
    def _now() -> tuple[float, float, float]:
        return time.perf_counter(), time.process_time(), time.thread_time()


def ours(root: Path) -> dict[str, float]:
    from skyloupe.gui.window.application import keep_responsive
    from skyloupe.gui.window.main_window import MainWindow

    keep_responsive()
    window = MainWindow(Path(tempfile.mkdtemp(dir=root.parent), "preferences.json"), "no model")
    window.projects.annotator = "kim"
    show(window)
    watch, model, reader = Stopwatch(), window.annotate.items.model, window.tabs.team.reader
    window.projects.open(root)
    watch.wait("first image of the queue", lambda: window.editor.document)
    window.commands["team_tab"].trigger()
    watch.wait("then the team's flights", lambda: reader.overview)
    watch.wait("then all counts", lambda: reader.overview.is_complete and model.surveyed)
    summary = reader.overview.summary
    assert model.is_queue
    assert summary["verified"] == VERIFIED_SHARE * FLIGHTS * FRAMES, summary
    return watch.result()


def peer(root: Path) -> dict[str, float]:
    """Lists the images, and counts each flight's statuses, with no thread and no checks."""
    from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

    show(table := QTreeWidget(columnCount=2))
    watch = Stopwatch()
    images = Counter(path.parent.name for path in root.rglob("*.jpg"))
    watch.wait("first image of the queue", lambda: True)
    rows = {flight: QTreeWidgetItem(table, [flight]) for flight in sorted(images)}
    watch.wait("then the team's flights", lambda: True)
    files = root.rglob("*.jpg.json")
    counts = Counter((x.parent.name, json.loads(x.read_bytes()).get("status")) for x in files)
    for flight, row in rows.items():
        row.setText(1, str(counts[flight, "done"]))
    watch.wait("then all counts", lambda: True)
    return watch.result()


def show(window) -> None:
    window.showNormal()
    window.resize(*SIZE)
    shown = time.perf_counter() + 0.5
    wait_for(lambda: time.perf_counter() > shown)


def make_project(root: Path) -> None:
    from dataclasses import replace

    from PIL import Image

    import skyloupe
    from skyloupe.core.annotation import Annotation, Instance, Origin, Source, Status
    from skyloupe.core.box import Box
    from skyloupe.core.mask import Mask
    from skyloupe.features.agreement import verification
    from skyloupe.features.agreement.review_entries import entries_of
    from skyloupe.features.demo.scenes import generate_scene
    from skyloupe.features.team.team import Team
    from skyloupe.media.picture import read_picture
    from skyloupe.project.project import Project
    from skyloupe.project.records import AnnotationRecord
    from skyloupe.project.stages import StageReader
    from skyloupe.project.store import VERIFIED

    rgb = generate_scene(0, width=2000, height=1500).rgb
    Image.fromarray(rgb[:180, :320]).save(jpeg := io.BytesIO(), "JPEG")
    for flight in range(FLIGHTS):
        (folder := root / f"flight{flight}").mkdir(parents=True)
        for frame in range(FRAMES):  # the bytes after the picture make each file unique
            (folder / f"frame_{frame:03}.jpg").write_bytes(jpeg.getvalue() + bytes([flight, frame]))
    skyloupe.assign(root, PEOPLE, overlap=0.05, lead="pat")
    project = Project(root, annotator="pat")
    team, store = Team(project, project.flights.read()), project.store
    masks = [Mask.filling(Box(x, 40, x + 12, 64)) for x in (50, 200)]
    people = tuple(
        Instance(class_name="person", origin=Origin(Source.BRUSH), mask=x) for x in masks
    )
    done = Annotation(instances=people, status=Status.DONE)

    def save(name: str, item: str, annotation: Annotation, image) -> None:
        (file := store.annotation_file(name, item)).read()
        file.write(AnnotationRecord.of(annotation, image, name))

    for item in (x for flight in team.flights for x in flight.items[: round(FINISHED * FRAMES)]):
        save(team.assignments.of(item)[0], item, done, read_picture(root / item).fingerprint)
    reader, verified = StageReader(store), round(VERIFIED_SHARE * FRAMES)
    for flight in team.flights:
        for place, item in enumerate(flight.items[: verified + round(SENT_BACK * FRAMES)]):
            state = reader.read(item)
            keys = [each.key for each in entries_of(state)]
            if place < verified:
                verdicts = verification.approve(state, "pat", keys)
            else:
                verdicts = verification.send_back(state, "pat", "the shadow", keys[0])
                save(state.annotator, item, replace(done, status=Status.SENT_BACK), state.image)
            save(VERIFIED, item, verdicts, state.image)
    Project(root)  # which notes the images' hashes, as the team's first opening did


def main(folder: Path) -> None:
    if not (root := folder / "flights").exists():
        make_project(root)

    def run(side: str) -> dict[str, float]:
        command = [sys.executable, "-m", "benchmarks.team", root, side]
        return json.loads(subprocess.check_output(command))

    runs = [(run("ours"), run("peer")) for _ in range(3)]
    print(f"{'':<36}{'Skyloupe':>9}{'plain Qt':>9}{'ratio':>7}")
    for figure in runs[0][0]:
        own, other = (median(pair[side][figure] for pair in runs) for side in (0, 1))
        print(f"{figure:<36}{own:9.2f}{other:9.2f}{own / other:7.2f}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        from PySide6.QtWidgets import QApplication

        app = QApplication([])
        print(json.dumps({"ours": ours, "peer": peer}[sys.argv[2]](Path(sys.argv[1]))), flush=True)
        os._exit(0)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
