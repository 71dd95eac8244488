"""The window meets failing disks, other windows, files that move, and killed models."""

import os
import random
import resource
import signal
import subprocess
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

from benchmarks.stress import file_mishaps, harness, material
from benchmarks.stress.driver import WindowDriver
from benchmarks.stress.kills import edit_image, edit_video, read_states, state_of
from skyloupe.project import records
from tests.support import files_in

_NOBODY = 65534


@contextmanager
def small_disk(folder):
    """A tmpfs, if this user may mount one."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", folder]
    mounted = not subprocess.run(mount, capture_output=True, check=False).returncode
    try:
        yield
    finally:
        if mounted:
            subprocess.run(["umount", folder], check=True)


@contextmanager
def no_room(root):
    if root.is_mount():
        with suppress(OSError), (root / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(4096)):
                pass
        yield
        (root / "filler").unlink()
    else:
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
        yield
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def no_permission(root):
    """Root may write anywhere, so for the while it becomes somebody else."""
    user, folders = os.geteuid(), [root.parent, root, *(x for x in root.rglob("*") if x.is_dir())]
    for folder in folders:
        folder.chmod(0o555)
    os.seteuid(user or _NOBODY)
    yield
    os.seteuid(user)
    for folder in folders:
        folder.chmod(0o755)


def _contents(root):
    return {path: data for path, data in files_in(root).items() if not path.name.endswith(".lock")}


def unwritable(obstacle, root, chance, rounds):
    """Old files must stay whole, the window must say so, and its edits must be saved afterwards."""
    driver = WindowDriver(root.parent).open(root / "images", root / "videos/thermal")
    for _ in range(rounds):
        for tab, editor, edit in (
            (1, driver.editor, edit_image),
            (4, driver.video_editor, edit_video),
        ):
            driver.go_to_tab(tab)
            edit(driver, chance)
            before = _contents(root)
            with obstacle(root):
                while not editor.project.unsaved:
                    edit(driver, chance)
                assert "Not saved" in driver.notices, "the window does not say that it cannot save"
            assert _contents(root) == before, "a failed save changed the files"
            driver.press("Try again")
            item, state = state_of(editor.saved_document)
            assert read_states(root)[item] == state, "an edit was not saved once it could be"
            assert "Not saved" not in driver.notices, "the warning stays"
    return driver


def two_windows(root, chance, rounds):
    """Whichever version the user chooses, the other must be kept beside it."""
    drivers = [WindowDriver(root.parent).open(root / "images") for _ in range(2)]
    drivers[0].errors = drivers[1].errors
    for driver in drivers:  # as if each pair of strokes came within the same seconds
        driver.editor.poller.stop()
    for _ in range(rounds):
        first, second = chance.sample(drivers, 2)
        for driver in (first, second):  # leaving and coming back reads the file again
            driver.activate()
            driver.keys("Ctrl+3", "Ctrl+1", "Esc", "B")
        for driver in (first, second):
            driver.activate()
            driver.drag(*[(chance.randrange(150), chance.randrange(110)) for _ in range(2)])
        theirs, mine = first.masks, second.masks
        assert first.on_disk().instances == first.editor.annotation.instances, "overwritten unseen"
        second.press(choice := chance.choice(["Keep mine", "Take theirs"]))
        kept = max(root.rglob("*.kept-*"), key=lambda x: int(x.name.rpartition("-")[2]))
        aside = records.decode(kept.read_bytes(), records.AnnotationRecord, kept).to_annotation()
        stored = [[x.mask for x in each.instances] for each in (second.on_disk(), aside)]
        assert stored == ([mine, theirs] if choice == "Keep mine" else [theirs, mine]), choice
    return drivers[0]


def killed_sam(root, chance, rounds):
    """At rest, or while a box that the user has accepted waits for its mask."""
    driver = WindowDriver(root.parent, sam=True).open(root / "images", root / "videos/thermal")
    service, on_video = driver.window.service, driver.tracks.video_view.sam_controller
    for number in range(rounds):
        driver.go_to_tab(4 if (video := number % 4 in (1, 2)) else 1)
        before = read_states(root)
        driver.wait(lambda: service.sam or service.problem)
        assert not service.problem, service.problem
        os.kill(service.sam.process.pid, signal.SIGSTOP if number % 2 else signal.SIGKILL)
        driver.keys("D", "W")
        driver.wait_for_frame() if video else driver.wait_for_image()
        driver.drag((15, 5), (40, chance.randrange(90, 115)))
        driver.keys("Return")
        if number % 2:
            service.sam.process.kill()
        driver.wait(
            lambda: service.problem or not (driver.sam_controller.backlog or on_video.backlog)
        )
        assert read_states(root) != before, f"no mask came. {driver.notices}"
    return driver


def killed_segmenter(root, chance, rounds):
    driver = WindowDriver(root.parent).open(root / "images")
    service, overlay = driver.window.predictors, driver.panels.overlay
    driver.keys("Shift+P")
    for number in range(rounds + 1):
        driver.wait(
            lambda: service.problem or (overlay.done and overlay.display is driver.editor.display)
        )
        assert not service.problem, service.problem
        if number < rounds:
            service.predictor.process.kill()
            driver.keys("D")
            driver.wait_for_image()
    return driver


MISHAPS = {
    "full disk": partial(unwritable, no_room),
    "read-only folder": partial(unwritable, no_permission),
    "two windows": two_windows,
    **file_mishaps.MISHAPS,
    "killed SAM": killed_sam,
    "killed segmenter": killed_segmenter,
}


def _suffer(mishap, root, seed, rounds):
    material.write_images(root / "images", rounds + 1, seed, annotators=())
    material.write_videos(root / "videos", 1)
    driver = mishap(root, random.Random(seed), rounds)
    driver.window.shut_down()
    assert not driver.errors, driver.errors[0]


def stress(scratch, seed, rounds, models, only):
    for number, (name, mishap) in enumerate(MISHAPS.items()):
        times = models if name.startswith("killed") else rounds
        if not times or only.casefold() not in name.casefold():
            continue
        (root := scratch / f"disk{number}").mkdir()
        try:
            with small_disk(root) if name == "full disk" else nullcontext():
                harness.forked(partial(_suffer, mishap, root, seed, times))
                print(f"{name}: survived {times} times", "on a tmpfs" * root.is_mount())
        except ChildProcessError as error:
            yield f"{name}: {error}"


if __name__ == "__main__":
    harness.run(stress, __doc__, rounds=20, models=4, only="")
