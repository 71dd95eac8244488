"""The Verify tab in the real window: the actions for 1,000 masks, and the stalls at 10,000 images.

    python -m benchmarks.verifying actions STILLS [--masks 1000] [--wrong 0.02]
    python -m benchmarks.verifying stalls [--images 10000]

Needs Linux, a display of at least 1366 × 768 (Xvfb will do) and the `dev` extra. STILLS holds
Imgs/ and GT/ with one person in each image, and flights are generated from them.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean

import cv2
import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

import skyloupe
from benchmarks.generated_flights import VIEW, write_flights
from benchmarks.planted_mistakes import MISTAKES, spoil
from skyloupe import Box, Mask, iou
from skyloupe.features.check.review_list import Row
from skyloupe.gui.commands.keymap import KEYMAP
from skyloupe.gui.window.main_window import MainWindow
from tests.gui.user import User, Waiter
from tests.gui.verifying.verifier import VerifyingUser
from tests.support import annotate, block, noise_image

FRAMES, PEOPLE, EMPTY_SHARE = 50, 4, 0.1
Truths = dict[str, dict[Mask, Mask]]  # for each image, the right mask by the one that was drawn


@contextmanager
def window_for_pat(folder: Path, model: str) -> Iterator[User]:
    window = MainWindow(folder / "preferences.json", model)
    window.projects.annotator = "pat"
    window.commands["search_missed"].setChecked(False)  # only the check of the masks is timed
    window.showNormal()
    window.setGeometry(0, 0, 1366, 740)
    user = User(Waiter(), window)
    try:
        user.activate()
        yield user
    finally:
        window.shut_down()


def run_until(condition: Callable[[], object]) -> float:
    """Returns the longest stall in CPU ms of the window's thread, which other load leaves alone."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=2), [time.thread_time()]
    timer.timeout.connect(lambda: (ticks.append(time.thread_time()), condition() and loop.quit()))
    timer.start()
    loop.exec()
    return 1000 * max(np.diff(ticks))


def write_first_pass(stills: Path, folder: Path, masks: int, wrong: float) -> Truths:
    """Flights that kim has annotated, with some wrong masks and some empty images."""
    random, frame, truths = np.random.default_rng(0), Box.of_size(*VIEW), Truths()
    write_flights(stills, folder, masks // (FRAMES * PEOPLE) + 2, FRAMES, PEOPLE, side=60)
    spoiled, count = set(random.choice(masks, round(wrong * masks), replace=False).tolist()), 0
    (images := folder / "images").mkdir()
    for path in sorted((folder / "people").iterdir()):
        labels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        people = [mask for n in range(1, PEOPLE + 1) if (mask := Mask(labels == n))]
        if count + len(people) > masks:
            continue
        own = truths[Path(shutil.copy(folder / f"Imgs/{path.stem}.jpg", images)).name] = {}
        for right in people:
            kind = list(MISTAKES)[random.integers(len(MISTAKES))]
            own[(count in spoiled and spoil(right, frame, kind, random)) or right] = right
            count += 1
    for number in range(round(EMPTY_SHARE * len(truths))):
        noise_image(images / f"empty_{number}.jpg", VIEW, seed=number)
        truths[f"empty_{number}.jpg"] = {}
    annotate(images, "kim", {item: list(own) for item, own in truths.items()})
    return truths


class ScriptedVerifier:
    """Sees every wrong mask on a page, and redraws it with a box that is up to 2 px too large.

    It does not wait for the check, which runs meanwhile.
    """

    def __init__(self, user: User, truths: Truths) -> None:
        self.actions = Counter[str]()
        self._user, self._truths, self._random = user, truths, np.random.default_rng(0)
        self._keys("opening the tab", KEYMAP.first("verify_tab"))
        self.hands = VerifyingUser(user)
        self._review = self.hands.tab.loader.review

    def verify(self) -> None:
        hands, review = self.hands, self._review
        hands.wait()
        while review.tally.open:
            page = {cell.key for cell in hands.grid.page}
            rows = [(n, x) for n, x in enumerate(review.rows) if x.key in page and x.is_open]
            for number, row in rows:
                if right := self._truth_if_wrong(row):
                    self._fix(number, row.entry.original.mask, right)
            self._keys("pages of masks" if rows[0][1].entry.place else "pages of empty images", "E")
            hands.wait()

    def _truth_if_wrong(self, row: Row) -> Mask | None:
        drawn = row.entry.original and row.entry.original.mask
        right = drawn and self._truths[row.image.item][drawn]
        return right if right != drawn else None

    def _fix(self, number: int, drawn: Mask, right: Mask) -> None:
        user = self._user
        self.hands.open(number)
        self.actions["fixing"] += 1
        if not user.canvas.view.screen_box(right.box):
            self._keys("fixing", "F")
        box, (left, top, more_x, more_y) = right.box, self._random.integers(0, 3, 4)
        if (iou(drawn, right) or 0) < 0.3:  # too far off for the new mask to replace it
            self._keys("fixing", "Del")
        user.drag((box.left - left, box.top - top), (box.right + more_x, box.bottom + more_y))
        self.actions["fixing"] += 1
        user.wait_for_sam()
        self._keys("fixing", "Shift+D")
        self.hands.wait()

    def _keys(self, purpose: str, key: str) -> None:
        self.actions[purpose] += 1
        self._user.keys(key)


def count_actions(folder: Path, stills: Path, masks: int, wrong: float) -> None:
    truths = write_first_pass(stills, folder, masks, wrong)
    with window_for_pat(folder, "tiny") as user:
        user.window.projects.open(folder / "images")
        user.wait_for_image()
        (pat := ScriptedVerifier(user, truths)).verify()
    verified = skyloupe.read_annotations(folder / "images", annotator="verified")
    stages = Counter(each["stage"] for each in skyloupe.Verifier(folder / "images", "pat").images())
    pairs = [(item, *pair) for item, own in truths.items() for pair in own.items()]
    bad = [(item, drawn, right) for item, drawn, right in pairs if drawn != right]
    before = mean(iou(drawn, right) for _, drawn, right in bad)
    after = mean(max(iou(x.mask, right) for x in verified[i].instances) for i, _, right in bad)
    kept = sum(len(each.instances) for each in verified.values())
    print(f"{len(pairs)} masks on {len(truths)} images, of which {len(bad)} masks are wrong")
    print(f"Stages at the end: {dict(stages)}, with {kept} masks")
    print(f"IoU of the wrong masks: {before:.2f} before, and {after:.2f} after")
    print(f"Actions: {pat.actions.total()} {dict(pat.actions)}")
    print(f"With one key for each image, and the same fixes: {len(truths) + pat.actions['fixing']}")


def measure_stalls(folder: Path, images: int) -> None:
    """Five annotators have two masks on each image. SAM is not loaded, so no check runs."""
    noise_image(first := folder / "first.jpg", (1920, 1080))
    (media := folder / "images").mkdir()
    items = [f"flight{n // 500:02d}_{n % 500:04d}.jpg" for n in range(images)]
    for item in items:
        (media / item).hardlink_to(first)
    people = [block(100, 100, 12, 24), block(900, 500, 24, 12)]
    annotate(media, "ann0", {items[0]: people})
    record = (media / f"skyloupe/annotations/ann0/{items[0]}.json").read_text()
    for number, item in enumerate(items):  # copied, since saving would decode every picture
        path = media / f"skyloupe/annotations/ann{number % 5}/{item}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(record.replace("ann0", f"ann{number % 5}").replace(items[0], item))
    with window_for_pat(folder, "no model") as user:
        tab, window = user.window.tabs.verifying, user.window
        loader, grid = tab.loader, tab.crops.grid

        def is_still() -> bool:
            is_busy = loader.is_reading or window.editor.changes.busy or not tab.crops.is_settled
            return not is_busy and bool(grid.page) and grid.drawn == grid.page

        def step(name: str, act: Callable[[], object], done: Callable[[], object]) -> None:
            acted, start = [], time.process_time()
            QTimer.singleShot(0, lambda: acted.append(act()))
            stall = run_until(lambda: acted and done())
            print(f"{name:<28}{time.process_time() - start:8.1f}{stall:20.0f}")

        print(f"{'':<28}{'CPU s':>8}{'longest stall, ms':>20}")
        listed = window.annotate.items.model
        step("Opening the project", lambda: window.projects.open(media), lambda: listed.surveyed)
        step("The first page", window.commands["verify_tab"].trigger, lambda: tab.crops.to_approve)
        step("Reading the other images", lambda: None, is_still)
        step("Approving a page", lambda: user.keys("E"), is_still)
        step("Sorting again", lambda: user.keys("F5"), is_still)
        print(tab.crops.summary.text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(required=True)
    actions, stalls = commands.add_parser("actions"), commands.add_parser("stalls")
    actions.add_argument("stills", type=Path)
    actions.add_argument("--masks", type=int, default=1000)
    actions.add_argument("--wrong", type=float, default=0.02, help="the share of the masks")
    actions.set_defaults(run=count_actions)
    stalls.add_argument("--images", type=int, default=10_000)
    stalls.set_defaults(run=measure_stalls)
    options, app = vars(parser.parse_args()), QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        options.pop("run")(Path(folder), **options)
    app.quit()


if __name__ == "__main__":
    main()
