"""Opening and leaving projects, and returning to where the user was in each."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.features.demo import tracking
from skyloupe.features.demo.project import NOTICE, create_demo, demo_folder
from skyloupe.features.team.team import Share, Team
from skyloupe.formats.layouts.sequences.discovery import holds_sequences
from skyloupe.gui.canvas.canvas import Canvas
from skyloupe.gui.common.dialogs import ask_for_file, ask_for_folder, package_kind
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences, RecentProject
from skyloupe.gui.common.progress_runner import ProgressRunner
from skyloupe.gui.common.store_finder import StoreFinder
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.team.dialogs import NameDialog
from skyloupe.media.decoding import SUFFIXES
from skyloupe.project.assignments import ASSIGNMENTS, People
from skyloupe.project.linked_annotations import is_yolo_folder
from skyloupe.project.location import UnreachableStoreError
from skyloupe.project.notices import describe_other_annotators
from skyloupe.project.project import Project
from skyloupe.project.references import References
from skyloupe.project.store import VERIFIED, Store


@dataclass(frozen=True, slots=True)
class _Opened:
    project: Project
    item: str | None  # if one was asked for
    hints: list[str] = field(default_factory=list)
    share: Share = field(default_factory=Share)
    names: People = ()  # of the team, if the user has yet to say who they are


class ProjectOpener(QObject):
    sequences_found = Signal(Path, object)  # where a path holds video, and the folder for its store
    package_found = Signal(Path)
    demo_opened = Signal(Path)

    def __init__(
        self,
        parent: QWidget,
        editor: ImageEditor,
        canvas: Canvas,
        notices: Notices,
        preferences: Preferences,
        stores: StoreFinder,
        may_leave: Callable[[], bool],
    ) -> None:
        super().__init__(parent)
        self._parent, self._editor, self._canvas = parent, editor, canvas
        self._notices, self._preferences, self._may_leave = notices, preferences, may_leave
        self._stores = stores
        self.annotator: str | None = None  # for this run only, in place of the remembered one
        self._runner = ProgressRunner(parent, notices)
        self._returning_to: RecentProject | None = None
        editor.loaded.connect(self._restore_view)

    def open(self, path: Path, project: Path | None = None, annotator: str | None = None) -> None:
        if path.suffix.lower() == ".zip" and os.path.isfile(path):  # noqa: PTH113 (never raises)
            self.package_found.emit(path)
        elif self._may_leave():
            self.remember_place()
            choose = self._stores.chooser(path, project)

            def read(on_progress: OnProgress) -> _Opened | None:
                return self._read(path, *choose(), annotator or self.annotator, on_progress)

            def enter(opened: _Opened | None) -> None:
                if not opened:
                    self.sequences_found.emit(path, project)
                elif not opened.names:
                    self._enter(opened)
                elif (dialog := NameDialog(self._parent, opened.names, opened.project)).ask():
                    self.open(path, project, dialog.name)

            def fail(problem: SkyloupeError) -> None:
                if isinstance(problem, UnreachableStoreError):
                    self._stores.ask(problem, project, partial(self.open, path))
                else:
                    self._runner.report(problem)

            self._runner.run(tr("Opening the folder…"), read, enter, fail)

    def open_demo(self) -> None:
        folder = demo_folder()
        self._runner.run(
            tr("Generating the demo…"), partial(create_demo, folder), lambda _: self.open(folder)
        )

    def choose_folder(self) -> None:
        if folder := ask_for_folder(self._parent, tr("Open folder"), self._near()):
            self.open(folder)

    def choose_image(self) -> None:
        patterns = " ".join(f"*{x} *{x.upper()}" for x in sorted(SUFFIXES))
        self._choose_file(tr("Open image"), tr("Images ({patterns})").format(patterns=patterns))

    def choose_labels(self) -> None:
        self._choose_file(
            tr("Open a file of annotations"), tr("Annotations (*.json *.xml *.yaml *.yml *.csv)")
        )

    def choose_package(self) -> None:
        self._choose_file(tr("Open a package"), package_kind())

    def reopen_as(self, annotator: str) -> None:
        if project := self._editor.project:
            self.annotator = annotator
            self.reopen(project)

    def reopen(self, project: Project) -> None:
        store = project.store  # a correction that has just begun has another one
        self.open(project.origin, store.folder if store.exists or store.is_apart else None)

    def choose_references(self, on_chosen: Callable[[], object]) -> None:
        project, title = self._editor.project, tr("Choose a folder of reference masks")

        def use(references: References) -> None:
            self._editor.set_references(references)
            on_chosen()

        if project and (folder := ask_for_folder(self._parent, title, self._near())):
            self._runner.run(
                tr("Pairing…"), lambda _: References.from_folder(folder, project.items), use
            )

    def remember_place(self) -> None:
        editor, canvas = self._editor, self._canvas
        if (project := editor.project) and project.annotator != VERIFIED:
            store, references = project.store, project.references.folder
            place = RecentProject(
                media=str(store.media),
                store=str(store.folder),
                annotator=project.annotator,
                item=editor.item,
            )
            place.references = None if references == store.media else str(references)
            if project.blind_audit and (earlier := self._preferences.place_of(store.media)):
                place.references = earlier.references
            if editor.display and canvas.display is editor.display and not canvas.fitted:
                place.centre, place.zoom = canvas.view.centre, canvas.view.zoom
            self._preferences.remember(place)

    def _choose_file(self, title: str, kinds: str) -> None:
        if file := ask_for_file(self._parent, title, self._near(), kinds):
            self.open(file)

    def _read(
        self,
        path: Path,
        store: Path | None,
        notices: list[str],
        chosen: str | None,
        on_progress: OnProgress,
    ) -> _Opened | None:
        """Opens a project in the background. Returns None if the path is for the Tracks tab."""
        found = Store.open(path, store)
        place = self._preferences.place_of(found.media)
        annotated = found.media == path.resolve() and found.annotators()
        if not annotated and holds_sequences(path) and not is_yolo_folder(path):
            return None
        annotator = chosen or (place.annotator if place else self._preferences.annotator)
        project = Project(
            path, project=store, annotator=annotator, quick=True, on_progress=on_progress
        )
        project.notices[:0] = notices
        if place and place.references and not project.blind_audit:
            try:
                project.references = References.from_folder(Path(place.references), project.items)
            except SkyloupeError as problem:
                text = tr("The reference masks are gone. {problem}")
                project.notices.append(text.format(problem=problem))
        item, own = project.item_at(path), project.annotator
        if project.blind_audit:
            return _Opened(project, item)
        if not (project.store.folder / ASSIGNMENTS).is_dir():
            return _Opened(project, item, describe_other_annotators(project.store, own))
        team = Team(project, project.flights.known)
        if not (chosen or place or team.includes(own)):
            return _Opened(project, item, names=team.people)
        return _Opened(project, item, share=team.share_of(own, on_progress))

    def _enter(self, opened: _Opened) -> None:
        project, item = opened.project, opened.item
        if not self._may_leave():  # the user may have gone on editing meanwhile
            return
        place = self._preferences.place_of(project.store.media)
        assigned = project.blind_audit.items if project.blind_audit else project.items
        if project.blind_audit and place and place.annotator != project.annotator:
            place = None  # where someone else was zoomed in would give a person away
        item = item or opened.share.start_after(place.item if place else None)
        if not opened.item and place and place.item in assigned and item in (None, place.item):
            item, self._returning_to = place.item, place
        self._canvas.show_picture(None)
        self._editor.open(project, item or assigned[0])
        if project.store.media == demo_folder().resolve() and not project.blind_audit:
            self._notices.post("outcome", tr(NOTICE), good=True)
            self.demo_opened.emit(project.store.media / tracking.FOLDER)
        elif notices := project.notices[:4] + opened.hints:
            self._notices.post("outcome", "\n".join(notices))

    def _restore_view(self) -> None:
        place, self._returning_to = self._returning_to, None
        if place and place.item == self._editor.item and place.centre and place.zoom:
            self._canvas.look_at(place.centre, place.zoom)

    def _near(self) -> str:
        places = self._preferences.places
        return str(Path(places[0].media).parent) if places else ""
