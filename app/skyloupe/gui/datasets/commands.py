"""The commands of the Dataset menu: import, correct, split, card and export."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import listed
from skyloupe.features.datasets.correcting import is_correction, take_masks
from skyloupe.features.datasets.counts import ImageCounts, count_images
from skyloupe.features.datasets.export.changes import PAGE
from skyloupe.features.datasets.export.export import export_dataset
from skyloupe.features.datasets.export.importing import copy_linked, import_into
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.features.datasets.splits import presentation as split_presentation
from skyloupe.features.datasets.splits.splitting import (
    SplitConfig,
    SplitResult,
    check_split,
    draw_split,
    save_split,
)
from skyloupe.features.datasets.statistics import presentation
from skyloupe.features.datasets.statistics.card import CARD, card
from skyloupe.features.datasets.statistics.statistics import describe
from skyloupe.formats.layouts.vocabulary import LABEL_SUFFIXES
from skyloupe.formats.splits import SPLIT, split_of
from skyloupe.gui.annotate.item_model import ItemModel
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.common.dialogs import ask_for_file, ask_for_folder, confirm
from skyloupe.gui.common.notices import Choices, Notices
from skyloupe.gui.comparison.background import FileSaver
from skyloupe.gui.datasets.document_viewer import DocumentViewer, viewing_choices
from skyloupe.gui.datasets.export_dialog import ExportDialog
from skyloupe.gui.datasets.split_dialog import SplitDialog
from skyloupe.gui.datasets.statistics_panel import StatisticsPanel
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.dataset import describe_skipped
from skyloupe.project.linked_annotations import LinkedDataset
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import dataset_of
from skyloupe.project.store import VERIFIED, SaveError

_LABEL_PATTERNS = " ".join(f"*{suffix}" for suffix in sorted(LABEL_SUFFIXES))


class DatasetCommands(QObject):
    panel_shown = Signal()
    reopening_wanted = Signal(str)  # as this annotator

    def __init__(
        self,
        parent: QWidget,
        editor: ImageEditor,
        items: ItemModel,
        panel: StatisticsPanel,
        actions: Actions,
        notices: Notices,
    ) -> None:
        super().__init__(parent)
        self._parent, self._editor, self._items = parent, editor, items
        self._panel, self._actions, self._notices = panel, actions, notices
        self._saver = FileSaver(parent, notices)
        self._announced: Project | None = None
        self._handlers: dict[str, Callable[[Project], object]] = {
            "import_folder": self._import_folder,
            "import_file": self._import_file,
            "adopt": lambda project: self._import(partial(copy_linked, project)),
            "correct": self._correct,
            "split": self._split,
            "check_split": self._check_split,
            "card": self._show_card,
            "export": self._export,
        }
        actions.connect(
            {name: partial(self._save_and_run, x) for name, x in self._handlers.items()}
        )
        actions["statistics"].toggled.connect(self._show_panel)
        editor.project_changed.connect(self._follow_project)
        editor.edited.connect(partial(notices.withdraw, "linked"))
        editor.loaded.connect(self._report_skipped)
        self._follow_project()

    def _follow_project(self) -> None:
        project = self._editor.project
        is_allowed = project and project.annotator != VERIFIED and not project.blind_audit
        self._actions.enable(**dict.fromkeys((*self._handlers, "statistics"), is_allowed))
        if not is_allowed:
            self._actions["statistics"].setChecked(False)
        is_linked = project and is_allowed and project.is_linked_annotator
        self._actions.enable(
            adopt=is_linked and project and not is_correction(project),  # it needs the original
            correct=is_allowed and project and not project.store.link,
        )
        if not is_linked:
            self._notices.withdraw("linked")
        elif project and project.linked and project is not self._announced:
            self._announced = project
            self._announce(project, project.linked)

    def _announce(self, project: Project, linked: LinkedDataset) -> None:
        if is_correction(project):
            text = tr(
                "The dataset's masks are your first pass. Fix the wrong ones in the Verify or "
                "Annotate tab, and then export the new version. The original files are only read, "
                "and your fixes are saved in {folder}."
            )
            self._notices.post("linked", text.format(folder=project.store.folder), good=True)
            return
        text = tr_n(
            "Showing the {format} annotations of {count:,} image. Their files are only read, "
            "and your edits are saved in the project.",
            "Showing the {format} annotations of {count:,} images. Their files are only read, "
            "and your edits are saved in the project.",
            len(linked.items),
        ).format(format=linked.dataset.title, count=len(linked.items))
        choices: Choices = {
            tr("Copy them all into the project"): self._actions["adopt"].trigger,
            tr("Dismiss"): partial(self._notices.withdraw, "linked"),
        }
        self._notices.post("linked", text, choices, good=True)

    def _correct(self, project: Project) -> None:
        store, annotator = project.store, project.annotator
        question = tr(
            "This project already holds work. On each image that {name} has not annotated, the "
            "reference mask will count as their finished work. This cannot be undone."
        ).format(name=annotator)
        title, no, yes = tr("Correct the dataset"), tr("Cancel"), tr("Take the masks")
        if store.annotators() and not confirm(self._parent, title, question, no=no, yes=yes):
            return

        def work(_: OnProgress) -> None:
            # Not the open project, whose documents would go on showing no masks.
            fresh = Project(store.media, project=store.folder, annotator=annotator, quick=True)
            take_masks(fresh, project.references.folder if project.references else None)

        def fail(problem: SkyloupeError) -> None:
            elsewhere = {tr("Save the project elsewhere…"): self._actions["save_elsewhere"].trigger}
            choices = elsewhere if isinstance(problem, SaveError) else {}
            self._notices.post("outcome", str(problem), choices | self._dismiss())

        text = tr("Reading the masks…")
        self._saver.run(text, work, lambda _: self.reopening_wanted.emit(annotator), fail)

    def _report_skipped(self) -> None:
        editor = self._editor
        if editor.project and editor.document and not editor.document.problem:
            skipped = editor.project.linked_item(editor.document.item).skipped
            text = describe_skipped(skipped)
            # An image that has only boxes shows a button for this instead.
            if editor.annotation.boxes and not editor.annotation.is_only_boxes:
                hint = with_keys(tr("{outline_boxes} lets SAM outline the imported boxes."))
                text = f"{hint} {text}"
            if text := text.strip():
                editor.said.emit(text)

    def _show_panel(self, shown: bool) -> None:
        self._panel.setVisible(shown)
        if shown:
            self.panel_shown.emit()

    def _save_and_run(self, handler: Callable[[Project], object]) -> None:
        """Saves all edits and then runs a command, since the commands read the files."""
        if project := self._editor.project:
            self._editor.leaving.emit()
            project.save_all()
            if project.unsaved:
                self._notices.post("outcome", tr("Some edits are not saved. Save them first."))
            else:
                handler(project)

    def _report(self, heading: str, result: ExportResult, choices: Choices | None = None) -> None:
        lines = [*result.failed.values(), *result.warnings]
        self._notices.post("outcome", listed(heading, lines), choices, good=not lines)

    def _import_folder(self, project: Project) -> None:
        title = tr("Import a folder of annotations or masks")
        if folder := ask_for_folder(self._parent, title, project.store.media.parent):
            self._import(partial(import_into, project, folder))

    def _import_file(self, project: Project) -> None:
        title = tr("Import a file of annotations")
        kinds = tr("Annotations ({patterns})").format(patterns=_LABEL_PATTERNS)
        if file := ask_for_file(self._parent, title, project.store.media.parent, kinds):
            self._import(partial(import_into, project, file))

    def _import(self, work: Callable[[OnProgress], ExportResult]) -> None:
        def finish(result: ExportResult) -> None:
            self._editor.reload()
            text = tr_n(
                "Imported the annotations of {count:,} image.",
                "Imported the annotations of {count:,} images.",
                len(result.exported),
            )
            self._report(text.format(count=len(result.exported)), result)

        self._saver.run(tr("Importing…"), work, finish)

    def _split(self, project: Project, *, then_export: bool = False) -> None:
        summaries = self._items.summaries
        used = sorted({name for each in summaries.values() for name in each.attributes} - {SPLIT})
        has_split = any(split_of(item, each.attributes) for item, each in summaries.items())
        dialog = SplitDialog(self._parent, used, has_split)
        if dialog.ask():
            work = partial(_split_and_save, project, dialog.config)
            show = partial(self._export_split, project) if then_export else self._show_split
            self._saver.run(tr("Splitting…"), work, show)

    def _check_split(self, project: Project) -> None:
        self._saver.run(
            tr("Looking for leaks…"),
            lambda on_progress: check_split(dataset_of(project), SplitConfig(), on_progress),
            self._show_split,
        )

    def _show_split(self, split: SplitResult) -> None:
        """A new split leaves the user in their tab, since the next step is to export it."""
        choices: dict[str, Callable[[], object]] = {}
        if split.config:
            self._editor.reload()
            choices[tr("Show the balance")] = partial(self._show_in_panel, split)
            choices[tr("Export…")] = self._actions["export"].trigger
        if self._panel.isVisible() or not split.config:
            self._show_in_panel(split)
        good = not (split.leaks or split.problems)
        self._notices.post("outcome", _describe(split), choices | self._dismiss(), good=good)

    def _show_in_panel(self, split: SplitResult) -> None:
        self._actions["statistics"].setChecked(True)
        self.panel_shown.emit()
        self._panel.show_split(split)

    def _export_split(self, project: Project, split: SplitResult) -> None:
        self._editor.reload()
        self._export(project, _describe(split))

    def _dismiss(self) -> dict[str, Callable[[], object]]:
        return {tr("Dismiss"): partial(self._notices.withdraw, "outcome")}

    def _show_card(self, project: Project) -> None:
        def show(text: str) -> None:
            viewer = DocumentViewer(self._parent, tr("Dataset card"))
            viewer.add_button(tr("Save…"), partial(self._save_card, project))
            viewer.show_markdown(text)

        self._saver.run(
            tr("Measuring the dataset…"),
            lambda on_progress: card(describe(dataset_of(project), on_progress=on_progress)),
            show,
        )

    def _save_card(self, project: Project) -> None:
        def text_for(path: Path, on_progress: OnProgress) -> str:
            result = describe(dataset_of(project), on_progress=on_progress)
            if path.suffix.lower() == ".md":
                return card(result)
            arguments = "stats", project.origin, "--project", project.store.folder
            return presentation.statistics_report(result, arguments)

        kinds = "Markdown (*.md)", tr("HTML with plots (*.html)")
        self._saver.save_text(project.store.outside / CARD, kinds, text_for)

    def _export(self, project: Project, note: str = "") -> None:
        self._saver.run(
            tr("Counting the finished images…"),
            lambda on_progress: count_images(dataset_of(project), on_progress),
            partial(self._ask_how_to_export, project, note),
        )

    def _ask_how_to_export(self, project: Project, note: str, counts: ImageCounts) -> None:
        ending = "corrected" if is_correction(project) else "export"
        suggestion = project.store.outside / f"{project.store.media.name}-{ending}"
        names = project.store.annotators()
        dialog = ExportDialog(
            self._parent,
            suggestion,
            counts,
            names,
            can_split=True,
            note=note,
            is_correction=is_correction(project),
        )
        if dialog.ask():
            destination, verified = dialog.destination, dialog.verified.isChecked()
            annotator = dialog.annotator
            export = partial(
                export_dataset,
                destination=destination,
                layout=dialog.chosen,
                include_unfinished=dialog.unfinished.isChecked(),
                verified_only=dialog.is_limited,
                force=dialog.replace.isChecked(),
            )
            self._saver.run(
                tr("Exporting…"),
                lambda on_progress: export(
                    dataset_of(project, annotator, use_verified=verified), on_progress=on_progress
                ),
                partial(self._report_export, destination),
            )
        elif dialog.wants_split:
            self._split(project, then_export=True)

    def _report_export(self, destination: Path, result: ExportResult) -> None:
        files = {tr("Open the card"): destination / result.card} if result.card else {}
        files |= {tr("Show the changes"): destination / PAGE} if result.changes else {}
        choices = viewing_choices(self._parent, self._notices, files) | self._dismiss()
        self._report(result.describe(destination), result, choices)


def _describe(split: SplitResult) -> str:
    return listed(" ".join(split_presentation.remarks(split)), [*split.problems, *split.notices])


def _split_and_save(project: Project, config: SplitConfig, on_progress: OnProgress) -> SplitResult:
    split = draw_split(dataset_of(project), config, on_progress)
    save_split(split, project.store)  # with no way to cancel, since half of a new split would leak
    return split
