"""The window meets failing disks, other windows, files that move, and killed models."""

import os
import random
import resource
import signal
import subprocess
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

from benchmarks.stress import file_mishaps, harness, material
from benchmarks.stress.desk import Desk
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
    return {path: data for path, data in files_in(root).items() if path.name != ".lock"}


def unwritable(obstacle, root, chance, rounds):
    """Old files must stay whole, the window must say so, and its edits must be saved afterwards."""
    desk = Desk(root.parent).open(root / "images", root / "videos/thermal")
    for _ in range(rounds):
        for tab, editor, edit in (
            (1, desk.editor, edit_image),
            (4, desk.tracks.editor, edit_video),
        ):
            desk.go_to_tab(tab)
            edit(desk, chance)
            before = _contents(root)
            with obstacle(root):
                while not editor.project.unsaved:
                    edit(desk, chance)
                assert "Not saved" in desk.notices, "the window does not say that it cannot save"
            assert _contents(root) == before, "a failed save changed the files"
            desk.press("Try again")
            item, state = state_of(editor.document)
            assert read_states(root)[item] == state, "an edit was not saved once it could be"
            assert "Not saved" not in desk.notices, "the warning stays"
    return desk


def two_windows(root, chance, rounds):
    """Whichever version the user chooses, the other must be kept beside it."""
    desks = [Desk(root.parent).open(root / "images") for _ in range(2)]
    desks[0].errors = desks[1].errors
    for _ in range(rounds):
        first, second = chance.sample(desks, 2)
        for desk in (first, second):  # leaving and coming back reads the file again
            desk.activate()
            desk.keys("Ctrl+3", "Ctrl+1", "Esc", "B")
        for desk in (first, second):
            desk.activate()
            desk.drag(*[(chance.randrange(150), chance.randrange(110)) for _ in range(2)])
        theirs, mine = first.masks, second.masks
        assert first.on_disk().instances == first.editor.annotation.instances, "overwritten unseen"
        second.press(choice := chance.choice(["Keep mine", "Take theirs"]))
        kept = max(root.rglob("*.kept-*"), key=lambda x: int(x.name.rpartition("-")[2]))
        aside = records.decode(kept.read_bytes(), records.AnnotationRecord, kept).to_annotation()
        stored = [[x.mask for x in each.instances] for each in (second.on_disk(), aside)]
        assert stored == ([mine, theirs] if choice == "Keep mine" else [theirs, mine]), choice
    return desks[0]


def killed_sam(root, chance, rounds):
    """At rest, or while a box that the user has accepted waits for its mask."""
    desk = Desk(root.parent, sam=True).open(root / "images", root / "videos/thermal")
    service, on_video = desk.window.service, desk.tracks.stage.sam
    for number in range(rounds):
        desk.go_to_tab(4 if (video := number % 4 in (1, 2)) else 1)
        before = read_states(root)
        desk.wait(lambda: service.sam or service.problem)
        assert not service.problem, service.problem
        os.kill(service.sam.process.pid, signal.SIGSTOP if number % 2 else signal.SIGKILL)
        desk.keys("D", "W")
        desk.wait_for_frame() if video else desk.wait_for_image()
        desk.drag((15, 5), (40, chance.randrange(90, 115)))
        desk.keys("Return")
        if number % 2:
            service.sam.process.kill()
        desk.wait(lambda: service.problem or not (desk.sam_controller.backlog or on_video.waiting))
        assert read_states(root) != before, f"no mask came. {desk.notices}"
    return desk


def killed_segmenter(root, chance, rounds):
    desk = Desk(root.parent).open(root / "images")
    service, overlay = desk.window.predictors, desk.panels.overlay
    desk.keys("Shift+P")
    for number in range(rounds + 1):
        desk.wait(
            lambda: service.problem or (overlay.done and overlay.display is desk.editor.display)
        )
        assert not service.problem, service.problem
        if number < rounds:
            service.predictor.process.kill()
            desk.keys("D")
            desk.wait_for_image()
    return desk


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
    desk = mishap(root, random.Random(seed), rounds)
    desk.window.shut_down()
    assert not desk.errors, desk.errors[0]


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
