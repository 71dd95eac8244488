"""Kills the window at random moments while it edits, and reads what is left on disk."""

import hashlib
import os
import random
import shutil
import signal
import time
from collections import Counter
from functools import partial

import skyloupe.gui.tracking.lanes  # noqa: F401 (once, and not in every child)
from benchmarks.stress import harness, material
from benchmarks.stress.driver import WindowDriver
from skyloupe.core.errors import SkyloupeError
from skyloupe.media.picture import read_picture
from skyloupe.project.document import Document
from skyloupe.project.project import Project
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.sequences.video_document import VideoDocument

LONGEST_LIFE = 0.8  # seconds of editing
LENGTH_OF_A_SAVE = 0.003  # so short that few kills would fall in one by chance
KILLS_PER_PROJECT = 10  # so that some fall on the first save, which creates the store


def state_of(document):
    """A hash of all that it holds, taken without the code that writes files."""
    if isinstance(document, VideoDocument):
        video = document.video
        held = [
            (frame, x.status, [(y.track, y.bounds, y.linked, y.mask) for y in x.objects])
            for frame, x in sorted(video.records.items())
            if x.objects
        ]
        held += [*sorted((x, y.absent) for x, y in video.tracks.items() if y.absent), video.notes]
    else:
        now = document.annotation
        held = [(x.id, x.mask.box, x.mask.pixels.tobytes()) for x in now.instances]
        held += [now.status, now.note, sorted(now.attributes.items())]
    return document.item, hashlib.sha256(repr(held).encode()).hexdigest()


def edit_until_killed(driver, root, seed, video, send):
    for kind in (Document, VideoDocument):
        kind.save = _announcing(kind.save, send)
    driver.open(root / "images", root / "videos/thermal" if video else None)
    driver.go_to_tab(4 if video else 1)
    editor, chance = driver.video_editor if video else driver.editor, random.Random(seed)
    send(("ready", None, None))
    while not driver.errors:
        before = state_of(editor.saved_document)
        kind = (edit_video if video else edit_image)(driver, chance)
        driver.breathe()
        assert not editor.saved_document.problem, editor.saved_document.problem
        if (after := state_of(editor.saved_document)) != before:
            send((kind, *after))
        if chance.random() < 0.2:
            driver.keys(chance.choice("AD"))
            driver.wait_for_frame() if video else driver.wait_for_image()
    raise AssertionError(driver.errors[0])


def _announcing(save, send):
    """An edit that is under way may or may not be on disk, but nothing else may be."""
    return lambda document: (send(("begun", *state_of(document))), save(document))


def edit_image(driver, chance):
    points = [(chance.randrange(150), chance.randrange(110)) for _ in range(2)]
    if (roll := chance.random()) < 0.3:
        driver.type_into(driver.panels.image.attributes["scene"], chance.choice("abc"))
        driver.canvas.setFocus()
        return "attributes"
    if roll < 0.8:
        driver.keys(chance.choice(["Esc", "B", "X"]), chance.choice("BBX"))
        driver.drag(*points)
    else:
        driver.keys(chance.choice(["Ctrl+Z", "Ctrl+Shift+Z", "Del", "H"]))
    return "masks"


def edit_video(driver, chance):
    driver.keys(*"D" * chance.randrange(3))
    if chance.random() < 0.6:
        driver.keys("Shift+W")
        driver.drag(*[(chance.randrange(300), chance.randrange(240)) for _ in range(2)])
    else:
        driver.keys(chance.choice(["Shift+A", "U", "Del", "Ctrl+Z", "Shift+X", "Ctrl+N"]))
    return "tracks"


def read_videos(folder):
    videos = SequenceSet(folder, annotator="kim")
    return [each for each in map(videos.document, videos.sequences) if each.video]


def read_states(root):
    project = Project(root / "images", annotator="kim")
    documents = read_videos(root / "videos/thermal")
    for item in project.items:
        documents.append(project.document(item, read_picture(project.path_of(item)).fingerprint))
    if problem := next((each.problem for each in documents if each.problem), None):
        raise problem
    return dict(map(state_of, documents))


def _kill_after(seconds, pid):
    time.sleep(seconds)
    os.kill(pid, signal.SIGKILL)


def stress(scratch, seed, kills):
    chance, counts = random.Random(seed), Counter()
    root = scratch / "media"
    material.write_images(root / "images", 3, seed, annotators=())
    material.write_videos(root / "videos", 1)
    driver = WindowDriver(scratch)
    driver.show()  # once, so that each child has its fonts and icons ready
    for number in range(kills):
        if number % KILLS_PER_PROJECT == 0:
            for store in list(root.rglob("skyloupe")):
                shutil.rmtree(store)
        allowed = {item: {state} for item, state in read_states(root).items()}
        video, aims_at_a_save = number % 3 == 2, number % 2
        pid, messages = harness.fork(
            partial(edit_until_killed, driver, root, chance.random(), video)
        )
        for kind, item, state in messages:
            if kind == "ready":
                end = time.monotonic() + (life := chance.uniform(0, LONGEST_LIFE))
                if not aims_at_a_save:
                    _kill_after(life, pid)
            elif kind == "begun":
                allowed[item].add(state)
                if aims_at_a_save and time.monotonic() > end:
                    _kill_after(chance.uniform(0, LENGTH_OF_A_SAVE), pid)
            else:
                allowed[item] = {state}
                counts[f"accepted edits to {kind}"] += 1
        if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) != -signal.SIGKILL:
            yield f"kill {number}: the window had already stopped"
        counts["kills during an edit"] += any(len(each) > 1 for each in allowed.values())
        for leftover in root.rglob(".*.tmp"):
            counts["kills during a write"] += 1
            leftover.unlink()
        try:
            lost = [item for item, x in read_states(root).items() if x not in allowed[item]]
        except SkyloupeError as damage:
            yield f"kill {number}: {damage}"
            return
        yield from (f"kill {number}: an accepted edit to {item} is lost" for item in lost)
    print(f"{kills} kills.", *(f"{n:,} {what}" for what, n in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    harness.run(stress, __doc__, kills=200)
