"""The window's model service for SAM."""

from skyloupe.gui.common.model_service import ModelService
from skyloupe.inference.sam.remote import RemoteSam
from skyloupe.inference.sam.weights import title_of


class SamService(ModelService[str, RemoteSam]):
    _launch = RemoteSam

    @property
    def sam(self) -> RemoteSam | None:
        return self.ready

    @property
    def title(self) -> str:
        return title_of(self.model)

    @property
    def state(self) -> str:
        if self.ready:
            return f"ready ({self.ready.info.device})"
        if self.problem:
            return "unavailable"
        done, total = self.download
        return f"downloading, {done} of {total} MB" if done < total else "loading…"
