"""Keeps an annotator's queue in the list of images, and says when an image is not theirs."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from skyloupe.core.annotation import Status
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.demo.project import demo_folder
from skyloupe.features.team.team import Share, Team
from skyloupe.gui.annotate.item_list import ItemList
from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.jobs import LatestJob, Task
from skyloupe.gui.common.notices import Choices, Notices
from skyloupe.gui.common.widgets import button
from skyloupe.gui.editor.image_editor import ImageEditor
from skyloupe.project.assignments import ASSIGNMENTS, People
from skyloupe.project.project import Project
from skyloupe.project.store import VERIFIED
from skyloupe.project.store_watcher import StoreChanges
from skyloupe.project.stored_files import ANNOTATIONS

_TOPIC = "queue"
_Found = tuple[Team, Share, dict[str, People]]  # and who has the other images


class QueueGuide(QObject):
    def __init__(
        self,
        editor: ImageEditor,
        items: ItemList,
        commands: Actions,
        notices: Notices,
        is_shown: Callable[[], bool],
    ) -> None:
        super().__init__(items)
        self._is_shown = is_shown
        self._editor, self._items, self._commands, self._notices = editor, items, commands, notices
        self.team: Team | None = None
        self._job = LatestJob(self)
        self._folders: set[str] = set()  # of the annotators whose saves have been seen
        self._sent_back: set[str] = set()
        self._dismissed: set[str] = set()  # warnings, which then go to the status bar
        self._is_new = False  # the queue has come, and the user has not been in it
        self._send = button(tr("Send my work back…"), commands["send_work"].trigger)
        self._send.hide()
        commands.connect({"queue": self.go_to_queue})
        commands.enable(queue=False)
        commands["send_work"].triggered.connect(self.warn)  # in place of the notice that offers it
        items.add_below(self._send)
        editor.project_changed.connect(self._follow_project)
        editor.loaded.connect(self.warn)
        editor.files_changed.connect(self._follow_files)
        items.model.flights_changed.connect(self.refresh)
        items.model.summaries_changed.connect(self._look_for_send_backs)
        items.queue_done.connect(self._report_end)

    def refresh(self) -> None:
        project = self._editor.project
        if project and not project.blind_audit and project.annotator != VERIFIED:
            self._job.submit(partial(self._read, project), self._show, lambda _: None)

    def go_to_queue(self) -> None:
        model, self._is_new = self._items.model, False
        self._items.choose_queue(True)
        left = (item for item in model.rows if not model.summary(item).status.finished)
        self._editor.go_to(next(left, model.share.items[0]))

    def warn(self) -> None:
        """Shows the notice for the image on screen, in place of any earlier one."""
        text = self._warning() if self._is_shown() else None
        if text is None or text in self._dismissed:
            self._notices.withdraw(_TOPIC)
            if text:
                self._editor.said.emit(text)
            return
        choices: Choices = {tr("Dismiss"): partial(self._dismiss, text)}
        if self._items.model.share.items:
            choices = {tr("Go to my queue"): self._commands["queue"].trigger, **choices}
        self._notices.post(_TOPIC, text, choices)

    def _dismiss(self, text: str) -> None:
        self._dismissed.add(text)
        self._notices.withdraw(_TOPIC)

    def _warning(self) -> str | None:
        team, item, share = self.team, self._editor.item, self._items.model.share
        if not (team and item and team.project is self._editor.project):
            return None
        if team.project.store.media == demo_folder().resolve() and not team.assignments.assignees:
            return None  # its annotators are simulated
        self._is_new &= item not in share.items
        count = len(share.unfinished) if self._is_new else 0
        text = tr_n(
            "{count:,} image is in your queue.", "{count:,} images are in your queue.", count
        )
        return team.warning(item) or (text.format(count=count) if count else None)

    def _follow_project(self) -> None:
        project = self._editor.project
        self._send.setVisible(bool(project and project.is_copy))
        self._notices.withdraw(_TOPIC)
        if not (self.team and self.team.project is project):
            self._job.cancel()
            self.team, self._sent_back, self._folders, self._dismissed = None, set(), set(), set()
            self._items.model.assigned_to_others = {}
            self._set_share(Share())
        self.refresh()

    def _set_share(self, share: Share) -> None:
        self._items.set_share(share)
        self._commands.enable(queue=share.items)

    def _read(self, project: Project, task: Task) -> _Found:
        team, name = Team(project, project.flights.known), project.annotator
        if not team.assignments.assignees:
            return team, Share(), {}
        return team, team.share_of(name, task.watch), team.assigned_to_others(name)

    def _show(self, found: _Found) -> None:
        model, old = self._items.model, self._items.model.share
        self.team, share, model.assigned_to_others = found
        self._items.view.viewport().update()
        if share.items != old.items or share.sent_back != old.sent_back:
            self._set_share(share)
        if share.items and not old.items:
            self._is_new = self._editor.item not in share.items
            self._items.choose_queue(not self._is_new)
        self._sent_back.update(share.sent_back)
        self._warn_gently()

    def _warn_gently(self) -> None:
        """A notice moves the canvas, so somebody who is drawing is told in the status bar."""
        document = self._editor.document
        if not (document and document.history.undo_label):
            self.warn()
        elif text := self._warning():
            self._editor.said.emit(text)

    def _follow_files(self, changes: StoreChanges) -> None:
        folders = {x.folder for x in changes.files if x.folder.startswith(ANNOTATIONS)}
        if changes.includes(ASSIGNMENTS) or not folders <= self._folders:
            self._folders |= folders
            self.refresh()
        elif self._editor.item in changes.items:
            self._warn_gently()

    def _look_for_send_backs(self) -> None:
        if not (self.team and self.team.assignments.assignees):
            return
        summaries = self._items.model.summaries
        now = {item for item, each in summaries.items() if each.status is Status.SENT_BACK}
        if not now <= self._sent_back:
            self.refresh()
        self._sent_back = now

    def _report_end(self) -> None:
        choices: Choices = {tr("Dismiss"): partial(self._notices.withdraw, _TOPIC)}
        if self._editor.project and self._editor.project.is_copy:
            choices = {self._send.text(): self._commands["send_work"].trigger, **choices}
        self._notices.post(_TOPIC, tr("Your queue is done."), choices, good=True)
