import ast
import re
from pathlib import Path

import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

import skyloupe.gui
from skyloupe import SkyloupeError
from skyloupe.gui.commands.catalogue import COMMANDS
from skyloupe.gui.commands.keymap import Keymap
from tests.gui.user import LEFT


def typing(text, *keys):
    def answer(dialog):
        QTest.keyClicks(dialog.commands.search, text)
        for key in keys:
            QTest.keySequence(dialog.commands.search, QKeySequence(key))

    return answer


@pytest.mark.parametrize(
    ("text", "keys", "tool"),
    [
        ("poly", [], "polygon"),
        ("polygon", ["Down"], "cut"),
        ("x", [], "eraser"),
        ("BOX sam", [], "box"),
    ],
)
@pytest.mark.slow
def test_the_palette_runs_what_is_typed(user, text, keys, tool):
    with user.answering(typing(text, *keys, "Return")):
        user.keys("Ctrl+K")
    assert user.panels.toolbox.tool is user.panels.toolbox.tools[tool]


def test_the_palette_does_not_run_what_is_unavailable(user):
    def try_merging(dialog):
        typing("merge instances", "Return")(dialog)
        assert (dialog.isVisible(), dialog.commands.chosen) == (True, None)
        dialog.reject()

    with user.answering(try_merging):
        user.keys("Ctrl+K")


def test_a_new_shortcut_works_shows_in_the_hints_and_is_remembered(launch, user, folder):
    def give_b_to_finish(dialog):
        typing("finish, and")(dialog)
        view = dialog.commands.view
        QTest.mouseClick(
            view.viewport(), LEFT, pos=view.visualItemRect(view.topLevelItem(0)).center()
        )
        QTest.keySequence(dialog.key, QKeySequence("B"))
        assert "taken from “Brush”" in dialog.outcome.text()
        user.press("Save", dialog)

    with user.answering(typing("shortcuts", "Return"), give_b_to_finish):
        user.keys("Ctrl+K")
    assert user.panels.finish_bar.button.text() == "Confirm empty, next (B)"
    user.keys("Shift+D")
    assert user.editor.item == "a.png"
    again = launch(folder)
    again.keys("B")
    again.wait_for_image("b.png")
    assert again.on_disk("a.png").status == "confirmed empty"


def test_no_key_gets_two_meanings(qapp):
    keymap = Keymap().load({"fit": ["e", "nonsense+", "V"], "gone": ["Q"], "undo": []})
    assert keymap.changed == {"undo": [], "accept": ["Return", "Enter"], "fit": ["E"]}
    assert (keymap.first("accept"), keymap.first("undo")) == ("Enter", "“Undo”")
    with pytest.raises(SkyloupeError, match="hiding the overlays"):
        keymap.assign("fit", ["V"])


def hints_in(tree):
    """The texts in `hint` properties and in calls of `with_keys`."""
    for node in ast.walk(tree):
        called = getattr(getattr(node, "func", None), "id", None)
        if called == "with_keys" or (isinstance(node, ast.FunctionDef) and node.name == "hint"):
            yield from (x.value for x in ast.walk(node) if isinstance(getattr(x, "value", 0), str))


def test_every_key_in_a_hint_is_a_commands():
    named = set()
    for path in Path(skyloupe.gui.__file__).parent.rglob("*.py"):
        texts = hints_in(ast.parse(path.read_text(encoding="utf-8")))
        named |= {name for text in texts for name in re.findall(r"(?<!`)\{([a-z_]+)\}", text)}
    assert len(named) > 10
    assert named <= COMMANDS.keys()
