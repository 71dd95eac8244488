"""Connects the Team tab, the annotator's queue and packages to the rest of the window."""

from collections.abc import Callable

from PySide6.QtCore import QObject

from skyloupe.gui.commands.actions import Actions
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import Preferences
from skyloupe.gui.team.packages import PackageCommands
from skyloupe.gui.team.queue import QueueGuide
from skyloupe.gui.window.projects import ProjectOpener
from skyloupe.gui.window.tabs import Tabs


class Teamwork(QObject):
    def __init__(
        self,
        tabs: Tabs,
        projects: ProjectOpener,
        commands: Actions,
        notices: Notices,
        preferences: Preferences,
        all_saved: Callable[[], bool],
    ) -> None:
        super().__init__(tabs)
        self._tabs, team, editor = tabs, tabs.team, tabs.annotate.editor
        self.queue = QueueGuide(
            editor, tabs.annotate.items, commands, notices, lambda: tabs.workspace is tabs.annotate
        )
        self.packages = PackageCommands(tabs, editor, commands, notices, preferences, all_saved)
        tabs.currentChanged.connect(self.queue.warn)
        commands["queue"].triggered.connect(lambda: tabs.setCurrentIndex(0))
        team.wanted.connect(lambda: tabs.setCurrentWidget(team))
        team.assigned.connect(self.queue.refresh)
        team.image_wanted.connect(self._annotate)
        team.verifying_wanted.connect(tabs.verifying.show_items)
        team.comparison_wanted.connect(tabs.compare)
        team.package_wanted.connect(self.packages.pack)
        projects.package_found.connect(self.packages.open)
        self.packages.project_wanted.connect(projects.open)
        self.packages.project_wanted.connect(lambda: tabs.setCurrentIndex(0))
        self.packages.imported.connect(team.reader.read_again)

    def _annotate(self, item: str) -> None:
        annotate = self._tabs.annotate
        annotate.items.choose_queue(item in annotate.items.model.share.items)
        annotate.editor.go_to(item)
        self._tabs.setCurrentIndex(0)
