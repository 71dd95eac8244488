"""The workload of a batch that runs a network. Importing this module loads no torch."""

import sys
from contextlib import ExitStack
from dataclasses import dataclass

from skyloupe.inference.model_errors import translate_model_errors
from skyloupe.workers.workload import Workload


@dataclass(frozen=True)
class ModelWorkload(Workload):
    device: str | None = "cpu"

    def runs_on_cpu(self) -> bool:
        if self.device is not None:
            return self.device.lower() == "cpu"
        from skyloupe_models.device import choose_device

        with translate_model_errors():
            return choose_device().type == "cpu"

    def fix_threads(self) -> ExitStack:
        undo = super().fix_threads()
        if self.threads and "torch" in sys.modules:  # it reads the environment only as it loads
            from skyloupe_models.device import use_threads

            undo.callback(use_threads, use_threads(self.threads))
        return undo
