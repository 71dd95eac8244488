"""Mishaps in which files are renamed, replaced, copied or taken away under the window."""

import os
import shutil

from PIL import Image, ImageOps
from PySide6.QtCore import Qt

import skyloupe
from benchmarks.stress.desk import Desk
from skyloupe.core import edits
from skyloupe.media.picture import sha256_of
from skyloupe.project.project import Project
from tests.gui.user import choose
from tests.support import open_document, rename


def paint(desk, chance):
    desk.keys("Esc", "B")
    desk.drag(*[(chance.randrange(150), chance.randrange(110)) for _ in range(2)])


def go_to_any(desk, chance):
    desk.editor.go_to(item := chance.choice(desk.editor.project.items))
    desk.wait_for_image(item)
    return item


def is_saved(desk):
    return desk.window.status.saved.text() == "Saved"


def stored_masks(path, **options):
    found = skyloupe.read_annotations(path, **options)
    return {item: each.mask for item, each in found.items() if each.instances}


def renamed_folder(root, chance, rounds):
    """Where it lies, or to another folder, where the user must find it."""
    desk, painted = Desk(root.parent).open(folder := root / "images"), {}
    for number in range(rounds):
        item, old, is_far = go_to_any(desk, chance), folder, number % 2
        (parent := root / f"disk {number}" if is_far else old.parent).mkdir(exist_ok=True)
        folder = old.rename(parent / f"images {number}")
        paint(desk, chance)
        if is_far:
            assert not is_saved(desk), "the window says Saved, and the folder is gone"
            with desk.answering(choose(folder)):
                desk.press("Find it…")
        painted[item] = desk.editor.annotation.mask
        assert is_saved(desk), desk.notices
        assert not old.exists(), "the project is in two places"
        assert stored_masks(folder) == painted, "an edit is lost"
    return desk


def renumbered_images(root, chance, rounds):
    """All at once, under the open window. The next stroke still goes to the picture on screen."""
    desk, painted = Desk(root.parent).open(folder := root / "images"), {}
    for number in range(rounds):
        picture = sha256_of(folder / go_to_any(desk, chance))
        old = desk.editor.project.items
        new = [f"{'Imgs' if number % 3 else 'day 2'}/{n}.png" for n in range(len(old))]
        rename(folder, dict(zip(old, chance.sample(new, len(new)), strict=True)))
        paint(desk, chance)
        painted[picture] = desk.editor.annotation.mask
        assert is_saved(desk), desk.notices
        expected = {x: painted[y] for x in new if (y := sha256_of(folder / x)) in painted}
        assert stored_masks(folder) == expected, "a picture has lost its masks"
        desk.app.applicationStateChanged.emit(Qt.ApplicationActive)
        desk.wait(lambda: not desk.editor.project.is_outdated(new[0]))  # noqa: B023
    return desk


def replaced_image(root, chance, rounds):
    """A stroke must not make the old masks pass for those of the flipped picture."""
    desk = Desk(root.parent).open(folder := root / "images")

    def is_exported(item):
        result = skyloupe.export(folder, root / "out", include_unfinished=True, force=True)
        return item in result.exported

    paint(desk, chance)  # so that there is always something to export
    for item in desk.editor.project.items[1:]:
        desk.keys("D")
        desk.wait_for_image(item)
        paint(desk, chance)
        old = desk.masks
        ImageOps.mirror(Image.open(folder / item)).save(folder / item)
        desk.keys("A", "D")
        desk.wait_for_image(item)
        paint(desk, chance)
        both = desk.masks
        assert not is_exported(item), "old masks pass for the new picture"
        desk.press(choice := chance.choice(["The masks fit", "Start again"]))
        expected = both if choice == "The masks fit" else both[len(old) :]
        assert [each.mask for each in desk.on_disk().instances] == expected, choice
        assert is_exported(item), "it is still held back"
    return desk


def sync_copy(root, chance, rounds):
    """It must be offered and not counted, and the version that is not chosen must be kept."""
    desk = Desk(root.parent).open(folder := root / "images")
    images = desk.editor.project.items
    for number in range(rounds):
        item, before = go_to_any(desk, chance), desk.editor.project
        paint(desk, chance)
        own = folder / f"skyloupe/annotations/kim/{item}.json"
        mark = chance.choice([" (conflicted copy 2026-12-28)", f".sync-conflict-{number}", "-PC"])
        theirs = shutil.copy(own, own.with_name(f"{own.stem}{mark}.json")).read_bytes()
        paint(desk, chance)
        mine = own.read_bytes()
        desk.drop(folder / item)
        desk.wait(lambda: desk.editor.project is not before and desk.editor.document)  # noqa: B023
        assert desk.editor.project.items == images, "the copy counts as an image"
        desk.press(choice := chance.choice(["Keep this one", "Use the other"]))
        winner, loser = (mine, theirs) if choice == "Keep this one" else (theirs, mine)
        assert own.read_bytes() == winner, choice
        assert loser in [x.read_bytes() for x in root.rglob("*.kept-*")], "a version is lost"
    return desk


def shared_attributes(root, chance, rounds):
    """Each time, a colleague adds another attribute just before the user types a scene."""
    desk = Desk(root.parent).open(folder := root / "images")
    for number, item in enumerate(desk.editor.project.items[:rounds]):
        desk.editor.go_to(item)
        desk.wait_for_image(item)
        theirs = open_document(project := Project(folder, annotator="lee"), item)
        project.store.declare(attribute=(name := f"attribute {number}"))
        theirs.apply(name, edits.set_attribute(theirs.annotation, name, "theirs"))
        scene = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=6))
        desk.type_into(desk.panels.image.attributes["scene"].lineEdit(), scene[0])
        desk.keys(*scene[1:].upper())
        found = {key: value.lower() for key, value in project.attributes_of(item).items()}
        assert found == {"scene": scene, name: "theirs"}, found
    return desk


def absent_disk(root, chance, rounds):
    """The work is saved to another disk, which is away when the window is next started."""
    folder, disk, painted = root / "images", root / "disk", {}
    desk = Desk(root.parent).open(folder)
    for number in range(rounds):
        if number % 2 == 0:
            (place := disk / str(number)).mkdir(parents=True)
            with desk.answering(choose(place)):
                desk.window.commands["save_elsewhere"].trigger()
        item = go_to_any(desk, chance)
        paint(desk, chance)
        painted[item] = desk.editor.annotation.mask
        assert not desk.errors, desk.errors[0]
        desk.window.close()
        disk.rename(root / "away")
        desk = Desk(root.parent)
        desk.show()
        desk.drop(folder)
        desk.wait(lambda: desk.notices or desk.editor.project)  # noqa: B023
        assert "cannot be reached" in desk.notices, "the window does not say where the work is"
        (root / "away").rename(disk)
        desk.press("Try again")
        desk.wait_for_image()
        assert stored_masks(desk.editor.project.store.folder) == painted, "older work is shown"
    return desk


def undecodable_name(root, chance, rounds):
    """The folder's name is not UTF-8, and the store is kept apart."""
    folder = (root / "images").rename(root / os.fsdecode(b"Fl\xfcge"))
    desk, painted = Desk(root.parent), {}
    desk.show()
    desk.window.projects.open(folder, root / "work")
    desk.wait_for_image()
    for _ in range(rounds):
        item = go_to_any(desk, chance)
        paint(desk, chance)
        painted[item] = desk.editor.annotation.mask
        assert is_saved(desk), desk.notices
        assert stored_masks(root / "work") == painted, "an edit is lost"
    return desk


MISHAPS = {
    "renamed folder": renamed_folder,
    "renumbered images": renumbered_images,
    "replaced image": replaced_image,
    "sync copy": sync_copy,
    "shared attributes": shared_attributes,
    "absent disk": absent_disk,
    "undecodable name": undecodable_name,
}
