"""The base of the Masks and Agreement tabs."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QSpinBox, QSplitter, QWidget

from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.features.comparison.model_folders import is_searchable
from skyloupe.features.comparison.model_layer import BUILT_IN
from skyloupe.features.comparison.opening import FILE_SUFFIXES, Source
from skyloupe.features.comparison.subsets import Subset
from skyloupe.formats.tables import Record, Table, to_csv, writer_for
from skyloupe.gui.canvas.canvas import ZOOM_STEP
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.widgets import Part, column, label, menu_button, panel, row, tool_button
from skyloupe.gui.comparison.background import TABLE_KINDS, FileSaver, ProgressRow
from skyloupe.gui.comparison.layer_list import LayerList
from skyloupe.gui.comparison.legend import Legend
from skyloupe.gui.comparison.results_tabs import ResultsTabs
from skyloupe.gui.comparison.table_view import TableView
from skyloupe.gui.comparison.viewer import Viewer
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.metrics.masks import DEFAULT_TOLERANCE, MAX_TOLERANCE
from skyloupe.project.project import Project
from skyloupe.project.store import VERIFIED
from skyloupe.project.store_watcher import StoreChanges
from skyloupe.reports.results import ComparisonResult
from skyloupe.reports.versus import Pairing

Result = TypeVar("Result", bound=ComparisonResult)


class ComparisonWorkspace(QSplitter, Generic[Result]):
    """Layers and images on the left, one image in the middle, and the set's figures below it.

    It compares only while it is in view. Subclasses implement the methods at the end.
    """

    exports: tuple[str, ...] = "save_report", "save_table", "save_images"  # the Save menu

    remembered = Signal()

    def __init__(
        self,
        editor: ImageEditor,
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
        layers: LayerList,
    ) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self.editor, self.commands, self.notices = editor, actions, notices
        self._preferences = preferences
        self.project: Project | None = None
        self.result: Result | None = None
        self.image: str | None = None
        self.layers, self.images = layers, TableView()
        self.viewer, self.legend, self.results = Viewer(), Legend(), ResultsTabs()
        self.headline = label(wrap=True)
        self.tolerance = QSpinBox(prefix=tr("Tolerance") + " ", suffix=" px", maximum=MAX_TOLERANCE)
        self.tolerance.setValue(DEFAULT_TOLERANCE)
        self.tolerance.setKeyboardTracking(False)
        self.tolerance.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.tolerance.setToolTip(tr("How far apart two outlines may be for boundary F"))
        self._progress, self._saver = ProgressRow(), FileSaver(self, notices)
        self._loading = LatestJob(self)
        self._stale = True
        self._connect()

    def take_dropped(self, paths: list[Path]) -> bool:
        if are_layers := all(x.is_dir() or x.suffix.lower() in FILE_SUFFIXES for x in paths):
            self.layers.add(*paths)
        return are_layers

    def set_bare(self, bare: bool) -> None:
        self.viewer.set_bare(bare)

    def enter(self) -> None:
        """Refreshes the tab when it comes into view."""
        self.viewer.canvas.setFocus()
        if self._stale:
            self.compare()
        else:
            self.draw()

    def compare(self) -> None:
        """Runs the comparison now if the tab is in view, and otherwise when it next is."""
        self._compare(quietly=False)

    def compare_quietly(self) -> None:
        """As `compare`, but the last result stays on screen meanwhile."""
        self._compare(quietly=bool(self.result))

    def _compare(self, *, quietly: bool) -> None:
        self._progress.stop()
        self._stale = not self.commands.active or bool(self.project and self.project.blind_audit)
        if self._stale:
            return
        work = self.plan()
        if not (quietly and callable(work)):
            self._clear(tr("Comparing…") if callable(work) else work)
        if callable(work):
            self._progress.run_task(work, self.set_result, self._clear, self.show_cancelled)

    def refresh(self) -> None:
        """Reads everything again."""
        self.compare()

    def show_cancelled(self, message: str) -> None:
        self._clear(message)

    def offer_exports(self, menu: QMenu) -> None:
        menu.addActions([self.commands[name] for name in self.exports])

    def enable_exports(self, enabled: bool) -> None:
        self.commands.enable(**dict.fromkeys(self.exports, enabled))

    def open_image(self, image: str) -> None:
        self.image = image
        self.images.mark(image)
        if self.results.charts:
            self.results.charts.mark_image(image)
        self.load(image)

    def inspect(self, read: Callable[[], Any], show: Callable[[Any], object]) -> None:
        self._loading.submit(
            lambda _: read(), show, lambda problem: self.viewer.show_picture(None, str(problem))
        )

    @property
    def listed(self) -> TableView:
        """The list whose order the keys follow."""
        return self.images

    def step(self, direction: int, *, to_problem: bool = False) -> bool:
        """Opens the next listed image, if there is one. The search for a problem wraps."""
        ahead = (self.images if to_problem else self.listed).after(self.image, direction)
        if to_problem:
            around = ahead + self.images.after(None, direction)
            ahead = [row for row in around if row["image"] != self.image and self.needs_work(row)]
        if ahead:
            self.open_image(ahead[0]["image"])
        elif to_problem:
            self.editor.said.emit(tr("No other image needs work"))
        else:
            last, first = tr("This is the last image"), tr("This is the first image")
            self.editor.said.emit(last if direction > 0 else first)
        return bool(ahead)

    def set_headline(self, lines: Sequence[str]) -> None:
        assert self.result
        self.headline.setText("\n".join([*lines, *self.result.warnings()]))
        self.headline.show()

    @property
    def kept(self) -> dict[str, list[str]]:
        """This project's part of the preferences."""
        return self._preferences.folders.setdefault(self._project_key, {})

    def recall(self, role: str) -> list[Source]:
        """The folders that were compared in this project last time."""
        folders = self._preferences.folders.get(self._project_key, {}).get(role, [])
        return [x for x in map(Path, folders) if x.exists() or is_searchable(x) or x == BUILT_IN]

    def remember(
        self, role: str, sources: Sequence[Source | None], place: Path | None = None
    ) -> None:
        folders = [str(source) for source in sources if isinstance(source, Path)]
        self._preferences.folders.setdefault(str(place or self._project_key), {})[role] = folders
        self.remembered.emit()

    def remember_choice(self, role: str, choice: Subset | Pairing) -> None:
        self.kept[role] = [name or "" for name in astuple(choice)]
        self.remembered.emit()

    def recall_choice(self, role: str) -> list[str | None]:
        """The fields of the choice that was made in this project last time."""
        return [name or None for name in self.kept.get(role, ())]

    def suggest(self, name: str) -> Path:
        """A default path for a file to save: beside the project, and not among its images."""
        folders = [source.parent for source in self.sources() if isinstance(source, Path)]
        return (self.project.store.outside if self.project else (Path.home(), *folders)[-1]) / name

    def lay_out(self, head: Part, tools: QWidget, centre: QWidget, *view_actions: str) -> None:
        parts = head, self.layers, self._progress, self.headline, self.images
        side = column(*parts, margin=8, grow=self.images)
        buttons = (tool_button(self.commands[x]) for x in (*view_actions, "fit", "zoom_to_target"))
        under = row(self.legend, *buttons, spacing=2, grow=self.legend)
        top = column(tools, centre, under, spacing=0, grow=centre)
        middle = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        middle.addWidget(panel(top))
        middle.addWidget(self.results)
        middle.setStretchFactor(0, 1)
        middle.setSizes([460, 230])
        save = menu_button(tr("Save"), self.offer_exports)
        corner = row(self.tolerance, tool_button(self.commands["refresh"]), save)
        self.results.setCornerWidget(panel(corner))
        self.addWidget(panel(side))
        self.addWidget(middle)
        self.setStretchFactor(1, 1)
        self.setSizes([384, 982])
        self._clear("")

    @property
    def _project_key(self) -> str:
        return str(self.project.store.media) if self.project else ""

    def _connect(self) -> None:
        editor, viewer = self.editor, self.viewer
        self.commands.connect(
            {
                "previous_image": lambda: self.step(-1),
                "next_image": lambda: self.step(1),
                "previous_unfinished": lambda: self.step(-1, to_problem=True),
                "next_unfinished": lambda: self.step(1, to_problem=True),
                "fit": viewer.fit,
                "zoom_in": lambda: viewer.canvas.zoom_by(ZOOM_STEP),
                "zoom_out": lambda: viewer.canvas.zoom_by(1 / ZOOM_STEP),
                "add_folder": lambda: self.layers.choose_folder(self.layers.add),
                "refresh": self.refresh,
                "save_report": self._save_report,
                "save_table": self._save_table,
                "save_images": self._save_images,
            }
        )
        self.tolerance.valueChanged.connect(self.compare)
        self.images.picked.connect(self.open_image)
        self.results.picked.connect(lambda image, _: self.open_image(image))
        editor.project_changed.connect(self._on_project_changed)
        editor.edited.connect(self._on_edit)
        editor.renamed.connect(self.compare)
        editor.files_changed.connect(self.follow_files)
        editor.enhancement_changed.connect(lambda: viewer.set_enhancement(editor.enhancement))

    def _on_project_changed(self) -> None:
        project = self.editor.project
        if project and project is not self.project and project.annotator != VERIFIED:
            self.project = self.layers.project = project
            self.image = None
            self._clear("")
            self.restore()
            self.compare()

    def follow_files(self, changes: StoreChanges) -> None:
        """Somebody has saved, perhaps in this window."""
        if changes.files and not self.commands.active:
            self._on_edit()

    @property
    def is_settled(self) -> bool:
        """Whether the tab is in view, and no comparison is under way."""
        return self.commands.active and not self._stale and self._progress.isHidden()

    @property
    def reads_project(self) -> bool:
        """Whether an edit in the project can change the result."""
        roots = self.project.store.roots if self.project else ()
        return any(isinstance(x, str) or (x and x.resolve() in roots) for x in self.sources())

    def _on_edit(self) -> None:
        if (self.reads_project or not self.result) and self.editor.project is self.project:
            self._stale = True

    def _clear(self, message: str) -> None:
        self.result = None
        self._loading.cancel()
        self.images.set_table(Table("", [], []))
        self.viewer.show_picture(None, message)
        self.legend.clear()
        for widget in (self.results, self.headline):
            widget.hide()
        self.enable_exports(False)
        self.load(None)

    def set_result(self, result: Result) -> None:
        self.result = result
        self.results.show()
        self.enable_exports(True)
        self.show_result(result)
        names = [row["image"] for row in self.images.rows]
        self.open_image(self.image if self.image and self.image in names else names[0])

    def _save_report(self) -> None:
        self._save_text(
            "report.html", ["HTML (*.html)"], lambda x, _, on_progress: self.report(x, on_progress)
        )

    def _save_table(self) -> None:
        table = self.results.table
        self._save_text("table", TABLE_KINDS, lambda _result, path, _: writer_for(path)(table))

    def _save_images(self) -> None:
        self._save_text("images.csv", TABLE_KINDS[:1], lambda x, *_: to_csv(self.image_table(x)))

    def _save_text(
        self, name: str, kinds: Sequence[str], text_of: Callable[[Result, Path, OnProgress], str]
    ) -> None:
        if result := self.result:
            text_for = partial(text_of, result)
            self._saver.save_text(self.suggest(name), kinds, text_for, self.sources())

    @property
    def hint(self) -> str:
        """The keys, for the status bar."""
        raise NotImplementedError

    def sources(self) -> Sequence[Source | None]:
        return self.layers.sources

    def restore(self) -> None:
        """Chooses the layers for a project that has just opened."""
        raise NotImplementedError

    def plan(self) -> Callable[[OnProgress, Task], Result] | str:
        """The comparison to run in the background, or what the user must do first."""
        raise NotImplementedError

    def show_result(self, result: Result) -> None:
        raise NotImplementedError

    def load(self, image: str | None) -> None:
        raise NotImplementedError

    def draw(self) -> None:
        raise NotImplementedError

    def needs_work(self, row: Record) -> bool:
        raise NotImplementedError

    def report(self, result: Result, on_progress: OnProgress) -> str:
        raise NotImplementedError

    def image_table(self, result: Result) -> Table:
        raise NotImplementedError
