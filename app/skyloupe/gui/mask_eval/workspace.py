"""The Masks tab."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QCheckBox, QToolBar

from skyloupe.core.colours import model_colour
from skyloupe.core.progress import OnProgress
from skyloupe.core.wording import shortened
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.opening import Source, default_truth, open_scored_layers
from skyloupe.features.mask_eval import presentation
from skyloupe.features.mask_eval.images import THRESHOLD, ScoringOptions
from skyloupe.features.mask_eval.inspection import ScorePreview, inspect
from skyloupe.features.mask_eval.results import MaskScores, score_layers
from skyloupe.formats.tables import Record, Table
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.common.widgets import (
    STRETCH,
    as_menu_text,
    as_tooltip,
    choice_box,
    label,
    menu_button,
    panel,
    row,
    slider,
    tool_bar,
)
from skyloupe.gui.comparison.layer_list import LayerList
from skyloupe.gui.comparison.workspace import ComparisonWorkspace
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.gui.mask_eval.panes import describe_threshold, legend_of, pane_of


class MasksWorkspace(ComparisonWorkspace[MaskScores]):
    hint = (
        "{previous_image} and {next_image} step; {next_unfinished}: next miss or false alarm; "
        "{next_candidate}: next target"
    )

    def __init__(
        self, editor: ImageEditor, actions: Actions, notices: Notices, preferences: Preferences
    ) -> None:
        layers = LayerList(
            "Predictions", "Add or drop a folder of maps for each model.", model_colour
        )
        super().__init__(editor, actions, notices, preferences, layers)
        self.truth: Source | None = None
        self.preview: ScorePreview | None = None
        self._match_number = 0
        self.truth_button = menu_button("", lambda menu: layers.fill_menu(menu, self.set_truth))
        self.resize_box = QCheckBox("Resize")
        self.resize_box.setToolTip("Scale predictions to the size of their truth")
        self.threshold, self._threshold_text = slider(0, 254, "Threshold"), label()
        self.measure = choice_box(*(column.title for column in presentation.MEASURES))
        self.measure.setCurrentText(presentation.IOU.title)
        self.measure.setToolTip("The score to plot against target size")
        head = row(label("Truth", "heading"), self.truth_button, STRETCH, self.resize_box)
        self.lay_out(head, self._build_toolbar(), self.viewer)
        self.corner.insertWidget(0, self.measure)
        self._connect_signals()
        self.threshold.setValue(THRESHOLD)
        self.restore()

    @property
    def model(self) -> Layer:
        assert self.result
        return self.result.models[self.layers.current]

    def set_truth(self, truth: Source) -> None:
        self._show_truth(truth)
        self._sources_changed()

    def sources(self) -> Sequence[Source | None]:
        return [*self.layers.sources, self.truth]

    def restore(self) -> None:
        kept = sorted(self.project.store.predictions.glob("[!.]*/")) if self.project else []
        self.layers.set_sources(self.recall("predictions") or kept)
        self._show_truth(next(iter(self.recall("truth")), default_truth(self.project)))

    def plan(self) -> Callable[[OnProgress], MaskScores] | str:
        if self.truth is None:
            return "Choose the truth, at the top left: a folder of masks, or an annotator."
        if not self.layers.sources:
            return "Add a folder of predictions on the left, or drop one here."
        sources, project = [*self.layers.sources, self.truth], self.project
        options = ScoringOptions(self.resize_box.isChecked(), self.tolerance.value())

        def work(on_progress: OnProgress) -> MaskScores:
            *models, truth = open_scored_layers(sources, project)
            return score_layers(models, truth, options, project, on_progress)

        return work

    def show_result(self, result: MaskScores) -> None:
        self.layers.follow(result.models)
        self._show_figures()
        self._show_model()

    def load(self, image: str | None) -> None:
        self.preview = None
        if self.result:
            scored = next(each for each in self.result.images if each.row.name == image)
            self.inspect(partial(inspect, self.result, scored), self._show_image)

    def draw(self) -> None:
        level, heat = self.threshold.value(), self.commands["heat_map"].isChecked()
        self._threshold_text.setText(describe_threshold(level))
        if self.results.charts:
            self.results.charts.mark_level(level + 1)
        if self.preview and self.result:
            together = self.commands["side_by_side"].isChecked()
            models = self.result.models if together else [self.model]
            self.viewer.set_panes([pane_of(self.preview, x, level, heat=heat) for x in models])
            self.legend.set_keys(legend_of(self.preview, heat=heat))

    def needs_work(self, row: Record) -> bool:
        return bool(row["missed"] or row["false_alarms"])

    def report(self, result: MaskScores) -> str:
        return presentation.html_report(result, self.project)

    def image_table(self, result: MaskScores) -> Table:
        return presentation.image_table(result)

    def _build_toolbar(self) -> QToolBar:
        bar, views = tool_bar(), QActionGroup(self)
        for name in ("errors", "heat_map"):
            views.addAction(self.commands[name])
        self.commands["errors"].setChecked(True)
        self.commands.add_to(bar, ["errors", "heat_map"], ["side_by_side"])
        bar.addSeparator()
        self.threshold.setFixedWidth(220)
        self.threshold.setToolTip("For the view only. The tables stay at 0.5.")
        parts = label("Threshold", "muted"), self.threshold, self._threshold_text
        bar.addWidget(panel(row(*parts, STRETCH, margin=8)))
        return bar

    def _connect_signals(self) -> None:
        layers = self.layers
        self.commands.connect(
            {
                **dict.fromkeys(("errors", "heat_map", "side_by_side"), self.draw),
                "next_model": layers.select_next,
                "next_candidate": lambda: self._zoom_to_match(self._match_number + 1),
                "previous_candidate": lambda: self._zoom_to_match(self._match_number - 1),
                "zoom_to_target": lambda: self._zoom_to_match(self._match_number),
            }
        )
        layers.changed.connect(self._sources_changed)
        layers.current_changed.connect(self._show_model)
        self.resize_box.toggled.connect(self.compare)
        self.threshold.valueChanged.connect(self.draw)
        self.measure.activated.connect(self._show_figures)
        self.results.picked.connect(self._select_model)
        self.results.currentChanged.connect(
            lambda: self.measure.setVisible(self.results.currentWidget() is self.results.charts)
        )

    def _show_truth(self, truth: Source | None) -> None:
        self.truth = truth
        place = "/".join(truth.parts[-2:]) if isinstance(truth, Path) else truth
        name = shortened(place or "Choose", 28)
        self.truth_button.setText(as_menu_text(f"{name} ▾"))
        self.truth_button.setToolTip(as_tooltip(str(truth)) if truth else "")

    def _sources_changed(self) -> None:
        self.remember("predictions", self.layers.sources)
        self.remember("truth", [self.truth])
        self.image = None  # to start again from the worst
        self.compare()

    def _show_figures(self) -> None:
        if result := self.result:
            tables = presentation.tables(result)
            charts = presentation.charts(result, presentation.MEASURES[self.measure.currentIndex()])
            self.results.show_results(result, tables, charts, presentation.remarks(result))

    def _show_model(self) -> None:
        result = self.result
        if result and len(result.models) == len(self.layers.sources):
            self.images.set_table(presentation.image_table(result, self.model))
            self.set_headline(presentation.remarks(result, self.model))
            self.draw()

    def _select_model(self, _image: str, name: str) -> None:
        if self.result:
            self.layers.set_current([model.name for model in self.result.models].index(name))

    def _show_image(self, preview: ScorePreview) -> None:
        self.preview = preview
        self.viewer.show_picture(preview.display)
        self.draw()
        self._zoom_to_match(0)
        if preview.picture_problem:
            self.editor.said.emit(preview.picture_problem)

    def _zoom_to_match(self, number: int) -> None:
        if self.preview and (matches := self.preview.matches[self.model]):
            self._match_number = number % len(matches)
            self.viewer.zoom_to(matches[self._match_number][1])
