"""Start-up, frame times and memory of the real window, each beside plain Qt doing the same.

    python benchmarks/window.py

Needs a display (Xvfb will do), on Linux. Every measurement runs in a process of its own.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

SIZE = 1366, 740
STEPS = 120


def first_paint(*, ours: bool, folder: Path) -> dict[str, float]:
    """Goes through the `skyloupe` command, and ends the process when the window is painted."""
    if ours:
        from skyloupe.cli.main import main as command
    from PySide6.QtWidgets import QApplication, QMainWindow

    def report(*_: object) -> None:
        assert "torch" not in sys.modules
        print(
            json.dumps({"window appears, s": time.time() - float(os.environ["STARTED"])}),
            flush=True,
        )
        os._exit(0)

    if ours:
        from skyloupe.gui.window.main_window import MainWindow

        MainWindow.paintEvent = report
        command([str(folder / "large")])
    app, window = QApplication([]), type("Window", (QMainWindow,), {"paintEvent": report})()
    window.show()
    app.exec()
    raise AssertionError("the window was never painted")


def large_image(*, ours: bool, folder: Path) -> dict[str, float]:
    import math

    from PySide6.QtCore import QPoint, Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    app = QApplication([])
    surface, zoom = (our_canvas if ours else plain_canvas)(folder)

    def frame_times(step) -> list[float]:
        times = []
        for index in range(STEPS):
            start = time.perf_counter()
            step(index)
            app.processEvents()
            times.append(1000 * (time.perf_counter() - start))
        return sorted(times)

    def spiral(index: int) -> QPoint:
        angle, radius = index / 6, 2.2 * index
        return surface.rect().center() + QPoint(
            int(radius * math.cos(angle)), int(radius * math.sin(angle))
        )

    QTest.mousePress(surface, Qt.LeftButton, pos=spiral(0))  # zoomed out: the stroke spans 20 MP
    brushing = frame_times(lambda index: QTest.mouseMove(surface, spiral(index)))
    QTest.mouseRelease(surface, Qt.LeftButton, pos=spiral(STEPS))
    zooming = frame_times(lambda index: zoom(1.25 if index % 40 < 20 else 0.8))
    status = Path("/proc/self/status").read_text()
    return {
        "48 MP zoom step, median ms": median(zooming),
        "48 MP zoom step, 95th percentile ms": zooming[STEPS * 95 // 100],
        "48 MP brush step, median ms": median(brushing),
        "48 MP brush step, 95th percentile ms": brushing[STEPS * 95 // 100],
        "48 MP peak memory, MB": int(status.partition("VmHWM:")[2].split()[0]) / 1000,
    }


def our_window(folder: Path):
    from skyloupe.gui.window.main_window import MainWindow

    window = MainWindow(folder / "preferences.json")
    window.showNormal()
    window.resize(*SIZE)
    return window


def wait_for(condition) -> None:
    from PySide6.QtCore import QEventLoop, QTimer

    loop, timer = QEventLoop(), QTimer(interval=5)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()


def our_canvas(folder: Path):
    window = our_window(folder)
    window.projects.open(folder / "large")
    wait_for(lambda: window.service.sam or window.service.problem)
    for command in ("next_image", "previous_image"):  # memory peaks as one image replaces another
        window.commands[command].trigger()
        wait_for(lambda: window.editor.document)
    window.commands["brush"].trigger()
    window.annotate.brush_size.setValue(9)
    canvas = window.annotate.canvas
    return canvas, lambda factor, _alive=window: canvas.zoom_by(factor)


def plain_canvas(folder: Path):
    """A QGraphicsView of one pixmap, with a second one as the mask: the usual way."""
    from PySide6.QtCore import Qt
    from PySide6.QtGui import QColor, QImageReader, QPainter, QPixmap
    from PySide6.QtWidgets import QGraphicsScene, QGraphicsView

    class View(QGraphicsView):
        def mousePressEvent(self, event):  # noqa: N802
            event.accept()

        mouseReleaseEvent = mousePressEvent  # noqa: N815

        def mouseMoveEvent(self, event):  # noqa: N802
            layer = mask.pixmap()
            mask.setPixmap(QPixmap())  # or painting would copy it
            with QPainter(layer) as painter:
                painter.setBrush(QColor(255, 255, 0, 80))
                painter.drawEllipse(self.mapToScene(event.position().toPoint()), 13, 13)
            mask.setPixmap(layer)

    QImageReader.setAllocationLimit(0)
    view = View()
    view.setScene(QGraphicsScene(view))
    picture = view.scene().addPixmap(QPixmap(folder / "large/0.jpg"))
    picture.setTransformationMode(Qt.SmoothTransformation)
    blank = QPixmap(picture.pixmap().size())
    blank.fill(Qt.transparent)
    mask = view.scene().addPixmap(blank)
    del blank
    view.resize(820, 600)
    view.show()
    view.fitInView(picture, Qt.KeepAspectRatio)
    return view.viewport(), lambda factor: view.scale(factor, factor)


def many_images(*, ours: bool, folder: Path) -> dict[str, float]:
    from PySide6.QtWidgets import QApplication, QListWidget

    app, ticks = QApplication([]), []
    window = our_window(folder) if ours else QListWidget()
    window.show()
    shown = time.perf_counter() + 0.5
    wait_for(lambda: time.perf_counter() > shown)

    def ticking(condition):
        return lambda: ticks.append(time.perf_counter()) or condition()

    ticks.append(start := time.perf_counter())
    if ours:
        window.projects.open(folder / "many")
        wait_for(ticking(lambda: window.editor.document))
    else:
        window.addItems(sorted(str(path) for path in (folder / "many").rglob("*.jpg")))
        app.processEvents()
    usable = time.perf_counter() - start
    wait_for(ticking(lambda: not ours or window.annotate.items.model.surveyed))
    stall = max(ticks[index] - ticks[index - 1] for index in range(1, len(ticks)))
    return {"10,000 images listed, s": usable, "10,000 images, longest stall ms": 1000 * stall}


def make_images(folder: Path) -> None:
    import numpy as np
    from PIL import Image

    from skyloupe.features.demo.scenes import generate_scene

    rgb = generate_scene(0, width=2000, height=1500).rgb
    (folder / "large").mkdir()
    for index in range(2):
        Image.fromarray(np.tile(rgb, (4, 4, 1))).save(folder / f"large/{index}.jpg", quality=90)
    for flight in range(20):
        (subfolder := folder / f"many/flight{flight}").mkdir(parents=True)
        Image.fromarray(rgb[:1080, :1920]).save(subfolder / "0.jpg")
        for index in range(1, 500):
            (subfolder / f"{index}.jpg").hardlink_to(subfolder / "0.jpg")


MEASUREMENTS = {each.__name__: each for each in (first_paint, large_image, many_images)}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        make_images(Path(folder))

        def run(name: str, side: str) -> dict[str, float]:
            env = os.environ | {"STARTED": str(time.time()), "XDG_CONFIG_HOME": folder}
            command = [sys.executable, __file__, name, side, folder]
            return json.loads(subprocess.check_output(command, env=env))

        print(f"{'':<40}{'Skyloupe':>9}{'plain Qt':>9}{'ratio':>7}")
        for name in MEASUREMENTS:
            runs = [(run(name, "ours"), run(name, "peer")) for _ in range(3)]
            for figure in runs[0][0]:
                ours, peer = (median(pair[side][figure] for pair in runs) for side in (0, 1))
                print(f"{figure:<40}{ours:9.2f}{peer:9.2f}{ours / peer:7.2f}")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        measure = MEASUREMENTS[sys.argv[1]]
        print(json.dumps(measure(ours=sys.argv[2] == "ours", folder=Path(sys.argv[3]))), flush=True)
        os._exit(0)
