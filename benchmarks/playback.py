"""Playing 640 × 512 video with five trackers and live lanes, beside a bare PyAV and Qt player.

xvfb-run -s "-screen 0 1366x768x24" python benchmarks/playback.py
"""

import json
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter

import av
import numpy as np
import psutil
from PySide6.QtCore import QEvent, QEventLoop, QObject
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QApplication, QLabel

from skyloupe.features.demo.thermal import ThermalScenario
from skyloupe.features.demo.tracking import simulate_tracker
from skyloupe.formats import track_files
from skyloupe.gui.window.main_window import MainWindow
from skyloupe.media.clips import write_clip
from skyloupe.metrics.episodes import FailureKind

LENGTHS = 1500, 15_000


def generate(root, length):
    flight = ThermalScenario(length)
    truth, pictures = flight.truth(), list(islice(flight.frames(), 250))
    write_clip(root / "flight/IR.mp4", islice(cycle(pictures), length), flight.size, 25)
    track_files.write_labels(root / "flight/IR_label.json", truth, {})
    for number in range(5):
        faults = [
            (FailureKind.LOST, range(x, x + 40)) for x in range(50 * number + 9, length - 40, 300)
        ]
        track = simulate_tracker(truth, faults, np.random.default_rng(number))
        track_files.write_result(root / f"skyloupe/runs/{number}/flight.txt", track)


class Painted(QObject):
    """The frames that really reached the screen."""

    def __init__(self, player):
        super().__init__()
        self.player, self.frames = player, set()

    def eventFilter(self, widget, event):  # noqa: N802
        if event.type() == QEvent.Type.Paint:
            self.frames.add(self.player.frame)
        return False


def wait(app, condition):
    while not condition():
        app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def play(app, root):
    """The whole video at 8 times its speed, which asks for 200 frames a second."""
    window = MainWindow(root / "preferences.json")
    window.showNormal()
    window.resize(1366, 740)
    window.tabs.open_sequences(root, None)
    tab = window.tabs.tracks
    player = tab.video_view.player
    wait(app, lambda: player.display and tab.results.tables and tab.state.tracks)
    wait(
        app,
        lambda: all(
            not x.diagnosis.provisional
            for _, x in tab.state.review.failures(tab.state.review.runs)[:5]
        ),
    )
    tab.video_view.canvas.installEventFilter(painted := Painted(player))
    player.set_speed(8)
    start, memory = perf_counter(), []
    player.shown.connect(
        lambda: player.frame % 16 or memory.append(psutil.Process().memory_info().rss)
    )
    player.toggle()
    wait(app, lambda: not player.playing)
    rate = len(painted.frames) / (perf_counter() - start)
    window.shut_down()
    return rate, memory[len(memory) // 3] / 1e6, memory[-1] / 1e6


def play_bare(app, root):
    label = QLabel()
    label.show()
    start, memory = perf_counter(), 0
    with av.open(str(root / "flight/IR.mp4")) as container:
        for count, frame in enumerate(container.decode(video=0), start=1):
            rgb = frame.to_ndarray(format="rgb24")
            label.setPixmap(
                QPixmap.fromImage(QImage(rgb.data, 640, 512, QImage.Format.Format_RGB888))
            )
            app.processEvents()
            memory = memory if count % 16 else max(memory, psutil.Process().memory_info().rss)
    return count / (perf_counter() - start), memory / 1e6


def main():
    if len(sys.argv) > 1:  # one measurement, in a process of its own
        player = {"ours": play, "bare": play_bare}[sys.argv[1]]
        print(json.dumps(player(QApplication([]), Path(sys.argv[2]))))
        return
    print("| Frames | Frames/s | Bare | MB a third of the way | MB at the end | Bare |")
    for length in LENGTHS:
        with tempfile.TemporaryDirectory() as root:
            generate(Path(root), length)
            (rate, early, late), (bare_rate, bare_memory) = (
                json.loads(subprocess.check_output([sys.executable, __file__, kind, root]))
                for kind in ("ours", "bare")
            )
        figures = rate, bare_rate, early, late, bare_memory
        print(f"| {length:,} |", " | ".join(f"{figure:.0f}" for figure in figures), "|")


if __name__ == "__main__":
    main()
