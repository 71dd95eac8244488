"""The Team tab: the whole job from sharing out to export, and the state of each flight."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLabel, QLayout, QPushButton, QSplitter, QTreeWidgetItem, QWidget

from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr, tr_in, tr_n
from skyloupe.core.wording import first_and_more, listed
from skyloupe.features.team.sharing import Stretch
from skyloupe.features.team.team import Team
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.progress_runner import ProgressRunner
from skyloupe.gui.common.widgets import STRETCH, button, column, label, panel, row, swatch
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.team.dialogs import AssignDialog
from skyloupe.gui.team.overview import Overview, OverviewReader
from skyloupe.gui.team.tables import BAR_COLOURS, ProgressTable, Row
from skyloupe.project.annotators import annotator_id
from skyloupe.project.assignments import People
from skyloupe.project.stages import Stage

_STEPS_WIDTH = 300


class TeamWorkspace(QWidget):
    image_wanted = Signal(str)
    verifying_wanted = Signal(list, str)  # some images, and their title
    comparison_wanted = Signal(str)  # an image of an overlap
    package_wanted = Signal(Team, object)  # and the likeliest person
    assigned = Signal()
    wanted = Signal()  # this tab

    def __init__(
        self, editor: ImageEditor, actions: Actions, commands: Actions, notices: Notices
    ) -> None:
        """`commands` are the window's, which hold in every tab."""
        super().__init__()
        self._editor, self._actions, self._commands = editor, actions, commands
        self._runner = ProgressRunner(self, notices)
        self.reader = OverviewReader(self, editor, self.isVisible)
        self.flights = ProgressTable(tr("Flight"), tr("Assigned to"))
        self.people = ProgressTable(tr_in("of a team", "Person"), tr("Flights"))
        self.headline, self._problems = label(kind="key"), label(kind="muted", wrap=True)
        self.steps = [label(kind="muted", wrap=True) for _ in range(4)]
        self._buttons = {
            "open": button(tr("Open"), self._open),
            "verify": button(tr("Verify"), self._verify),
            "compare": button(tr("Compare"), self._compare),
            **{x: self._command_button(x) for x in ("pack_share", "import_work", "send_work")},
        }
        self._waiting: Callable[[], None] | None = None  # for the overview
        self._lay_out()
        actions.connect(
            {
                "unassign": self._take_back,
                "refresh": self.reader.read_again,
                "select_all": self.flights.selectAll,
                "cancel": self._deselect,
            }
        )
        commands.connect(
            {
                "assign": partial(self._when_read, self._assign),
                "pack_share": partial(self._when_read, self._pack),
            }
        )
        for table, other in ((self.flights, self.people), (self.people, self.flights)):
            table.itemSelectionChanged.connect(self._show_steps)
            table.itemPressed.connect(other.clearSelection)
            table.itemDoubleClicked.connect(partial(self._open_row, table))
        self.reader.changed.connect(self._show)
        self.reader.changed.connect(self._act_if_read, Qt.ConnectionType.QueuedConnection)
        self.reader.failed.connect(self._runner.report)
        self._show()

    @property
    def hint(self) -> str:
        return tr(
            "The buttons act on the selected rows, or else on all. Double-click a row to open it, "
            "or its count under “To verify” to verify it"
        )

    def enter(self) -> None:
        self.reader.resume()

    def take_dropped(self, paths: list[Path]) -> bool:
        return False

    def set_bare(self, bare: bool) -> None:
        """It shows no picture."""

    @property
    def _overview(self) -> Overview:
        assert self.reader.overview
        return self.reader.overview

    @property
    def _selected(self) -> list[Row]:
        return self.flights.selected or self.people.selected

    @property
    def _items(self) -> list[str]:
        rows = self._selected or (self._overview.flights if self.reader.overview else [])
        return list(dict.fromkeys(item for each in rows for item in each.items))

    def _lay_out(self) -> None:
        own, command = self._buttons, self._command_button
        (guideline := command("guideline")).setText(tr("Guideline…"))
        steps = {
            tr("1. Share out"): [command("assign", "primary"), command("unassign"), guideline],
            tr("2. Annotate"): [own[x] for x in ("open", "pack_share", "import_work", "send_work")],
            tr("3. Verify"): [own["verify"], own["compare"]],
            tr("4. Publish"): [command("split"), command("export"), command("card")],
        }
        parts = [
            column(label(title, "key"), state, row(*buttons, STRETCH), spacing=4)
            for (title, buttons), state in zip(steps.items(), self.steps, strict=True)
        ]
        side = panel(column(*parts, self._problems, STRETCH, margin=12, spacing=20))
        side.setFixedWidth(_STEPS_WIDTH)
        tables = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for table in (self.flights, self.people):
            tables.addWidget(table)
        tables.setSizes([430, 180])
        top = row(self.headline, STRETCH, *_legend(), spacing=14)
        main = column(top, tables, margin=12, spacing=8, grow=tables)
        self.setLayout(row(side, main, spacing=0, grow=main))

    def _command_button(self, name: str, kind: str = "") -> QPushButton:
        action = self._commands[name]
        widget = button(action.iconText(), action.trigger, kind)
        widget.setToolTip(action.text())
        widget.setEnabled(action.isEnabled())
        action.enabledChanged.connect(widget.setEnabled)
        return widget

    def _when_read(self, act: Callable[[], None]) -> None:
        """A command from another tab waits until the flights and their assignees are known."""
        self._waiting = act
        self.wanted.emit()
        self._act_if_read()

    def _act_if_read(self) -> None:
        if self.reader.knows_team and (act := self._waiting):
            self._waiting = None
            if self.isVisible():
                act()

    def _show(self) -> None:
        overview = self.reader.overview
        self.flights.set_rows(overview.flights if overview else [])
        self.people.set_rows(overview.people if overview else [])
        self.people.setVisible(bool(overview and overview.people))
        if overview and overview.is_complete:
            text = tr("{finished:,} of {images:,} images finished, {verified:,} verified")
            self.headline.setText(text.format(**overview.summary))
        elif self._editor.project:
            self.headline.setText(tr("Counting…"))
        else:
            self.headline.setText(tr("Open a folder of images, to share it out among a team."))
        problems = overview.report.problems if overview else []
        self._problems.setText(listed(tr("Not counted:"), problems, 2) if problems else "")
        self._show_steps()

    def _show_steps(self) -> None:
        overview, items = self.reader.overview, self._items
        team = overview and overview.report.team
        may_share = team and not team.project.is_copy
        shares = [team.assignments.of(item) for item in items] if team else []
        self._actions.enable(unassign=may_share and self._selected and any(shares))
        self._actions.enable(guideline=may_share)
        is_copy = bool(self._editor.project and self._editor.project.is_copy)
        for name in ("pack_share", "import_work", "send_work"):
            self._buttons[name].setVisible(is_copy == (name == "send_work"))
        self._buttons["open"].setEnabled(bool(items))
        self._buttons["verify"].setEnabled(bool(items))
        self._buttons["compare"].setVisible(any(len(people) > 1 for people in shares))
        for step, text in zip(
            self.steps, _describe(overview) if overview else [""] * 4, strict=True
        ):
            step.setText(text)

    def _deselect(self) -> None:
        self.flights.clearSelection()
        self.people.clearSelection()

    def _assign(self) -> None:
        team = self._overview.report.team
        chosen = set(self._items) if self._selected else set()
        pairs = ((x.id, item) for x in team.flights for item in x.items if item in chosen)
        stretches: list[Stretch] = list(grouped(pairs).values())
        if (dialog := AssignDialog(self, team, stretches)).ask():
            self._save(team, dialog.plan)

    def _take_back(self) -> None:
        self._save(self._overview.report.team, dict.fromkeys(self._items, ()))

    def _save(self, team: Team, plan: Mapping[str, People]) -> None:
        def work(on_progress: OnProgress) -> None:
            # Read again, since another lead may have assigned something meanwhile.
            assignments = Team(team.project, team.flights).assignments
            assignments.change(plan, team.project.annotator, on_progress)

        def show(_: None) -> None:
            self._deselect()
            self.reader.read_again()
            self.assigned.emit()

        self._runner.run(tr("Assigning…"), work, show)

    def _pack(self) -> None:
        chosen = (name for each in self._selected for name in each.people)
        likely = next(chain(chosen, _sent_back_by_mail(self._overview)), None)
        self.package_wanted.emit(self._overview.report.team, likely)

    def _first(self, items: list[str], *stages: Stage) -> str:
        """The first image at one of the stages, or else the first of all."""
        progress = self._overview.report.progress
        found = (
            x for x in items if (progress[x].stage if x in progress else Stage.UNFINISHED) in stages
        )
        return next(found, items[0])

    def _open(self) -> None:
        self.image_wanted.emit(self._first(self._items, Stage.UNFINISHED, Stage.SENT_BACK))

    def _verify(self) -> None:
        titles = [self._title_of(each) for each in self._selected]
        self.verifying_wanted.emit(self._items if titles else [], first_and_more(titles or [""]))

    def _title_of(self, chosen: Row) -> str:
        parents = (x.title for x in self._overview.flights if any(y is chosen for y in x.children))
        return ", ".join([*parents, chosen.title])

    def _compare(self) -> None:
        assignments = self._overview.report.team.assignments
        shared = [item for item in self._items if len(assignments.of(item)) > 1]
        self.comparison_wanted.emit(self._first(shared, Stage.DIFFERING))

    def _open_row(self, table: ProgressTable, _: QTreeWidgetItem, section: int) -> None:
        if self._selected:
            (self._verify if section >= table.columnCount() - 2 else self._open)()


def _describe(overview: Overview) -> list[str]:
    """The state of each of the four steps."""
    counts = overview.summary
    free = tr_n(
        "{unassigned:,} image is assigned to nobody.",
        "{unassigned:,} images are assigned to nobody.",
        counts["unassigned"],
    )
    shared = free if counts["unassigned"] else tr("Every image is assigned.")
    advice = tr("Somebody who cannot reach this folder works from a package.")
    if overview.report.team.project.is_copy:
        shared, advice = tr("This is a copy from a package. Your lead assigns the images."), ""
    elif names := _sent_back_by_mail(overview):
        advice = tr("Send-backs reach {names} only in a package.")
        advice = advice.format(names=first_and_more(names))
    texts = [
        tr("Unfinished: {unfinished:,}. Sent back: {sent_back:,}. {advice}"),
        tr("Waiting for the verifier: {to_verify:,}."),
        tr("Verified: {verified:,} of {images:,}."),
    ]
    if not overview.is_complete:
        texts = [tr("Counting…")] * len(texts)
    return [text.format(**counts, advice=advice).strip() for text in (shared, *texts)]


def _sent_back_by_mail(overview: Overview) -> list[str]:
    """Those who have send-backs, and work from packages."""
    team, people = overview.report.team, overview.summary["people"]
    by_mail = set(map(annotator_id, team.by_mail))
    names = (each["annotator"] for each in people if each["sent_back"])
    return [name for name in names if annotator_id(name) in by_mail]


def _legend() -> list[QLayout]:
    titles = tr("Verified"), tr("To verify"), tr("Sent back")
    keys = []
    for title, colour in zip(titles, BAR_COLOURS.values(), strict=True):
        (key := QLabel()).setPixmap(swatch(colour).pixmap(10, 10))
        keys.append(row(key, label(title, "muted"), spacing=4))
    return list(keys)
