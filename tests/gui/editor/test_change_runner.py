"""A change to many stills is one step among the editor's others."""

from dataclasses import replace
from functools import partial

from skyloupe.core import edits
from skyloupe.project.change_sets import ItemEdit
from tests.support import RIGHT_PERSON, noise_image, person


def press(user, key):
    user.keys(key)
    user.wait(lambda: not user.editor.changes.busy)


def test_undo_and_redo_take_a_change_set_in_its_turn(launch, tmp_path):
    items = "a.png", "b.png", "c.png"
    for seed, item in enumerate(items):
        noise_image(tmp_path / "images" / item, seed=seed)
    user = launch(tmp_path / "images")
    editor, add = user.editor, partial(edits.put, instance=person(RIGHT_PERSON))

    def counts():
        return [len(editor.project.read(item)[0].instances) for item in items]

    user.window.commands["polygon"].trigger()
    user.polygon(10, 10, 20, 20)
    editor.edit_many("accept two", [ItemEdit(item, add) for item in items[:2]])
    user.wait(lambda: not editor.changes.busy)
    user.keys("Esc")
    user.polygon(30, 30, 40, 40)
    seen = [counts()]
    for key in ["Ctrl+Z"] * 3 + ["Ctrl+Y"] * 3:
        press(user, key)
        seen.append(counts())
    undoing = [[3, 1, 0], [2, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert seen == undoing + undoing[-2::-1]

    editor.go_to("c.png")
    user.wait_for_image("c.png")
    assert editor.history_label(redo=False) is None  # something else was edited after the set
    editor.go_to("b.png")
    user.wait_for_image("b.png")
    press(user, "Ctrl+Z")
    assert counts() == [2, 0, 0]

    tracked = partial(edits.put, instance=replace(person(RIGHT_PERSON), track="t"))
    editor.edit_many("accept one", [ItemEdit("c.png", tracked)])
    user.press("Upgrade the project")
    user.wait(lambda: counts() == [2, 0, 1] and not editor.changes.busy)
    assert user.window.commands["undo"].text() == "Undo accept one"
    press(user, "Ctrl+Z")
    assert counts() == [2, 0, 0]
