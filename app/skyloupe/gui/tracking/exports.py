"""Everything that the Tracks tab can save."""

from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from skyloupe.core.keyframes import TARGET
from skyloupe.core.progress import OnProgress
from skyloupe.core.track import runs_of
from skyloupe.core.translation import english, tr
from skyloupe.features.datasets.counts import count_frames
from skyloupe.features.datasets.export.conversion import convert
from skyloupe.features.datasets.export.result import ExportResult
from skyloupe.features.datasets.export.videos import describe_gaps, export_labels
from skyloupe.features.tracking import plots, presentation
from skyloupe.features.tracking.export_guard import exporting, inputs_of
from skyloupe.features.tracking.figure import FramePick, track_figure
from skyloupe.features.tracking.rendering import export_clip
from skyloupe.features.tracking.report import tracks_report
from skyloupe.features.tracking.review import Review
from skyloupe.features.tracking.versus import compare_trackers
from skyloupe.formats.tables import Table, writer_for
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.dialogs import confirm
from skyloupe.gui.comparison.background import TABLE_KINDS, FileSaver
from skyloupe.gui.comparison.figure_dialog import FigurePicker, FigureSource
from skyloupe.gui.comparison.results_tabs import ResultsTabs
from skyloupe.gui.datasets.export_dialog import ExportDialog
from skyloupe.gui.tracking.lists import Lists
from skyloupe.gui.tracking.player import Player
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.table_options import TableOptions


class Exports:
    def __init__(
        self,
        state: ReviewState,
        player: Player,
        lists: Lists,
        results: ResultsTabs,
        saver: FileSaver,
        actions: Actions,
        table_options: TableOptions,
    ) -> None:
        self._parent, self._table_options = results, table_options
        self._state, self._player, self._saver, self._actions = state, player, saver, actions
        picker: FigurePicker[FramePick] = FigurePicker(results, saver, state.said.emit)
        self._handlers = {
            "save_report": self._save_report,
            "save_table": lambda: self._save_table(results.table, TABLE_KINDS),
            "save_images": lambda: self._save_table(presentation.sequence_table(self._review)),
            "save_list": lambda: self._save_table(lists.table),
            "save_plots": self._save_plots,
            "pick_for_figure": lambda: picker.toggle(self._figure_source()),
            "save_figure": lambda: picker.save(self._figure_source()),
            "save_clip": self._save_clip,
            "save_labels": self._save_labels,
            "export_frames": self._export_frames,
        }
        actions.connect(self._handlers)
        actions.describe(save_images=tr("Save every sequence's scores as CSV…"))
        state.changed.connect(self._refresh)
        self._refresh()

    def offer(self, menu: QMenu) -> None:
        menu.addActions([self._actions[name] for name in self._handlers])
        self._table_options.offer(menu)

    @property
    def _review(self) -> Review:
        assert self._state.review
        return self._state.review

    def _suggest(self, name: str) -> Path:
        return self._review.truth.store.outside / name

    def _refresh(self) -> None:
        state = self._state
        self._actions.enable(**dict.fromkeys(self._handlers, state.runs))
        filmed = state.tracks and state.sequence and state.sequence.recording.media
        self._actions.enable(
            save_list=state.review,
            save_labels=state.tracks,
            pick_for_figure=filmed,
            save_figure=filmed,
            save_clip=filmed,
            export_frames=filmed,
        )

    def _save_report(self) -> None:
        review, pairing = self._review, self._state.pairing
        choice = self._table_options.choice(review)
        self._saver.save_text(
            self._suggest("report.html"),
            ["HTML (*.html)"],
            lambda *_: tracks_report(review, compare_trackers(review, pairing), choice),
            inputs_of(review),
        )

    def _save_table(self, table: Table, kinds: tuple[str, ...] = TABLE_KINDS[:1]) -> None:
        suggestion = self._suggest(english(table.title).lower())
        self._saver.save_text(
            suggestion, kinds, lambda path, _: writer_for(path)(table), inputs_of(self._review)
        )

    def _save_plots(self) -> None:
        charts = plots.all_charts(self._review)
        self._saver.save_plots(self._suggest("plots"), charts, inputs_of(self._review))

    def _figure_source(self) -> FigureSource[FramePick]:
        review, sequence, player = self._review, self._state.sequence, self._player
        assert sequence
        return FigureSource(
            subject=(review.truth.path, [each.name for each in review.truth.sequences]),
            current=(
                f"{sequence.name} #{player.frame + 1}",
                FramePick(sequence.name, player.frame),
            ),
            methods=[tracker.name for tracker in review.runs],
            make=partial(track_figure, review, look=player.look),
            suggestion=self._suggest("figure"),
            inputs=inputs_of(review),
        )

    def _save_clip(self) -> None:
        sequence, tracks = self._state.sequence, self._state.tracks
        span, look, review = self._player.chosen, self._player.look, self._review
        assert sequence

        def write(path: Path, on_progress: OnProgress) -> None:
            with exporting(path, review), closing(sequence.open_frames()) as frames:
                export_clip(path, frames, tracks, span, look, sequence.name, on_progress)

        name = f"{Path(sequence.name).name}-{span.start + 1}.mp4"
        self._saver.save(self._suggest(name), ["MP4 (*.mp4)"], write)

    def _save_labels(self) -> None:
        """A label file holds only the target, and must say something of every frame."""
        sequence, review = self._state.sequence, self._review
        assert sequence
        document = review.truth.document(sequence)
        gaps = describe_gaps(runs_of(~document.up_to_last_label(document.video.known_frames())))
        if gaps and not confirm(
            self._parent, tr("Save the labels"), gaps, no=tr("Cancel"), yes=tr("Save the tracks")
        ):
            return

        def write(path: Path, _: OnProgress) -> list[str]:
            with exporting(path, review):
                return export_labels(document, path, include_unfinished=bool(gaps))

        name, boxes = "IR_label.json", tr("The target's boxes (*.json)")
        tracks = [tr("All tracks, for CVAT (*.xml)"), tr("All tracks, as MOTChallenge (*.txt)")]
        kinds = [boxes, *tracks]
        if gaps or document.video.used_tracks != [TARGET]:
            name, kinds = f"{Path(sequence.name).name}.xml", [*tracks, boxes]
        self._saver.save(self._suggest(name), kinds, write)

    def _export_frames(self) -> None:
        videos = self._review.truth
        suggestion = self._suggest(f"{videos.path.stem}-export")
        dialog = ExportDialog(self._parent, suggestion, count_frames(videos), [])
        if dialog.exec():
            destination = dialog.destination
            export = partial(
                convert,
                videos,
                destination,
                dialog.chosen,
                include_unfinished=dialog.unfinished.isChecked(),
                force=dialog.replace.isChecked(),
            )

            def report(result: ExportResult) -> None:
                lines = result.describe(destination), *result.failed.values(), *result.warnings
                self._saver.report("\n".join(lines), good=not result.failed)

            self._saver.run(tr("Exporting…"), lambda progress: export(on_progress=progress), report)
        dialog.deleteLater()
