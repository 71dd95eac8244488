"""The Agreement tab."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.features.agreement import presentation
from skyloupe.features.agreement.adjudication import Adjudication, item_of, read_verdicts
from skyloupe.features.agreement.audit import score_audit
from skyloupe.features.agreement.inspection import AgreementPreview, inspect
from skyloupe.features.agreement.results import Agreement, ComparedImage, compare_layers
from skyloupe.features.agreement.verdicts import ReviewStatus
from skyloupe.features.comparison.opening import Source, open_layers
from skyloupe.formats.tables import Record, Table
from skyloupe.gui.agreement.audit_panel import AuditPanel
from skyloupe.gui.agreement.case_panel import CasePanel
from skyloupe.gui.agreement.panes import overlay_pane, side_by_side_panes
from skyloupe.gui.agreement.queue import ReviewQueue, letter_of, lettered
from skyloupe.gui.agreement.verdict_bar import VerdictBar
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.catch_up import CatchUp
from skyloupe.gui.common.jobs import Task
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.widgets import panel, row
from skyloupe.gui.comparison.layer_list import LayerList
from skyloupe.gui.comparison.workspace import ComparisonWorkspace
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.store import Store
from skyloupe.project.store_watcher import StoreChanges
from skyloupe.project.stored_files import AUDITS, VERIFIED_FOLDER

_Statuses = dict[ComparedImage, ReviewStatus]


class AgreementWorkspace(ComparisonWorkspace[Agreement]):
    images_wanted = Signal(Path)  # a folder to open as the project

    def __init__(
        self, editor: ImageEditor, actions: Actions, notices: Notices, preferences: Preferences
    ) -> None:
        layers = LayerList(tr("Annotators"), tr("Add annotators, or folders of their masks."))
        super().__init__(editor, actions, notices, preferences, layers)
        self.queue = ReviewQueue(self)
        self.audits = AuditPanel(actions, notices)
        self.cases = CasePanel(self.queue)
        self.bar = VerdictBar(self.queue, actions)
        self.images.hides_overflow = True
        self._customised = False
        self._wanted: str | None = None  # the item to open once the comparison is ready
        self._statuses: dict[ComparedImage, ReviewStatus] = {}
        self._new_masks = CatchUp(self, self._plan_comparison, self._update_result)
        self._new_verdicts = CatchUp(self, self._plan_statuses, self._update_statuses)
        centre = row(self.viewer, self.cases, spacing=0, grow=self.viewer)
        self.lay_out(self.audits, self.bar, panel(centre), "hide_names", "side_by_side")
        self._connect_signals()
        self.restore()

    @property
    def hint(self) -> str:
        return tr(
            "Each verdict has a key; {next_candidate}: next person; "
            "{next_unfinished}: next open image"
        )

    @property
    def preview(self) -> AgreementPreview | None:
        return self.queue.preview

    def take_dropped(self, paths: list[Path]) -> bool:
        if self.audits.audit and paths[0].suffix == ".zip":
            self.audits.import_package(paths[0])
            return True
        return super().take_dropped(paths)

    def enter(self) -> None:
        super().enter()
        self._catch_up()

    def compare(self) -> None:
        self._new_masks.clear()
        self._new_verdicts.clear()
        super().compare()

    def follow_files(self, changes: StoreChanges) -> None:
        verdicts = {file for file in changes.files if file.folder == VERIFIED_FOLDER}
        audits = (path for path in changes.others if path.startswith(f"{AUDITS}/"))
        self._new_verdicts.add(file.item for file in verdicts)
        self._new_masks.add([*audits, *(file.item for file in changes.files - verdicts)])

    def show_item(self, item: str) -> None:
        """Compares the project's annotators, and opens one of its images."""
        assert self.project
        self._wanted, self._customised = item, True
        self.audits.leave_audit()
        self.layers.set_sources(self.project.store.annotators())
        self._restart()

    def restore(self) -> None:
        self.queue.adjudication = Adjudication(self.project) if self.project else None
        self.audits.set_project(self.project)
        self._list_layers()

    def plan(self) -> Callable[[OnProgress, Task], Agreement] | str:
        self.audits.refresh()
        if not self._customised and self._usual_sources() != self.layers.sources:
            self._list_layers()  # somebody new has started
        project, audit, sources = self.project, self.audits.audit, list(self.layers.sources)
        tolerance = self.tolerance.value()
        if len(sources) < 2:
            return tr(
                "Add two or more annotators or folders of masks on the left.\n\n"
                "Or start an audit, to have a sample annotated a second time.\n\n"
                "For tracks on video, press Compare annotators in the Tracks tab."
            )

        def work(on_progress: OnProgress, _: Task) -> Agreement:
            if project and audit:
                return score_audit(project, audit, tolerance=tolerance, on_progress=on_progress)
            layers = open_layers(sources, project)
            return compare_layers(layers, project, tolerance=tolerance, on_progress=on_progress)

        return work

    def show_result(self, result: Agreement) -> None:
        if self._wanted and self.project:
            rows = (image.row for image in result.current.images)
            names = (row.name for row in rows if item_of(row, self.project) == self._wanted)
            self.image, self._wanted = next(names, None), None
        self.queue.show(None, result.current.layers)
        self._show_figures(result)
        self._catch_up()

    def _show_figures(self, result: Agreement) -> None:
        current = result.current  # an audit's figures are frozen, but verdicts are on today's masks
        verdicts = read_verdicts(current, self.project)
        self._statuses = {image: status for image, (status, _) in verdicts.items()}
        self.layers.set_names([lettered(letter_of(i), x) for i, x in enumerate(result.layers)])
        tables, remarks = presentation.tables(result), presentation.remarks(result)
        self.results.show_results(result, tables, presentation.charts(result), remarks)
        self._hide_names()

    def load(self, image: str | None) -> None:
        self.queue.show(None)
        self.notices.withdraw("verdicts")
        if self.result:
            current = self.result.current
            compared = next(each for each in current.images if each.row.name == image)
            self.inspect(partial(inspect, compared, current.layers), self._show_image)

    def draw(self) -> None:
        if self.preview:
            side_by_side = self.commands["side_by_side"].isChecked()
            panes, legend = (side_by_side_panes if side_by_side else overlay_pane)(self.queue)
            self.viewer.set_panes(panes)
            self.legend.set_keys(legend)

    def needs_work(self, row: Record) -> bool:
        return bool(row["verdict"] and row["verdict"].needs_verdict)

    def report(self, result: Agreement, on_progress: OnProgress) -> str:
        return presentation.html_report(result, self.project)

    def image_table(self, result: Agreement) -> Table:
        return presentation.image_table(result.current, self._statuses)

    def advance(self) -> None:
        """Goes to the next person who needs a verdict, in this image or another."""
        if self.queue.document and self.queue.document.problem:
            return
        if self.queue.review_status.needs_verdict and self.queue.open_cases:
            self.queue.choose(self.queue.open_cases[0])
        elif not self.step(1, to_problem=True):
            self.editor.said.emit(tr("The queue is done. Export now uses the verified masks."))

    def _connect_signals(self) -> None:
        queue = self.queue
        self.commands.connect(
            {
                "next_candidate": lambda: queue.step(1),
                "previous_candidate": lambda: queue.step(-1),
                "zoom_to_target": self._zoom,
                "side_by_side": self.draw,
                "hide_names": self._hide_names,
                "undo": lambda: self._undo_or_redo(redo=False),
                "redo": lambda: self._undo_or_redo(redo=True),
            }
        )
        self.layers.changed.connect(self._layers_changed)
        self.audits.chosen.connect(self._audit_chosen)
        self.bar.given.connect(self.editor.changed)  # which reports a verdict that was not saved
        self.bar.settled.connect(self.advance)
        queue.changed.connect(self.draw)
        queue.changed.connect(self._update_status)
        queue.case_changed.connect(self._zoom)

    def _list_layers(self) -> None:
        self._customised = False
        self.layers.set_sources(self._usual_sources(), editable=not self.audits.audit)

    def _usual_sources(self) -> list[Source]:
        if audit := self.audits.audit:
            return [audit.annotator, audit.auditor]
        return self.recall("annotators") or [
            *(self.project.store.annotators() if self.project else ())
        ]

    def _audit_chosen(self) -> None:
        self._list_layers()
        self._restart()

    def _layers_changed(self) -> None:
        self._customised = True
        self.audits.leave_audit()
        self.layers.set_sources(self.layers.sources)
        self.remember("annotators", self.layers.sources)
        self._restart()

    def _restart(self) -> None:
        self.image = None
        if self.queue.adjudication:
            self.queue.adjudication.clear()
        self.compare()

    def _hide_names(self) -> None:
        hidden = self.commands["hide_names"].isChecked()
        for part in (self.audits, self.layers):
            part.setVisible(not hidden)
        self.results.setVisible(self.result is not None and not hidden)
        self.queue.hide_names(hidden)
        self._list_images()

    def _list_images(self) -> None:
        if self.result is None:
            return
        table = self.image_table(self.result)
        if self.queue.names_hidden:
            pairs = (column.key for column in table.columns if column.key.startswith("iou:"))
            table = table.without(*pairs, "problem")
        self.images.set_table(table)
        self._write_headline()

    def _set_status(self, image: ComparedImage, status: ReviewStatus) -> None:
        """Updates one row. Rebuilding a table of thousands of rows would slow each key press."""
        if self._statuses[image] != status:
            self._statuses[image] = status
            self.images.change_row(image.row.name, verdict=status)
            self._write_headline()

    def _write_headline(self) -> None:
        if self.result is None:  # a verdict was undone during a new comparison
            return
        waiting = [status.needs_verdict for x, status in self._statuses.items() if not x.boxed]
        text = tr("Waiting for a verdict: {count:,} of {total:,}.")
        left = text.format(count=sum(waiting), total=len(waiting))
        self.set_headline([presentation.headline(self.result), *([left] if waiting else [])])

    def _show_image(self, preview: AgreementPreview) -> None:
        self.viewer.show_picture(preview.display)
        self.queue.show(preview, self.result.current.layers if self.result else ())
        folder = next((layer.pictures for layer in preview.masks if layer.pictures), None)
        if preview.picture_problem:
            text = tr("{problem}. Verdicts need the image.")
            self.editor.said.emit(text.format(problem=preview.picture_problem))
        elif preview.has_boxes:
            self.editor.said.emit(tr("Verdicts need masks, and this image has boxes."))
        elif self.queue.document is None and folder:
            text = tr("Verdicts are kept in a project. To give them, open {folder} as one.")
            text = text.format(folder=folder)
            self.notices.post("verdicts", text, {tr("Open it"): partial(self._open_images, folder)})

    def _open_images(self, folder: Path) -> None:
        self.remember("annotators", self.layers.sources, Store.open(folder).media)
        self.images_wanted.emit(folder)

    def _zoom(self) -> None:
        queue = self.queue
        if queue.case:
            whole = self.commands["whole_image"].isChecked()
            boxes = [case.extent.box for case in (queue.cases if whole else [queue.case])]
            self.viewer.zoom_to(Box.hull_of(boxes))

    def _update_status(self) -> None:
        if self.preview and self.queue.document:
            self._set_status(self.preview.image, self.queue.review_status)

    def _catch_up(self) -> None:
        self._new_masks.resume()
        self._new_verdicts.resume()

    def _plan_comparison(self, _: set[str]) -> Callable[[Task], Agreement] | None:
        work = self.plan() if self.is_settled else ""
        return (lambda task: work(task.watch, task)) if callable(work) else None

    def _update_result(self, items: set[str], result: Agreement) -> None:
        """Shows a newer result, and leaves the image on screen alone unless it has changed."""
        old, preview = self.result, self.preview
        if not self.commands.active:  # a redrawing may be under way
            self._new_masks.add(items)
        elif not (old and preview):
            self.set_result(result)
        elif _contents(old.current) != _contents(result.current):
            name = preview.image.row.name
            image = next((x for x in result.current.images if x.row.name == name), None)
            if image and _content(old.current, preview.image) == _content(result.current, image):
                self.result, self.queue.preview = result, replace(preview, image=image)
                self._show_figures(result)
            else:
                self.set_result(result)
                self.editor.said.emit(tr("Compared again, since a colleague has saved"))

    def _plan_statuses(self, items: set[str]) -> Callable[[Task], _Statuses] | None:
        if not (self.is_settled and (project := self.project) and self.result):
            return None
        images = [x for x in self.result.current.images if item_of(x.row, project) in items]
        part = replace(self.result.current, images=images)
        return lambda _: {x: status for x, (status, _) in read_verdicts(part, project).items()}

    def _update_statuses(self, items: set[str], statuses: _Statuses) -> None:
        if (document := self.queue.document) and document.item in items and self.commands.active:
            document.refresh()
            self.queue.changed.emit()
        shown = self.preview and self.preview.image  # whose status may be newer than the files'
        others = {x: y for x, y in statuses.items() if x is not shown}
        if changed := {x: y for x, y in others.items() if self._statuses.get(x, y) != y}:
            self._statuses |= changed
            self._list_images()

    def _undo_or_redo(self, *, redo: bool) -> None:
        assert self.project and self.queue.adjudication
        try:
            step = self.queue.adjudication.redo() if redo else self.queue.adjudication.undo()
        except SkyloupeError as problem:
            self.notices.post("outcome", str(problem))
            return
        finally:
            self.editor.changed.emit()
            self.queue.changed.emit()
        for image in self._statuses:
            if step and item_of(image.row, self.project) == step.document.item:
                self._set_status(image, self.queue.adjudication.review_status(step.document, image))
                self.open_image(image.row.name)


def _content(result: Agreement, image: ComparedImage) -> object:
    """What is the same in two results, unless somebody has changed the image's masks."""
    return result.item(image), image.disputes


def _contents(result: Agreement) -> object:
    return [x.name for x in result.layers], [_content(result, x) for x in result.images]
