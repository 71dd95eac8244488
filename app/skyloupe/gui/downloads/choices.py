"""The ways to get a model, and the banner that offers them when a download fails."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QComboBox, QInputDialog, QWidget

from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined
from skyloupe.features.models import Problems, check_pack_name, import_models
from skyloupe.gui.common.dialogs import FormDialog, ask_for_file, ask_for_folder, ask_where_to_save
from skyloupe.gui.common.notices import Choices, Notices
from skyloupe.gui.common.progress_runner import ProgressRunner
from skyloupe.gui.common.widgets import label
from skyloupe.gui.downloads.monitor import DownloadMonitor
from skyloupe.inference.hub import HubModel
from skyloupe.inference.hub_mirror import EXAMPLE_MIRROR, HUB, endpoint, save_mirror, without_login
from skyloupe.inference.inventory import hub_model, known_models, missing_defaults
from skyloupe.inference.model_packs import is_pack, write_pack


class DownloadChoices(QObject):
    """Its dialogs open over `parent`, and its banners go to `notices`."""

    def __init__(
        self,
        parent: QWidget,
        notices: Notices,
        monitor: DownloadMonitor,
        *,
        has_buttons: bool = False,
    ) -> None:
        """With `has_buttons`, the parent already offers a mirror, a folder and a pack."""
        super().__init__(parent)
        self._has_buttons = has_buttons
        self._parent, self._notices, self._monitor = parent, notices, monitor
        self._runner = ProgressRunner(parent, notices)
        self._shown: set[str] = set()
        monitor.changed.connect(self._show_problems)
        monitor.downloaded.connect(self._report_download)
        monitor.failed.connect(self._runner.report)
        self._show_problems()

    def choose_mirror(self) -> None:
        if MirrorDialog(self._parent).ask():
            self._monitor.changed.emit()
            self._monitor.try_again()

    def choose_folder(self, model: HubModel | None = None) -> None:
        title = tr("Choose a folder with a model's files")
        if model:
            title = tr("Choose a folder with {files}").format(files=joined(model.files))
        if not (folder := ask_for_folder(self._parent, title)):
            return
        if is_pack(folder):
            self.take(folder)
        elif model := model or self._ask_for_model():
            self.take(folder, [model])

    def choose_pack(self) -> None:
        if file := ask_for_file(self._parent, tr("Open a pack of models"), "", _pack_kind()):
            self.take(file)

    def take(self, path: Path, models: Sequence[HubModel] | None = None) -> None:
        text = tr("Checking and copying the models…")
        self._runner.run(text, partial(import_models, path, models), self._report_import)

    def save_pack(self, models: Sequence[HubModel]) -> None:
        name = Path("skyloupe-models.zip")
        if path := ask_where_to_save(self._parent, tr("Save a pack of models"), name, _pack_kind()):
            text = tr("{path} is saved. On the other machine, drop it onto Skyloupe's window.")

            def write(on_progress: OnProgress) -> None:
                check_pack_name(path, force=True)  # the file dialog has asked
                write_pack(models, path, on_progress)

            self._runner.run(
                tr("Packing the models…"),
                write,
                lambda _: self._runner.report(text.format(path=path), good=True),
            )

    def _ask_for_model(self) -> HubModel | None:
        models = {each.hub.title: each.hub for each in known_models() if each.hub}
        question = tr("Which model is in this folder?")
        title, is_chosen = QInputDialog.getItem(
            self._parent, tr("Models"), question, list(models), editable=False
        )
        return models[title] if is_chosen else None

    def _show_problems(self) -> None:
        monitor = self._monitor
        for repository in self._shown - monitor.problems.keys():
            self._notices.withdraw(repository)
        self._shown = set(monitor.problems)
        for repository, problem in monitor.problems.items():
            model = hub_model(repository)
            other_ways: Choices = {
                tr("Use a mirror…"): self.choose_mirror,
                tr("Choose a folder…"): partial(self.choose_folder, model),
                tr("Open a pack…"): self.choose_pack,
            }
            choices: Choices = {
                tr("Try again"): partial(monitor.download, model),
                **({} if self._has_buttons else other_ways),
                tr("Dismiss"): partial(monitor.dismiss, repository),
            }
            self._notices.post(repository, str(problem), choices)

    def _report_download(self, title: str) -> None:
        text = tr("{model} is downloaded. If a job stopped for lack of it, start that again.")
        self._runner.report(text.format(model=title), good=True)

    def _report_import(self, problems: Problems) -> None:
        taken = [repository for repository, problem in problems.items() if not problem]
        for repository in taken:
            self._monitor.note_arrival(repository)
        lines = [problem for problem in problems.values() if problem]
        is_complete = not lines
        if taken:
            titles = joined(hub_model(repository).title for repository in taken)
            lines.append(tr("Now on this machine: {models}.").format(models=titles))
        if missing := joined(each.hub.title for each in missing_defaults() if each.hub):
            lines.append(tr("The default settings also need: {models}.").format(models=missing))
        self._runner.report("\n".join(lines), good=is_complete)


class MirrorDialog(FormDialog):
    """Saves the mirror when it is accepted, and stays open if the address cannot be used."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, tr("Use a mirror"), tr("Use this address"))
        current = HUB
        with suppress(SkyloupeError):  # saving repairs the setting
            current = without_login(endpoint())
        self.address = QComboBox(editable=True)
        self.address.addItems(list(dict.fromkeys((current, EXAMPLE_MIRROR, HUB))))
        if current == HUB:
            self.address.setCurrentText(EXAMPLE_MIRROR)
        self.problem = label(kind="alarm", wrap=True)
        self.problem.hide()
        question = tr("Download models from this address, in the window and in commands:")
        advice = tr(
            "A mirror is a copy of huggingface.co that someone else runs, so choose one that you "
            "trust. hf-mirror.com is often used in China. No Hugging Face login is sent."
        )
        self.lay_out(label(question), self.address, self.problem, label(advice, "muted", wrap=True))

    def accept(self) -> None:
        try:
            with system_errors():
                save_mirror(self.address.currentText())
        except SkyloupeError as problem:
            self.problem.setText(str(problem))
            self.problem.show()
        else:
            super().accept()


def _pack_kind() -> str:
    return tr("Packs of models") + " (*.zip)"
