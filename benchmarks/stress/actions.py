"""Random keys and clicks in the real window. Nothing may raise, and undo must lead to the start."""

import json
import random
from collections import deque

from benchmarks.stress import harness, material
from benchmarks.stress.kills import read_videos, state_of
from benchmarks.stress.monkey import Monkey
from skyloupe.project.store import Store

ROUND = 500  # actions before everything is undone
_MOST_UNDOS = 10 * ROUND


def on_disk(store):
    """Less what undo leaves (inspected tiles, hashes, carrying's results), and empty files."""
    files = dict(map(state_of, read_videos(store.parent / "thermal")))
    for folder in ("annotations", "items", "verified"):
        for path in (x for x in (store / folder).rglob("*") if x.is_file()):
            record = json.loads(path.read_bytes())
            for key in ("inspected", "sha256", "carried"):
                record.pop(key, None)
            proposals = [x for x in record.pop("proposals", []) if "track" not in x]
            record |= {"proposals": proposals} if proposals else {}
            for instance in record.get("instances", []):
                instance.pop("track", None)
            said = (x for key, x in record.items() if key not in ("version", "annotator", "image"))
            if any(value and value != "todo" for value in said):
                files[str(path.relative_to(store))] = record
    return files


def undo_everything(monkey):
    """Goes through every image and sequence, and returns what each then shows."""
    shown, window, tracks = {}, monkey.window, monkey.tracks

    def unwind():
        for _ in range(_MOST_UNDOS):
            if not window.commands["undo"].isEnabled():
                return
            monkey.keys("Ctrl+Z")
            monkey.counts["undos"] += 1
            monkey.breathe()
        raise AssertionError("undo never ends")

    monkey.go_to_tab(2)
    monkey.wait(lambda: window.service.problem or not monkey.sam_controller.backlog)
    monkey.wait_for_comparison()
    unwind()
    monkey.go_to_tab(4)
    monkey.keys("S")
    monkey.wait(lambda: window.service.problem or not tracks.video_view.sam_controller.backlog)
    for _ in tracks.state.project.sequences:
        monkey.keys("Esc", "Esc", "PgDown")
        monkey.wait_for_frame()
        unwind()
        truth = monkey.video_editor.video.target()[0]
        shown[tracks.state.sequence.name] = truth.boxes.tolist(), monkey.video_editor.video.notes
    monkey.go_to_tab(1)
    monkey.keys("S")
    for item in monkey.editor.project.items:
        monkey.editor.go_to(item)  # the list may be filtered
        monkey.wait_for_image(item)
        unwind()
        panel = monkey.panels.image
        shown[item] = (
            [(x.mask, x.colour) for x in monkey.canvas.overlays if _is_instance(x)],
            {name: field.currentText().strip() for name, field in panel.attributes.items()},
            panel.note.toPlainText(),
            monkey.panels.items.model.summary(item).status,
        )
    monkey.go_to_tab(2)
    monkey.keys("F5")
    monkey.wait_for_comparison()
    rows = monkey.tab.images.rows
    shown["the verifier's queue"] = {row["image"]: row["verdict"] for row in rows}
    monkey.go_to_tab(1)
    return shown


def _is_instance(overlay):
    return hasattr(overlay, "mask") and not overlay.dashed


def differences(start, now):
    return sorted(key for key in start.keys() | now.keys() if start.get(key) != now.get(key))


def stress(scratch, seed, actions, sam):
    root = material.write_images(scratch / "project", 6, seed, models=("near", "far"))
    Store.open(root).upgrade()
    monkey = Monkey(scratch, random.Random(seed), sam=sam == "yes")
    try:
        monkey.open(root, material.write_videos(root, 2))
        monkey.wait(lambda: monkey.window.service.sam or monkey.window.service.problem)
        if sam == "yes" and (problem := monkey.window.service.problem):
            yield f"SAM did not load: {problem}"
        yield from _play(monkey, root / "skyloupe", actions)
    finally:
        monkey.window.shut_down()
    monkey.counts["masks by SAM"] = len(monkey.sam_masks)
    counts = (f"{n:,} {what}" for what, n in sorted(monkey.counts.items()))
    print(f"{actions:,} actions.", *counts, sep="\n")


def _play(monkey, store, actions):
    screen, disk, recent = undo_everything(monkey), on_disk(store), deque(maxlen=6)
    for number in range(1, actions + 1):
        try:
            recent.append(monkey.act())
        except TimeoutError as error:
            error.add_note(
                f"In tab {monkey.window.tabs.currentIndex() + 1}, after {'; '.join(recent)}"
            )
            raise
        if number % ROUND == 0 or number == actions:
            monkey.counts["changed files restored"] += len(differences(disk, on_disk(store)))
            screen_now, disk_now = undo_everything(monkey), on_disk(store)
            for start, now in ((screen, screen_now), (disk, disk_now)):
                for key in differences(start, now):
                    old, new = start.get(key), now.get(key)
                    if isinstance(old, dict) and isinstance(new, dict):
                        new = {name: new.get(name) for name in differences(old, new)}
                    yield f"action {number}: undo leaves {key} as {str(new)[:500]}"
            screen, disk = screen_now, disk_now
            print(f"Undid everything after action {number:,}")
        while monkey.errors:
            yield f"action {number}, after {'; '.join(recent)}:\n{monkey.errors.pop()}"


if __name__ == "__main__":
    harness.run(stress, __doc__, actions=5000, sam="yes")
