"""Whether a tracker keeps up with its video in the window, beside CSRT.

xvfb-run -s "-screen 0 1366x768x24" python benchmarks/live_tracking.py SEQUENCE
"""

import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from playback import Painted, wait
from PySide6.QtWidgets import QApplication

from skyloupe.features.tracking.experiments import Experiment
from skyloupe.gui.window.main_window import MainWindow
from skyloupe.inference.trackers.catalogue import NANO, set_up


def watch(app, path, scratch, tracker):
    """Frames a second tracked and painted while it runs, and the longest wait for a frame."""
    window = MainWindow(scratch / "preferences.json")
    window.showNormal()
    window.resize(1366, 740)
    window.tabs.open_sequences(path, scratch)
    tab = window.tabs.tracks
    editor, player = tab.state, tab.video_view.player
    wait(app, lambda: player.display and editor.tracks)
    tab.live.start(Experiment(editor.project, set_up(tracker), [editor.sequence]))
    wait(app, lambda: player.playing)
    tab.video_view.canvas.installEventFilter(painted := Painted(player))
    times, before = [perf_counter()], len(tab.live.progress.frame_results)
    player.shown.connect(lambda: times.append(perf_counter()))
    wait(app, lambda: not tab.live.experiment)
    seconds = perf_counter() - times[0]
    figures = (player.length - before) / seconds, len(painted.frames) / seconds
    window.shut_down()
    window.hide()
    return *figures, 1000 * np.diff(times).max()


def main():
    app = QApplication([])
    print("| Tracker | Tracked, frames/s | Painted, frames/s | Longest wait, ms |")
    for tracker in (NANO, "csrt"):
        with tempfile.TemporaryDirectory() as scratch:
            figures = watch(app, Path(sys.argv[1]), Path(scratch), tracker)
        print(f"| {tracker} |", " | ".join(f"{figure:.0f}" for figure in figures), "|")


if __name__ == "__main__":
    main()
