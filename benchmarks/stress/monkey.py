"""A user who presses and clicks at random, but does nothing that undo is not meant to reach."""

from collections import Counter

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QComboBox,
    QInputDialog,
    QLineEdit,
    QMenu,
    QProgressDialog,
)

from benchmarks.stress.driver import WindowDriver
from skyloupe.core.annotation import Source
from skyloupe.gui.agreement.audit_panel import AuditPanel
from skyloupe.gui.agreement.dialogs import SendBackDialog
from skyloupe.gui.commands.catalogue import COMMANDS
from skyloupe.gui.comparison.background import ProgressRow
from skyloupe.gui.comparison.layer_list import LayerList
from skyloupe.gui.tracking.sources_panel import SourcesPanel
from tests.gui.user import LEFT, MIDDLE, RIGHT, turn_wheel

# These close the project, or change or cancel a comparison, which ends its undo history.
_NEVER = {"quit", "demo", "correct"}
_OUT_OF_BOUNDS = LayerList, AuditPanel, SourcesPanel, ProgressRow
# How much more often than others a command is chosen. Those that start a model are rarer.
_WEIGHTS = {"carry": 0.3, "search_folder": 0.5, "overlay": 0.5, "points": 0.7, "box": 0.7}
_WEIGHTS |= dict.fromkeys(["accept", "undo", "next_image", "take_A", "take_B", "union"], 4)


class Monkey(WindowDriver):
    def __init__(self, scratch, chance, *, sam):
        super().__init__(scratch, sam=sam)
        self.chance, self.counts = chance, Counter()
        self.sam_masks = set()
        self._dialog_timer = QTimer(interval=15, timeout=self._close_process)

    def act(self):
        """Returns a few words on what it did."""
        self._dialog_timer.start()
        moves = {
            self._command: 44,
            self._drag: 18,
            self._click: 14,
            self._poke: 14,
            self._wheel: 3,
            self._type: 3,
            self._change_tab: 4,
        }
        self.counts[f"in {self.window.tabs.tabText(self.window.tabs.currentIndex())}"] += 1
        self.counts["with the statistics open"] += self.window.tabs.statistics.isVisible()
        (move,) = self.chance.choices(list(moves), moves.values())
        detail = move()
        self.breathe()
        if self.chance.random() < 0.8:  # the rest of the time it is ahead of the window
            self.wait(self._is_loaded)
        self.close_dialogs()
        self._leave_overviews()
        instances = self.editor.annotation.instances + self.video_editor.annotation.instances
        self.sam_masks |= {x.id for x in instances if x.origin.source is Source.SAM}
        return f"{move.__name__[1:]} {detail}"

    def close_dialogs(self):
        self.wait(lambda: not (self.app.activeModalWidget() or self.app.activePopupWidget()))
        for other in self.app.topLevelWidgets():
            if other.isVisible() and other is not self.window:
                other.close()
        self.activate()

    def _leave_overviews(self):
        """Much in those tabs, such as assigning or comparing others, is beyond undo."""
        tabs = self.window.tabs
        if tabs.workspace in (tabs.review, tabs.verifying, tabs.team):
            tabs.setCurrentIndex(0)

    def _is_loaded(self):
        self._leave_overviews()
        tab = self.tab
        if tab is self.tracks:
            return tab.state.tracks and tab.video_view.canvas.display
        return tab.preview if tab else self.editor.document

    @property
    def _surface(self):
        if self.tab is self.tracks:
            return self.tracks.video_view.canvas
        return self.tab.viewer.canvas if self.tab else self.panels.canvas

    def _point_on(self, widget):
        return QPoint(*(self.chance.randrange(max(1, x)) for x in widget.size().toTuple()))

    def _is_allowed(self, action):
        rereads_videos = action is self.window.commands["refresh"] and self.tab is self.tracks
        return action.isEnabled() and action.isVisible() and not (action.menu() or rereads_videos)

    def _command(self):
        commands = self.window.commands
        names = [x for x in COMMANDS if x not in _NEVER and self._is_allowed(commands[x])]
        weights = [_WEIGHTS.get(x, 1 if commands[x].shortcuts() else 0.2) for x in names]
        (name,) = self.chance.choices(names, weights)
        action = commands[name]
        if keys := action.shortcuts():
            if self.chance.random() < 0.8:  # or a text field would take most of the keys
                self._surface.setFocus()
            self.keys(self.chance.choice(keys))
        else:
            menus = self.window.menuBar().findChildren(QMenu)
            menu = next(each for each in menus if action in each.actions())
            menu.popup(self.window.pos())
            QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
        return name

    def _change_tab(self):
        (number,) = self.chance.choices("1234", (4, 2, 1, 3))
        self.keys(f"Ctrl+{number}")
        return number

    def _pick_up_a_tool(self):
        """Now and then, or few strokes would land on the image with a tool that draws."""
        if self.chance.random() < 0.4:
            self._surface.setFocus()
            tools = ["B", "B", "B", "X", "C", "Shift+C", *["Shift+W"] * (4 if self.tab else 1)]
            self.keys("F", self.chance.choice(tools))

    def _click(self):
        self._pick_up_a_tool()
        button = self.chance.choice([LEFT] * 5 + [RIGHT])
        held = self.chance.choice([Qt.NoModifier] * 5 + [Qt.ShiftModifier])
        click = self.chance.choice([QTest.mouseClick] * 9 + [QTest.mouseDClick])
        click(self._surface, button, held, point := self._point_on(self._surface))
        return point.toTuple()

    def _drag(self):
        self._pick_up_a_tool()
        surface, button = self._surface, self.chance.choice([LEFT] * 8 + [RIGHT, MIDDLE])
        point, interruption = self._point_on(surface), ""
        QTest.mousePress(surface, button, pos=point)
        for _ in range(self.chance.randint(1, 4)):
            point += QPoint(self.chance.randint(-90, 90), self.chance.randint(-90, 90))
            QTest.mouseMove(surface, point)
            if self.chance.random() < 0.04:
                interruption = f"interrupted by {self._command()}"
                self.close_dialogs()
        QTest.mouseRelease(surface, button, pos=point)
        return f"{point.toTuple()} {interruption}"

    def _wheel(self):
        turn_wheel(self._surface, self._point_on(self._surface), self.chance.randint(-3, 3))

    def _type(self):
        image = self.panels.image
        if self.tab is None:
            field = self.chance.choice([image.note, *image.attributes.values()])
            self.type_into(field, self.chance.choice(["a", "snow ", "<b>&"]))

    def _poke(self):
        """Anywhere in the workspace: a list, a plot, a slider or a button."""
        page = self.window.tabs.currentWidget()
        buttons = [x for x in page.findChildren(QAbstractButton) if x.isVisible()]
        aim = self.chance.choice(buttons) if self.chance.random() < 0.4 else page
        point = aim.mapTo(self.window, self._point_on(aim))
        widget = parent = self.window.childAt(point)
        while parent and not isinstance(parent, _OUT_OF_BOUNDS):
            parent = parent.parentWidget()
        action = getattr(widget, "defaultAction", lambda: None)()
        if parent or (action and not self._is_allowed(action)):
            return self._poke()
        QTest.mouseClick(self.window.windowHandle(), LEFT, pos=point)
        return f"{type(widget).__name__} at {point.toTuple()}"

    def _close_process(self):
        """Confirms the dialogs that make an edit, picks from lists, and cancels the rest."""
        if popup := self.app.activePopupWidget():
            if isinstance(popup.parent(), QComboBox):
                self.keys(self.chance.choice(["Up", "Down"]), "Return")
            popup.close()
        elif (dialog := self.app.activeModalWidget()) and not isinstance(dialog, QProgressDialog):
            self.counts["dialogs"] += 1
            is_flag = isinstance(dialog, QInputDialog) and dialog.windowTitle() == "Flag"
            if is_flag or isinstance(dialog, SendBackDialog):
                QTest.keyClicks(dialog.findChild(QLineEdit), "look")
                QTest.keyClick(dialog, Qt.Key_Return)
            if dialog.isVisible():
                dialog.reject()
