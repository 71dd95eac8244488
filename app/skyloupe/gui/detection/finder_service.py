"""The process that finds people, for Candidates and for the verifier's check."""

from pathlib import Path

from PySide6.QtCore import QObject

from skyloupe.features.detection.remote import RemoteFinder
from skyloupe.gui.common.model_service import ModelService
from skyloupe.gui.common.notices import Notices


class FinderService(ModelService[Path | None, RemoteFinder]):
    """Its `model` is the folder of a detector, or None for the default one."""

    _launch = RemoteFinder

    def __init__(
        self, parent: QObject, folder: str | None, device: str | None, notices: Notices
    ) -> None:
        super().__init__(parent, Path(folder) if folder else None, device)
        self._notices = notices
        self.changed.connect(self._show_problem)

    def _show_problem(self) -> None:
        if self.problem:
            self._notices.post("detector", str(self.problem))
        else:
            self._notices.withdraw("detector")
