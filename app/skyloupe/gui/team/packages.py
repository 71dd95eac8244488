"""The commands that save, open and import packages."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, QUrl, Signal
from PySide6.QtWidgets import QApplication, QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.core.wording import listed
from skyloupe.features.agreement.audit_packages import unpack
from skyloupe.features.team.importing import WorkImport
from skyloupe.features.team.opening import (
    Place,
    import_package,
    place_for,
    place_within,
    read_manifest,
)
from skyloupe.features.team.packing import MAIL_MB, Packed, pack_share, pack_work
from skyloupe.features.team.team import Team
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.dialogs import ask_for_files, ask_where_to_save, package_kind
from skyloupe.gui.common.notices import Choices, Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.progress_runner import ProgressRunner
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.team.dialogs import PackDialog, UnpackDialog
from skyloupe.project.annotators import annotator_id
from skyloupe.project.packages import PackageKind, read_package
from skyloupe.project.store import VERIFIED, UpgradeNeededError

_TOPIC = "package"


class PackageCommands(QObject):
    project_wanted = Signal(Path, object)  # its images and its store, to be opened
    imported = Signal()  # into the open project

    def __init__(
        self,
        parent: QWidget,
        editor: ImageEditor,
        commands: Actions,
        notices: Notices,
        preferences: Preferences,
        all_saved: Callable[[], bool],
    ) -> None:
        super().__init__(parent)
        self._parent, self._editor, self._notices = parent, editor, notices
        self._commands, self._preferences, self._all_saved = commands, preferences, all_saved
        self._runner = ProgressRunner(parent, notices)
        self._folder: Path | None = None  # where a package was last saved or found
        commands.connect({"import_work": self._choose_returned, "send_work": self._send_work})
        editor.project_changed.connect(self._enable)
        self._enable()

    def open(self, path: Path) -> None:
        """Opens a package of any kind, and merges it where it belongs."""
        project, places = self._editor.project, self._preferences.places
        known: list[Place] = [(project.store.media, project.store.folder)] if project else []
        known += [(Path(each.media), Path(each.store)) for each in places]

        def look(on_progress: OnProgress) -> Callable[[], object]:
            with read_package(path) as package:
                is_audit = package.kind is PackageKind.AUDIT
            if is_audit:
                return partial(self.project_wanted.emit, unpack(path, None, on_progress), None)
            if place := place_for(path, known):
                return partial(self._import, [path], place)
            if not (manifest := read_manifest(path)).is_returned:
                return partial(self._unpack, path, manifest.annotator)
            if project:  # which may have lost its record of the package
                return partial(self._import, [path], known[0])
            text = tr("{path}: holds the work of {name}. Open its project first, and import it.")
            raise SkyloupeError(text.format(path=path, name=manifest.annotator))

        if self._all_saved():
            self._runner.run(tr("Unpacking…"), look, lambda go_on: go_on())

    def pack(self, team: Team, likely: str | None) -> None:
        if not team.workers:
            self._runner.report(tr("Nobody has a share yet. Assign some flights first."))
            return
        dialog = PackDialog(self._parent, team.workers, likely)
        if not (self._all_saved() and dialog.ask()):
            return
        name = dialog.person.currentText()
        pack = partial(
            pack_share,
            strip_location=not dialog.keep_location.isChecked(),
            all_images=dialog.all_images.isChecked(),
            part_mb=MAIL_MB if dialog.in_parts.isChecked() else None,
        )
        if path := self._ask_where(tr("Save the package"), f"-for-{annotator_id(name)}"):
            self._runner.run(tr("Packing…"), partial(pack, team, name, path), self._report)

    def _unpack(self, path: Path, annotator: str) -> None:
        if (dialog := UnpackDialog(self._parent, path, annotator)).ask():
            find = partial(place_within, Path(dialog.folder.text()), path)
            self._runner.run(tr("Unpacking…"), lambda _: find(), partial(self._import, [path]))

    def _enable(self) -> None:
        project = self._editor.project
        is_copy = project and project.is_copy
        leads = project and not (is_copy or project.blind_audit or project.annotator == VERIFIED)
        self._commands.enable(send_work=is_copy, import_work=leads, pack_share=leads, assign=leads)

    def _send_work(self) -> None:
        assert self._editor.project
        work = partial(pack_work, self._editor.project.store)
        if self._all_saved() and (path := self._ask_where(tr("Save your work to send"), "-work")):
            self._runner.run(tr("Packing…"), partial(work, path), self._report)

    def _ask_where(self, title: str, ending: str) -> Path | None:
        assert self._editor.project
        store = self._editor.project.store
        suggestion = (self._folder or store.outside) / f"{store.media.name}{ending}.zip"
        path = ask_where_to_save(self._parent, title, suggestion, package_kind())
        self._folder = path.parent if path else self._folder
        return path

    def _choose_returned(self) -> None:
        assert self._editor.project
        store, title = self._editor.project.store, tr("Import returned work")
        paths = ask_for_files(self._parent, title, self._folder or store.outside, package_kind())
        if paths and self._all_saved():
            self._folder = paths[0].parent
            self._import(paths, (store.media, store.folder))

    def _import(self, paths: list[Path], place: Place, may_upgrade: bool = False) -> None:
        def work(on_progress: OnProgress) -> list[WorkImport]:
            return [import_package(x, place, on_progress, may_upgrade=may_upgrade) for x in paths]

        def fail(problem: SkyloupeError) -> None:
            if not isinstance(problem, UpgradeNeededError):
                self._runner.report(problem)
                return
            text = tr(
                "This work has tracks, which need format 2. After the upgrade, everybody who opens "
                "{project} needs this release of Skyloupe or a later one."
            )
            choices = {
                tr("Upgrade and import"): partial(self._import, paths, place, True),
                tr("Not now"): partial(self._notices.withdraw, _TOPIC),
            }
            self._notices.post(_TOPIC, text.format(project=place[0].name), choices)

        self._notices.withdraw(_TOPIC)
        self._runner.run(tr("Importing…"), work, partial(self._show_imported, place), fail)

    def _show_imported(self, place: Place, results: list[WorkImport]) -> None:
        project = self._editor.project
        if project and project.store.media == results[0].media and not project.is_copy:
            self.imported.emit()
        else:
            self.project_wanted.emit(*place)
        self._report(*results)

    def _report(self, *results: Packed | WorkImport) -> None:
        causes = [line for each in results for line in (*each.failed.values(), *each.warnings)]
        text = listed(" ".join(each.describe() for each in results), causes)
        choices: Choices = {tr("Dismiss"): partial(self._notices.withdraw, _TOPIC)}
        if isinstance(packed := results[0], Packed) and len(packed.paths) == 1:
            choices = {tr("Copy the file"): partial(self._copy, packed.paths[0]), **choices}
        self._notices.withdraw(_TOPIC)
        self._notices.post(_TOPIC, text, choices, good=not causes)

    def _copy(self, path: Path) -> None:
        """To paste into a mail as a file, or into a dialog as its path."""
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(path)])
        data.setText(str(path))
        QApplication.clipboard().setMimeData(data)
        self._editor.said.emit(tr("The file is copied. Paste it into your mail"))
