"""The actions that a flight costs in the real window, and the IoU of what is accepted.

    python -m benchmarks.flight_job STILLS [--runs carry hand video clicks] [--frames 60]

STILLS is as for `generated_flights`. Needs a display (Xvfb will do) and the `dev` extra.
A simulated user, who knows the true masks, finishes a generated flight with real key and mouse
events. Each key, click and drag is one action. The baseline, `hand`, marks every frame anew.
`clicks` times SAM's answer to a click, with and without carrying in the background.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median, quantiles

import cv2
import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks.generated_flights import VIEW, write_flights
from skyloupe import Mask
from skyloupe.features.propagation.review import State, TrackCell
from skyloupe.gui.window.main_window import MainWindow
from skyloupe.metrics.masks import iou
from tests.gui.user import LEFT, User, Waiter, pause
from tests.landscapes import write_frames

GOOD_IOU = 0.7  # the user fixes a proposal that is worse
LOOSE = 0.1  # each edge of the user's box is up to this much of its size too far out
CLICK_ROUNDS, CLICKS = 6, 5

Truth = Sequence[Sequence[Mask]]  # for each frame, the mask of each person


class Annotator(User):
    """Counts their own actions."""

    def __init__(self, window: MainWindow, truth: Truth, seed: int) -> None:
        super().__init__(Waiter(), window)
        self.truth, self.random = truth, np.random.default_rng(seed)
        self.carrying, self.review = window.tabs.carrying, window.tabs.review
        self.source = self.carrying.sources[0]
        self.actions = self.fixes = 0

    def open(self, path: Path) -> None:
        self.activate()
        self.window.projects.open(path)
        self.source = self.carrying.sources[path.is_file()]
        view, service = self.source.view, self.window.service
        self.editor, self.canvas = view.editor, view.canvas
        self.sam_controller = view.sam_controller
        service.start()
        self.wait(lambda: service.sam and not service.sam.info.awaits_export)
        self.wait_for_frame(0)
        if view.toolbox.tool is not view.toolbox.points:
            self.keys("Q")

    def keys(self, *sequences: str) -> None:
        self.actions += len(sequences)
        super().keys(*sequences)

    def wait_for_frame(self, frame: int) -> None:
        self.wait(lambda: self.source.here and self.source.here[1] == frame and self.editor.display)
        pause(self, 0.1)  # for the view to be placed

    def wait_for_carrying(self) -> None:
        queue = self.carrying.queue
        while self.carrying.busy:
            self.wait(lambda last=queue.current: queue.current != last or not self.carrying.busy)

    def drag_round(self, mask: Mask) -> None:
        box = mask.box
        outwards = np.array([[-box.width, -box.height], [box.width, box.height]])
        corners = np.array([[box.left, box.top], [box.right, box.bottom]]) - 0.5
        self.actions += 1
        self.drag(*corners + outwards * self.random.uniform(0, LOOSE, (2, 2)))
        self.wait_for_sam()

    def mark_everybody(self, frame: int) -> None:
        """The last mask is left open, since the next command accepts it."""
        for number, mask in enumerate(filter(None, self.truth[frame])):
            if number:
                self.keys("E")
            self.drag_round(mask)

    def click_crop(
        self, cell: TrackCell, modifier: Qt.KeyboardModifier = Qt.KeyboardModifier.NoModifier
    ) -> None:
        grid = self.review.grid
        self.actions += 1
        centre = grid.visualRect(grid.model().index_of(cell.key)).center()
        QTest.mouseClick(grid.viewport(), LEFT, modifier, centre)

    def look_at_page(self) -> list[TrackCell]:
        grid = self.review.grid
        self.wait(self.review.isVisible)
        self.wait_for_carrying()
        self.wait(lambda: self.review.is_current and grid.page and grid.drawn == grid.page)
        self.wait(lambda: all(map(grid.was_seen, grid.track_cells(grid.page))))
        return grid.track_cells(grid.page)


def finish_by_hand(user: Annotator) -> None:
    for frame in range(len(user.truth)):
        user.wait_for_frame(frame)
        user.mark_everybody(frame)
        user.keys("Shift+D")


def finish_by_carrying(user: Annotator) -> None:
    user.mark_everybody(0)
    user.keys("Shift+E", "Shift+G")
    user.look_at_page()
    grid, fixed = user.review.grid, set()
    firsts = {track: row[0].instance().mask for track, row in grid.rows.items()}
    people = {x: np.argmax([iou(y, z) or 0 for z in user.truth[0]]) for x, y in firsts.items()}

    def truth_of(cell: TrackCell) -> Mask:
        """SAM may find nothing in a sliver of a person, and the user then gives up."""
        return Mask() if cell.key in fixed else user.truth[cell.frame][people[cell.track]]

    def is_wrong(cell: TrackCell) -> bool:
        """The user believes "gone", since its crop shows only the whole frame."""
        if cell.state.is_proposal:
            return iou(cell.instance().mask, truth_of(cell)) < GOOD_IOU
        return cell.state.is_missing

    def is_due(cell: TrackCell) -> bool:
        is_settled = cell.state in (State.ACCEPTED, State.ABSENT)
        return is_wrong(cell) or cell.state is State.CARRIED or not (is_settled or seen(cell))

    seen = grid.was_seen
    while (page := user.look_at_page()) and any(map(is_due, grid.all_cells)):
        wrong = list(filter(is_wrong, page))
        if cell := next(filter(truth_of, wrong), None):
            fix(user, cell, truth_of(cell))
            fixed.add(cell.key)
        elif wrong:
            for cell in wrong:
                user.click_crop(cell, Qt.KeyboardModifier.ControlModifier)
            user.keys("Shift+A")
        elif any(x.state is State.CARRIED for x in page) or not any(map(is_wrong, grid.all_cells)):
            user.keys("E")
        else:  # a fix has changed a crop on another page
            user.keys("N", "Esc")
    if any(cell.state is State.DOUBTFUL for cell in grid.all_cells):  # all were seen to be good
        user.keys("Ctrl+A", "E")
    user.keys("Shift+D")
    user.wait(user.review.outcome.isVisible)
    user.look_at_page()


def fix(user: Annotator, cell: TrackCell, truth: Mask) -> None:
    user.fixes += 1
    user.click_crop(cell)
    user.wait_for_frame(cell.frame)
    if user.canvas.view.screen_box(truth.box) is None:
        user.keys("F")
    user.drag_round(truth)
    user.keys("Shift+G")


def describe_result(user: Annotator) -> str:
    """A mask on bare ground has an IoU of 0. A person without a mask is missed."""
    flight, scores, missed, finished = user.source.here[0], [], 0, 0
    for frame, people in enumerate(user.truth):
        annotation = flight.annotation(frame)
        masks = [each.mask for each in annotation.instances]
        scores += [max(iou(mask, person) for person in people) for mask in masks]
        missed += sum(not any(iou(mask, x) for mask in masks) for x in people if x)
        finished += annotation.status.finished
    return (
        f"{user.actions} actions, {user.actions / len(flight):.2f} a frame, {user.fixes} fixes; "
        f"{finished} of {len(flight)} frames finished; {len(scores)} masks, "
        f"mean IoU {mean(scores):.3f}, lowest {min(scores):.3f}; {missed} people missed"
    )


def time_clicks(user: Annotator) -> str:
    """Idle and busy rounds alternate, so that both meet the same load on the machine."""
    idle, busy = [], []
    for number in range(CLICK_ROUNDS):
        frame = number * len(user.truth) // (3 * CLICK_ROUNDS)
        user.source.go_to(user.source.here[0], frame)
        user.wait_for_frame(frame)
        user.mark_everybody(frame)
        user.keys("E", "Shift+Esc")
        pause(user, 2)
        idle += [time_click(user) for _ in range(CLICKS)]
        user.keys("Shift+E")
        user.wait(lambda: user.carrying.queue.current)
        busy += [time_click(user) for _ in range(CLICKS)]
        assert user.carrying.busy, "The flight is too short."
        user.keys("Shift+Esc")
    figures = [(median(x), quantiles(x, n=10)[-1]) for x in (idle, busy)]
    return "; ".join(
        f"{name} {alone:.2f} s idle, {beside:.2f} s while carrying, ratio {beside / alone:.2f}"
        for name, alone, beside in zip(("median", "90th percentile"), *figures, strict=True)
    )


def time_click(user: Annotator) -> float:
    """Each click is at a new place, so that SAM has nothing cached."""
    pause(user, user.random.uniform(0.3, 1))
    start = time.perf_counter()
    user.click(*user.random.uniform(0.1, 0.9, 2) * VIEW)
    user.wait_for_sam()
    seconds = time.perf_counter() - start
    user.keys("Esc")
    return seconds


@contextmanager
def annotating(flight: Path, *, as_video: bool, seed: int) -> Iterator[Annotator]:
    """A new window on a copy of the flight."""
    labels = [cv2.imread(str(x), cv2.IMREAD_GRAYSCALE) for x in sorted(flight.glob("people/*"))]
    truth = [[Mask(x == y + 1) for y in range(labels[0].max())] for x in labels]
    stills = sorted(flight.glob("Imgs/*"))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "flight")).mkdir()
        if as_video:
            frames = [cv2.imread(str(x), cv2.IMREAD_COLOR_RGB) for x in stills]
            write_frames(path := path / "flight.mp4", frames)
        else:
            for still in stills:
                (path / still.name).write_bytes(still.read_bytes())
        window = MainWindow(Path(folder, "preferences.json"))
        try:
            window.showNormal()
            window.resize(1366, 740)
            user = Annotator(window, truth, seed)
            user.open(path)
            yield user
        finally:
            window.shut_down()
            window.hide()


JOBS = {"carry": finish_by_carrying, "hand": finish_by_hand, "video": finish_by_carrying}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stills", type=Path)
    parser.add_argument("--runs", nargs="+", choices=[*JOBS, "clicks"], default=[*JOBS, "clicks"])
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options, _app = parser.parse_args(), QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        flight = Path(folder)
        write_flights(options.stills, flight, 1, options.frames, 2, 60, options.seed)
        for run in options.runs:
            with annotating(flight, as_video=run == "video", seed=options.seed) as user:
                if run in JOBS:
                    JOBS[run](user)
                print(f"{run}: {describe_result(user) if run in JOBS else time_clicks(user)}")


if __name__ == "__main__":
    main()
