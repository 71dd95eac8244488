"""Tells the user of work on the open video that is not shown."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.tracking.review_state import ReviewState
from skyloupe.gui.tracking.video_editor import VideoEditor
from skyloupe.project.store_watcher import StoreChanges
from skyloupe.project.stored_files import VIDEOS


class VideoNotices(QObject):
    """On other annotators' work, and on corrections that were made for another video."""

    def __init__(
        self, state: ReviewState, editor: VideoEditor, actions: Actions, notices: Notices
    ) -> None:
        super().__init__(state)
        self._state, self._editor, self._actions, self._notices = state, editor, actions, notices
        self._declined: set[Path] = set()  # files of corrections that were held back
        self._others: list[str] = []  # the video's annotators, as they were last named
        state.sequence_changed.connect(partial(notices.withdraw, "held back"))
        state.changed.connect(self._offer_held_back)
        state.sequence_changed.connect(self._name_other_annotators)
        editor.files_changed.connect(self._follow_files)
        editor.edited.connect(partial(notices.withdraw, "other annotators"))

    def _offer_held_back(self) -> None:
        videos, sequence = self._state.project, self._state.sequence
        old = sequence.held_back if sequence else None
        text = videos.held_back_notice(sequence) if videos and sequence and old else None
        if not (videos and sequence and old and text) or old in self._declined:
            self._notices.withdraw("held back")
            return

        def use() -> None:
            try:
                videos.document(sequence).copy_from(old)
                self._editor.changed.emit()
                self._offer_held_back()
            except SkyloupeError as problem:
                self._notices.post("tracks", str(problem))

        def decline() -> None:
            self._declined.add(old)
            self._offer_held_back()

        choices = {tr("Use them for this video"): use, tr("Not now"): decline}
        self._notices.post("held back", text, choices)

    def _follow_files(self, changes: StoreChanges) -> None:
        videos, sequence = self._state.project, self._state.sequence
        is_shown = self._actions.active and changes.includes(VIDEOS)
        if is_shown and videos and sequence and videos.others_on(sequence) != self._others:
            self._name_other_annotators()

    def _name_other_annotators(self) -> None:
        """Or a video that a colleague has annotated would look untouched."""
        videos, sequence = self._state.project, self._state.sequence
        self._notices.withdraw("other annotators")
        self._others = others = videos.others_on(sequence) if videos and sequence else []
        if videos and sequence and others:
            text = tr(
                "{annotator} has not annotated {video}. To see the work of {others}, change the "
                "annotator."
            ).format(annotator=videos.annotator, video=sequence.name, others=joined(others))
            self._notices.post("other annotators", text)
