"""Mishaps in which files are renamed, replaced, copied or taken away under the window."""

import os
import shutil

from PIL import Image, ImageOps
from PySide6.QtCore import Qt

import skyloupe
from benchmarks.stress.driver import WindowDriver
from skyloupe.core import edits
from skyloupe.media.picture import sha256_of
from skyloupe.project.project import Project
from tests.gui.user import choose
from tests.support import open_document, rename


def paint(driver, chance):
    driver.keys("Esc", "B")
    driver.drag(*[(chance.randrange(150), chance.randrange(110)) for _ in range(2)])


def go_to_any(driver, chance):
    driver.editor.go_to(item := chance.choice(driver.editor.project.items))
    driver.wait_for_image(item)
    return item


def is_saved(driver):
    return driver.window.status.saved.text() == "Saved"


def stored_masks(path, **options):
    found = skyloupe.read_annotations(path, **options)
    return {item: each.mask for item, each in found.items() if each.instances}


def renamed_folder(root, chance, rounds):
    """Where it lies, or to another folder, where the user must find it."""
    driver, painted = WindowDriver(root.parent).open(folder := root / "images"), {}
    for number in range(rounds):
        item, old, is_far = go_to_any(driver, chance), folder, number % 2
        (parent := root / f"disk {number}" if is_far else old.parent).mkdir(exist_ok=True)
        folder = old.rename(parent / f"images {number}")
        paint(driver, chance)
        if is_far:
            assert not is_saved(driver), "the window says Saved, and the folder is gone"
            with driver.answering(choose(folder)):
                driver.press("Find it…")
        painted[item] = driver.editor.annotation.mask
        assert is_saved(driver), driver.notices
        assert not old.exists(), "the project is in two places"
        assert stored_masks(folder) == painted, "an edit is lost"
    return driver


def renumbered_images(root, chance, rounds):
    """All at once, under the open window. The next stroke still goes to the picture on screen."""
    driver, painted = WindowDriver(root.parent).open(folder := root / "images"), {}
    for number in range(rounds):
        picture = sha256_of(folder / go_to_any(driver, chance))
        old = driver.editor.project.items
        new = [f"{'Imgs' if number % 3 else 'day 2'}/{n}.png" for n in range(len(old))]
        rename(folder, dict(zip(old, chance.sample(new, len(new)), strict=True)))
        paint(driver, chance)
        painted[picture] = driver.editor.annotation.mask
        assert is_saved(driver), driver.notices
        expected = {x: painted[y] for x in new if (y := sha256_of(folder / x)) in painted}
        assert stored_masks(folder) == expected, "a picture has lost its masks"
        driver.app.applicationStateChanged.emit(Qt.ApplicationActive)
        driver.wait(lambda: not driver.editor.project.is_outdated(new[0]))  # noqa: B023
    return driver


def replaced_image(root, chance, rounds):
    """A stroke must not make the old masks pass for those of the flipped picture."""
    driver = WindowDriver(root.parent).open(folder := root / "images")

    def is_exported(item):
        result = skyloupe.export(folder, root / "out", include_unfinished=True, force=True)
        return item in result.exported

    paint(driver, chance)  # so that there is always something to export
    for item in driver.editor.project.items[1:]:
        driver.keys("D")
        driver.wait_for_image(item)
        paint(driver, chance)
        old = driver.masks
        ImageOps.mirror(Image.open(folder / item)).save(folder / item)
        driver.keys("A", "D")
        driver.wait_for_image(item)
        paint(driver, chance)
        both = driver.masks
        assert not is_exported(item), "old masks pass for the new picture"
        driver.press(choice := chance.choice(["The masks fit", "Start again"]))
        expected = both if choice == "The masks fit" else both[len(old) :]
        assert [each.mask for each in driver.on_disk().instances] == expected, choice
        assert is_exported(item), "it is still held back"
    return driver


def sync_copy(root, chance, rounds):
    """It must be offered and not counted, and the version that is not chosen must be kept."""
    driver = WindowDriver(root.parent).open(folder := root / "images")
    images = driver.editor.project.items
    for number in range(rounds):
        item, before = go_to_any(driver, chance), driver.editor.project
        paint(driver, chance)
        own = folder / f"skyloupe/annotations/kim/{item}.json"
        mark = chance.choice([" (conflicted copy 2026-12-28)", f".sync-conflict-{number}", "-PC"])
        theirs = shutil.copy(own, own.with_name(f"{own.stem}{mark}.json")).read_bytes()
        paint(driver, chance)
        mine = own.read_bytes()
        driver.drop(folder / item)
        driver.wait(lambda: driver.editor.project is not before and driver.editor.document)  # noqa: B023
        assert driver.editor.project.items == images, "the copy counts as an image"
        driver.press(choice := chance.choice(["Keep this one", "Use the other"]))
        winner, loser = (mine, theirs) if choice == "Keep this one" else (theirs, mine)
        assert own.read_bytes() == winner, choice
        assert loser in [x.read_bytes() for x in root.rglob("*.kept-*")], "a version is lost"
    return driver


def shared_attributes(root, chance, rounds):
    """Each time, a colleague adds another attribute just before the user types a scene."""
    driver = WindowDriver(root.parent).open(folder := root / "images")
    for number, item in enumerate(driver.editor.project.items[:rounds]):
        driver.editor.go_to(item)
        driver.wait_for_image(item)
        theirs = open_document(project := Project(folder, annotator="lee"), item)
        project.store.declare(attribute=(name := f"attribute {number}"))
        theirs.apply(name, edits.set_attribute(theirs.annotation, name, "theirs"))
        scene = "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=6))
        driver.type_into(driver.panels.image.attributes["scene"].lineEdit(), scene[0])
        driver.keys(*scene[1:].upper())
        found = {key: value.lower() for key, value in project.attributes_of(item).items()}
        assert found == {"scene": scene, name: "theirs"}, found
    return driver


def absent_disk(root, chance, rounds):
    """The work is saved to another disk, which is away when the window is next started."""
    folder, disk, painted = root / "images", root / "disk", {}
    driver = WindowDriver(root.parent).open(folder)
    for number in range(rounds):
        if number % 2 == 0:
            (place := disk / str(number)).mkdir(parents=True)
            with driver.answering(choose(place)):
                driver.window.commands["save_elsewhere"].trigger()
        item = go_to_any(driver, chance)
        paint(driver, chance)
        painted[item] = driver.editor.annotation.mask
        assert not driver.errors, driver.errors[0]
        driver.window.close()
        disk.rename(root / "away")
        driver = WindowDriver(root.parent)
        driver.show()
        driver.drop(folder)
        driver.wait(lambda: driver.notices or driver.editor.project)  # noqa: B023
        assert "cannot be reached" in driver.notices, "the window does not say where the work is"
        (root / "away").rename(disk)
        driver.press("Try again")
        driver.wait_for_image()
        assert stored_masks(driver.editor.project.store.folder) == painted, "older work is shown"
    return driver


def undecodable_name(root, chance, rounds):
    """The folder's name is not UTF-8, and the store is kept apart."""
    folder = (root / "images").rename(root / os.fsdecode(b"Fl\xfcge"))
    driver, painted = WindowDriver(root.parent), {}
    driver.show()
    driver.window.projects.open(folder, root / "work")
    driver.wait_for_image()
    for _ in range(rounds):
        item = go_to_any(driver, chance)
        paint(driver, chance)
        painted[item] = driver.editor.annotation.mask
        assert is_saved(driver), driver.notices
        assert stored_masks(root / "work") == painted, "an edit is lost"
    return driver


MISHAPS = {
    "renamed folder": renamed_folder,
    "renumbered images": renumbered_images,
    "replaced image": replaced_image,
    "sync copy": sync_copy,
    "shared attributes": shared_attributes,
    "absent disk": absent_disk,
    "undecodable name": undecodable_name,
}
