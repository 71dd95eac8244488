"""Takes the manual's pictures in the real window.

    python -m docs.take_screenshots
    SKYLOUPE_LANGUAGE=zh_CN python -m docs.take_screenshots

Needs Linux, a display of at least 1366 × 768 (Xvfb will do) and the `dev` extra. It works on a
new demo in a temporary folder, as the annotator "kim".
"""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageQt
from PySide6.QtCore import QEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import skyloupe
from benchmarks.generated_flights import VIEW, Person, fly
from benchmarks.planted_mistakes import MISTAKES, spoil
from skyloupe import Box, Mask
from skyloupe.core.track import Track
from skyloupe.core.translation import ENGLISH, language
from skyloupe.features.demo.project import create_demo, demo_folder
from skyloupe.features.demo.scenes import generate_scene
from skyloupe.formats import track_files
from skyloupe.gui.window.main_window import MainWindow
from skyloupe.project.store import Store
from tests import support
from tests.gui.user import LEFT, User, Waiter, open_versus_page, pause
from tests.teams import assignees, write_flights

IMAGES = Path(__file__).parent / "images"
TRANSLATED = "annotate", "proposal", "masks", "tracks"  # those of the README and the tutorial
# The people in the demo's first image, as the corners of a box.
PEOPLE = ((80, 212), (148, 272)), ((826, 230), (876, 288)), ((1632, 958), (1688, 1016))


def save(user: User, name: str) -> None:
    if language() != ENGLISH:
        if name not in TRANSLATED:
            return
        name += "." + language().replace("_", "-")
    for topic in list(user.window.notices.texts):  # they may name the temporary folder
        user.window.notices.withdraw(topic)
    QApplication.sendEvent(user.canvas, QEvent(QEvent.Type.Leave))  # to magnify the target
    pause(user, 4)  # for thumbnails, plots and passing messages
    picture = ImageQt.fromqpixmap(user.window.grab()).convert("RGB")
    picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=200)
    picture.save(IMAGES / f"{name}.png", optimize=True)


def annotate(user: User) -> None:
    first, second, _ = PEOPLE
    user.drag(*first)
    user.wait_for_sam()
    user.keys("E")
    user.drag(*second)
    user.wait_for_sam()
    user.wheel(850, 260, 8)
    save(user, "annotate")
    user.keys("D")
    user.wait_for_image("Imgs/02_scrub.jpg")
    user.keys("A")
    user.wait_for_image("Imgs/01_meadow.jpg")
    user.keys("F")
    user.wheel(100, 100, 3)
    save(user, "proposal")
    user.keys("E", "Esc")


def search(user: User) -> None:
    review = user.panels.detection_review
    user.keys("Shift+P", "Ctrl+F")
    user.qtbot.waitUntil(
        lambda: review.listed and not (review.search.is_running or review.candidates.is_ranking),
        timeout=900_000,  # the detector takes minutes for all the demo's images
    )
    user.keys("Tab")
    user.wait(lambda: review.in_hand and user.panels.overlay.prediction is not None)
    save(user, "model")
    user.keys("Shift+P", "Esc")
    user.panels.lists.setCurrentIndex(0)


def compare(user: User) -> None:
    user.keys("Ctrl+2")
    user.wait_for_comparison()
    user.keys("Tab")
    save(user, "agreement")
    user.keys("Ctrl+3")
    user.wait_for_comparison()
    user.keys("Y")
    save(user, "masks")
    page = open_versus_page(user)
    user.wait(lambda: page.gains.drawn or page.losses.drawn)
    user.tab.open_image(page.items.rows[0]["image"])
    user.wait_for_comparison()
    save(user, "a-against-b")
    user.tab.results.setCurrentIndex(0)
    user.keys("Ctrl+1")
    user.editor.go_to("Imgs/01_meadow.jpg")
    user.wait_for_image("Imgs/01_meadow.jpg")
    user.keys("F", "Ctrl+I")
    user.wait(lambda: user.window.tabs.statistics.result)
    save(user, "statistics")
    user.keys("Ctrl+I")


def go_to(user: User, frame: int) -> None:
    user.editor.player.seek(frame)
    user.wait(lambda: user.editor.document and user.editor.document.frame == frame)


def review_trackers(user: User) -> None:
    user.keys("Ctrl+4")
    tab = user.tab
    user.canvas, user.editor = tab.video_view.canvas, tab.video_view.editor
    user.sam_controller, failures = tab.video_view.sam_controller, tab.lists.failures
    user.wait(lambda: user.editor.document and failures.table and failures.model().rowCount())
    pause(user, 3)
    first_row = failures.visualRect(failures.model().index(0, 1))
    QTest.mouseClick(failures.viewport(), LEFT, pos=first_row.center())
    save(user, "tracks")
    with user.answering(lambda dialog: dialog.accept()):
        user.keys("Esc", "Ctrl+R")
    user.wait(lambda: tab.live.finished and not tab.live.experiment)
    user.editor.player.pause()
    go_to(user, 200)
    save(user, "live")


def repair_label(user: User, folder: Path) -> None:
    """On a copy of a demo video whose label is frozen for a while."""
    state, lists = user.tab.state, user.tab.lists
    truth, result = (each.track for each in state.tracks[:2])
    boxes = truth.boxes.copy()
    boxes[190:210] = boxes[189]
    track_files.write_labels(folder / "clouds/IR_label.json", Track(boxes, truth.present), {})
    track_files.write_result(folder / "skyloupe/runs/Simulated global/clouds.txt", result)
    shutil.copy(demo_folder() / "thermal/clouds/IR.mp4", folder / "clouds")
    user.window.projects.open(folder)
    user.wait(lambda: state.project.path == folder and user.editor.document)
    lists.setCurrentWidget(lists.suspects)
    user.keys("N")
    user.wait(lambda: len(user.tab.suspect.crops.drawn) == 3)
    go_to(user, 209)
    save(user, "suspects")


def label_video(user: User, folder: Path) -> None:
    """On a copy of a demo video that has no labels."""
    truth = user.tab.state.tracks[0].track
    folder.mkdir()
    shutil.copy(demo_folder() / "thermal/clouds/IR.mp4", folder / "clouds.mp4")
    user.window.projects.open(folder)
    user.wait(lambda: user.editor.document and not user.editor.video.tracks)
    user.keys("Shift+W")
    with user.answering(lambda dialog: (dialog.setTextValue("drone"), dialog.accept())):
        user.window.commands["add_class"].trigger()
    for frame in (0, 30, 80, 120, 170):
        go_to(user, frame)
        x, y, width, height = truth.at(frame)
        user.drag((x, y), (x + width, y + height))
        user.keys(*["U"] * bool(frame))
    user.keys("Shift+E")
    user.wait(lambda: not user.window.tabs.carrying.busy)
    go_to(user, 185)
    user.keys("E")
    go_to(user, 200)
    save(user, "video")


def write_flight(folder: Path, length: int) -> dict[str, list[Mask]]:
    """Returns the people of each frame."""
    scene = generate_scene(3, "meadow")
    people = [Person.cut_out(scene.rgb, mask) for mask in scene.people]
    ground = generate_scene(3, "meadow", people=0).rgb
    frames = list(fly(ground, people, length, np.random.default_rng(0)))
    folder.mkdir()
    masks = {}
    for number, (rgb, found) in enumerate(frames):
        masks[name := f"meadow_{10 * number:06d}.jpg"] = [mask for mask in found if mask]
        Image.fromarray(rgb).save(folder / name, quality=92)
    return masks


def verify_flight(user: User, folder: Path) -> None:
    """Lee has annotated it, and made a mistake on every other frame."""
    masks, random = write_flight(folder, 16), np.random.default_rng(0)
    for people, kind in zip([x for x in masks.values() if x][::2], MISTAKES, strict=False):
        people[0] = spoil(people[0], Box.of_size(*VIEW), kind, random) or people[0]
    support.annotate(folder, "lee", masks)
    user.window.projects.open(folder)
    user.wait(lambda: user.window.editor.project.store.media == folder.resolve())
    user.window.commands["verify_tab"].trigger()
    loader = user.window.tabs.verifying.loader
    user.wait(lambda: loader.is_loaded and not loader.review.unchecked)
    user.keys("F5")
    save(user, "verify")


def carry_through_flight(user: User, folder: Path) -> None:
    first, *_ = write_flight(folder, 13).values()
    user = User(user.qtbot, user.window)
    user.window.projects.open(folder)
    user.wait_for_image("meadow_000000.jpg")
    user.keys("Ctrl+1", "Q")
    for box in (mask.box for mask in first):
        user.drag((box.left, box.top), (box.right, box.bottom))
        user.wait_for_sam()
    user.keys("Shift+E", "Shift+G")
    user.wait(lambda: not user.window.tabs.carrying.busy)
    save(user, "review")


def share_out(user: User, folder: Path) -> None:
    """On a new project of four short flights, which three people have partly annotated."""
    write_flights(folder, ridge=24, valley=18, forest=30, shore=12)
    skyloupe.assign(folder, ["kim", "lee", "max"], overlap=0.1, lead="pat")
    for name, count, verified in (("kim", 25, 18), ("lee", 16, 6), ("max", 9, 0)):
        items = [item for item, names in assignees(folder).items() if names == name][:count]
        support.annotate(folder, name, dict.fromkeys(items, (support.LEFT_PERSON,)))
        verifier = skyloupe.Verifier(folder, "pat")
        for item in items[:verified]:
            verifier.approve(item)
        verifier.send_back(items[-1], "The mask takes in the shadow.")
    user.window.projects.open(folder)
    user.wait(lambda: user.panels.items.model.is_queue)
    user.keys("Ctrl+7")
    user.wait(lambda: user.tab.reader.overview and user.tab.reader.overview.is_complete)
    save(user, "team")


def export_figures(folder: Path) -> None:
    """The demo's plots side by side, and its qualitative figures one above the other."""
    demo = demo_folder()
    store = Store.open(demo, demo)
    models, trackers = sorted(store.predictions.iterdir()), sorted(store.runs.iterdir())
    skyloupe.score_masks(models, demo / "GT", plots=folder / "masks.png")
    skyloupe.score_tracks(trackers, demo / "thermal", plots=folder / "tracks.png")
    skyloupe.figure_masks(models, demo / "GT", folder / "maps.png", ["01_meadow", "03_karst"])
    skyloupe.figure_tracks(trackers, demo / "thermal", folder / "frames.png", {"clouds": []})
    sheets = {"plots": ("masks-pr", "masks-size-iou", "tracks"), "figure": ("maps", "frames")}
    for name, stems in sheets.items():
        parts = [Image.open(folder / f"{stem}.png").convert("RGB") for stem in stems]
        widths, heights = zip(*(part.size for part in parts), strict=True)
        is_wide = name == "plots"
        size = (sum(widths), max(heights)) if is_wide else (max(widths), sum(heights))
        sheet = Image.new("RGB", size, "white")
        for number, part in enumerate(parts):
            sheet.paste(part, (sum(widths[:number]), 0) if is_wide else (0, sum(heights[:number])))
        sheet.thumbnail((1100, 1100), Image.Resampling.LANCZOS)
        sheet = sheet.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=200)
        sheet.save(IMAGES / f"{name}.png", optimize=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("CONFIG", "DATA", "STATE"):
            os.environ[f"XDG_{kind}_HOME"] = f"{folder}/{kind.lower()}"
        create_demo(demo_folder())
        export_figures(Path(folder, "figures"))
        app = QApplication([])
        window = MainWindow(Path(folder, "preferences.json"))
        window.projects.annotator = window.tabs.tracks.annotator = "kim"
        window.commands["search_missed"].setChecked(False)
        window.showNormal()
        window.setGeometry(0, 0, 1366, 768)
        user = User(Waiter(), window)
        try:
            user.activate()
            window.projects.open(demo_folder())
            user.wait_for_image()
            for step in (annotate, search, compare, review_trackers):
                step(user)
            repair_label(user, Path(folder, "slip"))
            label_video(user, Path(folder, "flight"))
            carry_through_flight(user, Path(folder, "meadow"))
            verify_flight(user, Path(folder, "annotated"))
            share_out(user, Path(folder, "survey"))
        finally:
            window.shut_down()
            app.quit()


if __name__ == "__main__":
    main()
