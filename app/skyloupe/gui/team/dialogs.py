"""The dialogs that assign flights, pack a share, and ask a newcomer's name."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QMenu, QSpinBox, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr, tr_in, tr_n
from skyloupe.core.wording import shortened
from skyloupe.features.team.packing import MAIL_MB
from skyloupe.features.team.sharing import Stretch, added_to, checked_names, share_out
from skyloupe.features.team.team import Team
from skyloupe.gui.common.dialogs import FormDialog, browse_button
from skyloupe.gui.common.widgets import STRETCH, as_menu_text, label, menu_button, row
from skyloupe.project.annotators import split_names
from skyloupe.project.assignments import People
from skyloupe.project.audit_record import MAX_NAME
from skyloupe.project.project import Project


class AssignDialog(FormDialog):
    """`plan` has each image's new assignees, and follows the fields."""

    def __init__(self, parent: QWidget, team: Team, selected: Sequence[Stretch]) -> None:
        super().__init__(parent, tr("Assign"), tr("Assign"), 520)
        self._team, self.plan = team, dict[str, People]()
        self._choices = _choices_of(team, selected)
        self.images, self.people = QComboBox(), QLineEdit(placeholderText=tr("Names, with commas"))
        self.images.addItems(list(self._choices))
        self.first, self.last = QSpinBox(minimum=1), QSpinBox(minimum=1)
        self.overlap = QSpinBox(maximum=100, singleStep=5, suffix=" %")
        self.keep = QCheckBox(tr("Keep the present assignees too, as an overlap"))
        self.outcome = label(wrap=True)
        known = menu_button(tr("Team"), self._list_team)
        self._frames = row(self.first, label(tr("to")), self.last, STRETCH)
        explanation = label(tr("of each flight also goes to a second person"), "muted")
        self._form = QFormLayout()
        self._form.addRow(tr("Images"), self.images)
        self._form.addRow(tr_in("a range", "Frames"), self._frames)
        self._form.addRow(tr_in("of a team", "People"), row(self.people, known))
        self._form.addRow(
            tr_in("of assignments", "Overlap"), row(self.overlap, explanation, STRETCH)
        )
        self._form.addRow("", self.keep)
        self.lay_out(self._form, self.outcome, STRETCH)
        known.setVisible(bool(team.people))
        self._form.setRowVisible(self.keep, bool(team.assignments.assignees))
        self.images.currentIndexChanged.connect(self._show_frames)
        spins = self.first.valueChanged, self.last.valueChanged, self.overlap.valueChanged
        for signal in (*spins, self.people.textChanged, self.keep.toggled):
            signal.connect(self._update)
        self._show_frames()
        self.people.setFocus()

    def _list_team(self, menu: QMenu) -> None:
        for name in self._team.people:
            menu.addAction(as_menu_text(name), partial(self._add, name))

    def _add(self, name: str) -> None:
        self.people.setText(", ".join([*self._names(), name]))

    def _names(self) -> list[str]:
        return split_names(self.people.text())

    def _only_flight(self) -> Stretch | None:
        """The flight's frames, if the chosen images are one unbroken range of them."""
        stretches = self._choices[self.images.currentText()]
        flight = self._team.flights.of(stretches[0][0])
        assert flight
        start = flight.items.index(stretches[0][0])
        chosen = tuple(item for each in stretches for item in each)
        return flight.items if flight.items[start : start + len(chosen)] == chosen else None

    def _show_frames(self) -> None:
        stretches, frames = self._choices[self.images.currentText()], self._only_flight()
        self._form.setRowVisible(self._frames, frames is not None)
        for box, item in ((self.first, stretches[0][0]), (self.last, stretches[-1][-1])):
            if frames:
                box.setMaximum(len(frames))
                box.setValue(frames.index(item) + 1)
        self._update()

    def _update(self) -> None:
        self.plan, stretches = {}, self._choices[self.images.currentText()]
        if frames := self._only_flight():
            stretches = [frames[self.first.value() - 1 : self.last.value()]]
        try:
            if people := checked_names(self._names(), self._team.people):
                plan = share_out(stretches, people, self.overlap.value() / 100)
                is_added = self.keep.isChecked()
                self.plan = added_to(self._team.assignments, plan) if is_added else plan
            self.outcome.setText(self._describe(people))
        except SkyloupeError as problem:
            self.outcome.setText(str(problem))
        self.confirm.setEnabled(bool(self.plan))

    def _describe(self, people: People) -> str:
        if not people:
            return tr("Type one name, or several with commas to share the images out evenly.")
        if not self.plan:
            return tr("The last frame must not come before the first.")
        counts = Counter(name for names in self.plan.values() for name in names)
        lines = [" · ".join(f"{shortened(name, 24)}: {counts[name]:,}" for name in counts)]
        old = self._team.assignments.of
        if moved := sum(not set(old(item)) <= set(new) for item, new in self.plan.items()):
            text = tr_n(
                "{count:,} image is taken from somebody, whose masks are kept.",
                "{count:,} images are taken from others, whose masks are kept.",
                moved,
            )
            lines.append(text.format(count=moved))
        return "\n".join(lines)


def _choices_of(team: Team, selected: Sequence[Stretch]) -> dict[str, Sequence[Stretch]]:
    """What can be assigned, by its description. The likeliest comes first."""
    whole = [flight.items for flight in team.flights]
    free = [x for each in whole if (x := [item for item in each if not team.assignments.of(item)])]
    choices: dict[str, Sequence[Stretch]] = {
        tr("The selected ones ({count:,})"): selected,
        tr("Those that nobody has ({count:,})"): free if team.assignments.assignees else [],
        tr("All ({count:,})"): whole,
    }
    return {x.format(count=sum(map(len, y))): y for x, y in choices.items() if y}


class PackDialog(FormDialog):
    def __init__(self, parent: QWidget, people: Sequence[str], likely: str | None) -> None:
        super().__init__(parent, tr("Save a package"), tr("Save…"))
        self.person = QComboBox()
        self.person.addItems(people)
        self.person.setCurrentText(likely or "")
        text = tr("Cut it into parts of up to {size} MB, which fit into a mail")
        self.in_parts = QCheckBox(text.format(size=MAIL_MB))
        self.all_images = QCheckBox(tr("Include the images that they already have"))
        self.keep_location = QCheckBox(tr("Keep the pictures' GPS positions and camera tags"))
        explanation = tr(
            "A package has one person's share and what was sent back to them. A later one merges "
            "into the copy that they have."
        )
        form = QFormLayout()
        form.addRow(tr_in("a package", "For"), self.person)
        self.lay_out(
            label(explanation, wrap=True), form, self.in_parts, self.all_images, self.keep_location
        )


class UnpackDialog(FormDialog):
    """A mail program keeps attachments in a temporary folder, so work is not kept beside them."""

    def __init__(self, parent: QWidget, package: Path, annotator: str) -> None:
        super().__init__(parent, tr("Open a package"), tr("Unpack"), 520)
        documents = QStandardPaths.StandardLocation.DocumentsLocation
        self.folder = QLineEdit(str(Path(QStandardPaths.writableLocation(documents))))
        text = tr("{file} holds images for {name} to annotate. Where should they be kept?")
        explanation = label(text.format(file=package.name, name=annotator), wrap=True)
        self.lay_out(explanation, row(self.folder, browse_button(self.folder, tr("Unpack into"))))
        self.folder.textChanged.connect(lambda x: self.confirm.setEnabled(Path(x).is_absolute()))


class NameDialog(FormDialog):
    def __init__(self, parent: QWidget, people: Sequence[str], project: Project) -> None:
        super().__init__(parent, tr("Who are you?"), tr("Open"))
        self._people, unknown = people, project.annotator
        self.choice = QComboBox(editable=True)
        self.choice.addItems([*people, unknown])
        self.choice.setCurrentIndex(-1)
        field = self.choice.lineEdit()
        assert field
        field.setMaxLength(MAX_NAME)
        field.setPlaceholderText(tr("Choose your name, or type a new one"))
        text = tr("A team works on this project, and “{name}” is not among its names.")
        self._outcome = label(kind="muted", wrap=True)
        self.lay_out(label(text.format(name=unknown), wrap=True), self.choice, self._outcome)
        self.name = ""
        self.choice.editTextChanged.connect(self._update)
        self._update("")

    def _update(self, text: str) -> None:
        self.name, outcome = "", ""
        try:
            if text.strip():
                (self.name,) = checked_names([text], self._people)
                outcome = "" if self.name in self._people else tr("You will be new in the team.")
        except SkyloupeError as problem:
            outcome = str(problem)
        self._outcome.setText(outcome)
        self.confirm.setEnabled(bool(self.name))
