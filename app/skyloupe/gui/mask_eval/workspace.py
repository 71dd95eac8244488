"""The Masks tab."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QMenu

from skyloupe.core.colours import model_colour
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import localised, tr
from skyloupe.core.wording import shortened
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.model_layer import BUILT_IN, is_model
from skyloupe.features.comparison.names import use_kept_names
from skyloupe.features.comparison.opening import (
    Source,
    annotator_names,
    default_truth,
    open_scored_layers,
    own_truths,
)
from skyloupe.features.comparison.subsets import WHOLE, Subset
from skyloupe.features.detection.batch import LazyPredictor
from skyloupe.features.detection.saved_maps import Background
from skyloupe.features.mask_eval import plots, presentation
from skyloupe.features.mask_eval.columns import IOU, MEASURES
from skyloupe.features.mask_eval.figure import ImagePick, mask_figure
from skyloupe.features.mask_eval.image_list import MAIN_COLUMNS, describe_progress, image_list
from skyloupe.features.mask_eval.images import ScoredImage, ScoringOptions
from skyloupe.features.mask_eval.inspection import ScorePreview, inspect
from skyloupe.features.mask_eval.live import Watcher
from skyloupe.features.mask_eval.results import MaskScores, score_layers
from skyloupe.features.mask_eval.score_cache import ScoreCache
from skyloupe.features.mask_eval.tables import tables
from skyloupe.features.mask_eval.versus import compare_models
from skyloupe.formats.tables import Record, Table
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.jobs import Task
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.widgets import (
    STRETCH,
    as_menu_text,
    as_tooltip,
    choice_box,
    column,
    label,
    menu_button,
    row,
)
from skyloupe.gui.comparison.figure_dialog import FigurePicker, FigureSource
from skyloupe.gui.comparison.layer_list import LayerList
from skyloupe.gui.comparison.table_view import TableView
from skyloupe.gui.comparison.workspace import ComparisonWorkspace
from skyloupe.gui.detection.service import PredictorService
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.mask_eval.choosers import SubsetChooser, offer_models
from skyloupe.gui.mask_eval.panes import legend_of, lettered, pane_of
from skyloupe.gui.mask_eval.table_options import TableOptions
from skyloupe.gui.mask_eval.truth_poller import TruthPoller, versions_of
from skyloupe.gui.mask_eval.versus_page import ModelsVersusPage
from skyloupe.gui.mask_eval.view_bar import ViewBar
from skyloupe.project.store_watcher import StoreChanges
from skyloupe.reports.versus import Pairing

_SIDE_WIDTH = 480  # holds a name and the main measures


class MasksWorkspace(ComparisonWorkspace[MaskScores]):
    exports = *ComparisonWorkspace.exports, "save_plots", "pick_for_figure", "save_figure"

    def __init__(
        self,
        editor: ImageEditor,
        predictors: PredictorService,
        actions: Actions,
        notices: Notices,
        preferences: Preferences,
    ) -> None:
        layers = LayerList(
            tr("Predictions"), tr("Add or drop a model, or a folder of its maps."), model_colour
        )
        super().__init__(editor, actions, notices, preferences, layers)
        self.truth: Source | None = None
        self.preview: ScorePreview | None = None
        self._match_number = 0
        self._picker: FigurePicker[ImagePick] = FigurePicker(self, self._saver, editor.said.emit)
        self._is_outdated = False  # by a colleague's save
        self._shown: str | None = None  # the image in the viewer, which lags behind `image`
        self._predictors, self._cache = predictors, ScoreCache()
        self._worst: str | None = None  # the image that opened by itself, while scores fill in
        self._poller, self.subsets = TruthPoller(self), SubsetChooser()
        self.images.hides_overflow, self.images.main_columns = True, MAIN_COLUMNS
        self.versus = ModelsVersusPage()
        self.truth_button = menu_button("", self._offer_truths)
        self.table_options = TableOptions(layers, lambda: self.result, actions, preferences)
        self.resize_box = QCheckBox(tr("Resize"))
        self.resize_box.setToolTip(tr("Scale predictions to the size of their truth"))
        self.view_bar = ViewBar(actions)
        self.measure = choice_box(*(localised(each.title) for each in MEASURES))
        self.measure.setCurrentIndex(MEASURES.index(IOU))
        self.measure.setToolTip(tr("The score to plot against target size"))
        head = row(label(tr("Truth"), "heading"), self.truth_button, STRETCH, self.resize_box)
        self.lay_out(column(head, self.subsets), self.view_bar.widget, self.viewer)
        self.setSizes([_SIDE_WIDTH, 1366 - _SIDE_WIDTH])
        self.results.plot_options.append(self.measure)
        self._connect_signals()
        self.restore()

    @property
    def hint(self) -> str:
        return tr(
            "{previous_image} and {next_image} step; {next_unfinished}: next miss or false alarm; "
            "{next_candidate}: next target"
        )

    @property
    def model(self) -> Layer:
        assert self.result
        return self.result.models[self.layers.current]

    @property
    def listed(self) -> TableView:
        return self.versus.items if self.versus.models else self.images

    def set_truth(self, truth: Source) -> None:
        self._show_truth(truth)
        self.subsets.subset = WHOLE
        self._sources_changed()

    def add_overlay_model(self) -> None:
        """Lists the overlay's model, to be scored against the open project's own masks."""
        own = list(own_truths(self.project).values())
        if own and not (self.truth in own or isinstance(self.truth, str)):
            self.set_truth(own[0])
        self._add_model(self._predictors.model or BUILT_IN)

    def take_dropped(self, paths: list[Path]) -> bool:
        others = [path for path in paths if not is_model(path)]
        if others and not super().take_dropped(others):
            return False
        for path in filter(is_model, paths):
            self._add_model(path)
        return True

    def follow_files(self, changes: StoreChanges) -> None:
        super().follow_files(changes)
        if changes.files and self.reads_project and self.commands.active:
            # Not in the middle of a run, which a busy team would keep from ever ending.
            self._is_outdated = True
            if self.is_settled:
                self.compare_quietly()

    def sources(self) -> Sequence[Source | None]:
        return [*self.layers.sources, self.truth]

    def restore(self) -> None:
        kept = sorted(self.project.store.predictions.glob("[!.]*/")) if self.project else []
        self.layers.set_sources(self.recall("predictions") or kept)
        names = annotator_names(self.project) if self.project else []
        truths = [*self.recall("truth"), *(x for x in self.kept.get("annotator", ()) if x in names)]
        self._show_truth(truths[0] if truths else default_truth(self.project))
        self.subsets.subset = Subset(*self.recall_choice("subset"))
        self.versus.pairing = Pairing(*self.recall_choice("versus"))

    def plan(self) -> Callable[[OnProgress, Task], MaskScores] | str:
        self._poller.forget()
        self._is_outdated = False
        if self.truth is None:
            return tr("Choose the truth, at the top left: a folder of masks, or an annotator.")
        self.subsets.list_for(self.truth, self.project)
        if not self.layers.sources:
            return tr("Add a model or a folder of predictions on the left, or drop one here.")
        sources, project = [*self.layers.sources, self.truth], self.project
        subset, segmenter = self.subsets.subset, LazyPredictor(device=self._predictors.device)
        options = ScoringOptions(self.resize_box.isChecked(), self.tolerance.value(), subset)
        names = dict(self._preferences.names)

        def work(on_progress: OnProgress, task: Task) -> MaskScores:
            *models, truth = open_scored_layers(sources, project, segmenter=segmenter)
            use_kept_names(models, names)
            task.post(self._poller.watch, truth, versions_of(truth))
            show = partial(task.post, self.set_result)
            watcher = Watcher(self._cache, Background(task.stop), show)
            return score_layers(models, truth, options, project, on_progress, watcher=watcher)

        return work

    def refresh(self) -> None:
        self._cache = ScoreCache()
        super().refresh()

    def set_result(self, result: MaskScores) -> None:
        """Takes partial results too, but not while they could slow the work in another tab."""
        if result.pending and not self.commands.active:
            return
        before, image = _image_in(self.result, self.image), _image_in(result, self.image)
        if before and image:
            self._update_result(result, before, image)
        else:
            super().set_result(result)
            self._worst = None if image else self.image
        self.enable_exports(not result.pending)
        if self._is_outdated and not result.pending:
            self.compare_quietly()

    def _update_result(self, result: MaskScores, before: ScoredImage, image: ScoredImage) -> None:
        """Replaces the result, and leaves the list and the open image where the user has them."""
        was_partial = bool(self.result and self.result.pending)
        scroll = self.images.verticalScrollBar()
        self.result, position = result, scroll.value()
        if image is not before:
            self.preview = None
        self.show_result(result)
        scroll.setValue(position)
        is_untouched = self.image == self._worst and not self.viewer.is_steered
        if was_partial and is_untouched and (before.pending or not result.pending):
            self._worst = worst = self.images.rows[0]["image"]
            self.open_image(worst)
        elif image is not before:
            is_open = self.viewer.canvas.display and self._shown == self.image
            show = self._redraw_image if is_open else self._show_image
            self.inspect(partial(inspect, result, image), show)

    def show_cancelled(self, message: str) -> None:
        """The scores that have filled in stay."""
        if self.result and self.result.pending:
            self._poller.forget()
            self._progress.offer_to_go_on()
        else:
            super().show_cancelled(message)

    def show_result(self, result: MaskScores) -> None:
        self.layers.follow(result.models)
        self.versus.set_result(result)
        self._show_figures()
        self._show_model()

    def load(self, image: str | None) -> None:
        self.preview = None
        self.versus.items.mark(image)
        if self.result and (scored := _image_in(self.result, image)):
            self.inspect(partial(inspect, self.result, scored), self._show_image)

    def draw(self) -> None:
        level, heat = self.view_bar.threshold.value(), self.commands["heat_map"].isChecked()
        if self.results.charts:
            self.results.charts.mark_level(level + 1)
        if self.preview and self.result:
            together = self.commands["side_by_side"].isChecked()
            models = self.result.models if together else [self.model]
            pair = self.versus.models
            panes = [pane_of(self.preview, x, level, heat=heat) for x in pair or models]
            self.viewer.set_panes(lettered(panes) if pair else panes)
            self.legend.set_keys(legend_of(self.preview, heat=heat))

    def offer_exports(self, menu: QMenu) -> None:
        super().offer_exports(menu)
        self.table_options.offer(menu)

    def enable_exports(self, enabled: bool) -> None:
        super().enable_exports(enabled)
        self.commands.enable(rename_method=self.result)

    def needs_work(self, row: Record) -> bool:
        return bool(row["missed"] or row["false_alarms"])

    def report(self, result: MaskScores, on_progress: OnProgress) -> str:
        versus = compare_models(result, self.versus.pairing, on_progress)
        section = versus.report_section() if versus else None
        return presentation.html_report(result, self.project, section, self.table_options.columns)

    def image_table(self, result: MaskScores) -> Table:
        return presentation.image_table(result)

    def _connect_signals(self) -> None:
        layers = self.layers
        self.commands.connect(
            {
                **dict.fromkeys(("errors", "heat_map", "side_by_side"), self.draw),
                "save_plots": self._save_plots,
                "pick_for_figure": lambda: self._picker.toggle(self._figure_source()),
                "save_figure": lambda: self._picker.save(self._figure_source()),
                "next_model": layers.select_next,
                "next_candidate": lambda: self._zoom_to_match(self._match_number + 1),
                "previous_candidate": lambda: self._zoom_to_match(self._match_number - 1),
                "zoom_to_target": lambda: self._zoom_to_match(self._match_number),
            }
        )
        layers.add_button.menu().aboutToShow.connect(
            lambda: offer_models(layers.add_button.menu(), self._predictors, self._add_model)
        )
        layers.changed.connect(self._sources_changed)
        self.subsets.chosen.connect(self._sources_changed)
        self._progress.resumed.connect(self.compare_quietly)
        self._poller.changed.connect(self.compare_quietly)
        layers.current_changed.connect(self._show_model)
        self.resize_box.toggled.connect(self.compare)
        self.view_bar.threshold.valueChanged.connect(self.draw)
        self.measure.activated.connect(self._show_figures)
        self.table_options.columns_changed.connect(self._show_figures)
        self.table_options.columns_changed.connect(self.remembered)
        self.table_options.renamed.connect(self.compare_quietly)
        self.table_options.renamed.connect(self.remembered)
        self.results.picked.connect(self._select_model)
        self.versus.chosen.connect(partial(self.remember_choice, "versus"))
        self.versus.picked.connect(self.open_image)
        self.versus.models_changed.connect(self.draw)

    def _offer_truths(self, menu: QMenu) -> None:
        for title, truth in own_truths(self.project).items():
            menu.addAction(title, partial(self.set_truth, truth))
        menu.addSeparator()
        self.layers.fill_menu(menu, self.set_truth)

    def _add_model(self, model: Path) -> None:
        if self.truth is None:  # the project may have got its first masks since it opened
            self._show_truth(default_truth(self.project))
        if model not in self.layers.sources:
            self.layers.add(model)
        elif self._progress.is_paused or not self.result:
            self._sources_changed()
        self.layers.set_current(self.layers.sources.index(model))

    def _show_truth(self, truth: Source | None) -> None:
        self.truth = truth
        place = "/".join(truth.parts[-2:]) if isinstance(truth, Path) else truth
        name = shortened(place or tr("Choose"), 28)
        self.truth_button.setText(as_menu_text(f"{name} ▾"))
        self.truth_button.setToolTip(as_tooltip(str(truth)) if truth else "")

    def _sources_changed(self) -> None:
        self.remember_choice("subset", self.subsets.subset)
        self.kept["annotator"] = [self.truth] if isinstance(self.truth, str) else []
        self.remember("predictions", self.layers.sources)
        self.remember("truth", [self.truth])
        self.image = None  # to start again from the worst
        self.compare()

    def _show_figures(self) -> None:
        if result := self.result:
            shown = tables(result, self.table_options.columns)
            charts = plots.charts(result, [MEASURES[self.measure.currentIndex()]], points=True)
            remarks = presentation.remarks(result)
            self.results.show_results(result, shown, charts, remarks, versus=self.versus)

    def _save_plots(self) -> None:
        assert self.result
        charts = plots.all_charts(self.result, [MEASURES[self.measure.currentIndex()]])
        self._saver.save_plots(self.suggest("plots"), charts, self.sources())

    def _figure_source(self) -> FigureSource[ImagePick]:
        assert self.result and self.image
        is_shown = self.preview and self.preview.image.row.name == self.image
        point = self.viewer.canvas.view.centre if is_shown else None
        return FigureSource(
            subject=self.truth,
            current=(self.image, ImagePick(self.image, point)),
            methods=[model.name for model in self.result.models],
            make=partial(mask_figure, self.result),
            suggestion=self.suggest("figure"),
            inputs=self.sources(),
        )

    def _show_model(self) -> None:
        result = self.result
        if result and len(result.models) == len(self.layers.sources):
            self.images.set_table(image_list(result, self.model))
            self.set_headline(describe_progress(result, self.model))
            self.draw()

    def _select_model(self, _image: str, name: str) -> None:
        if self.result:
            self.layers.set_current([model.name for model in self.result.models].index(name))

    def _redraw_image(self, preview: ScorePreview) -> None:
        self.preview = preview
        self.draw()

    def _show_image(self, preview: ScorePreview) -> None:
        self.preview, self._shown = preview, preview.image.row.name
        self.viewer.show_picture(preview.display)
        self.draw()
        self._zoom_to_match(0)
        if place := self.versus.place_in(preview):
            self.viewer.zoom_to(place)
        if preview.picture_problem:
            self.editor.said.emit(preview.picture_problem)

    def _zoom_to_match(self, number: int) -> None:
        if self.preview and (matches := self.preview.matches[self.model]):
            self._match_number = number % len(matches)
            self.viewer.zoom_to(matches[self._match_number][1])


def _image_in(result: MaskScores | None, name: str | None) -> ScoredImage | None:
    return next((x for x in result.images if x.row.name == name), None) if result else None
