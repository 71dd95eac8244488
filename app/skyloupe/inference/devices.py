"""Why a GPU is unused, and going on with the CPU when its memory runs out. This loads no torch."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from skyloupe.core.events import CpuFallback, report
from skyloupe.core.shell import python_command
from skyloupe.core.translation import tr
from skyloupe.inference.workload import runs_on_cpu
from skyloupe_models.gpus import find_nvidia_card, is_out_of_gpu_memory

Model = TypeVar("Model")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class UnusedGpu:
    reason: str
    advice: str
    command: str | None = None

    @property
    def fix(self) -> str:
        return f"{self.advice}\n{self.command}" if self.command else self.advice


def find_unused_gpu(device: str | None) -> UnusedGpu | None:
    """Why the automatic choice leaves an NVIDIA card unused. With a card, it may load torch."""
    if device is not None or not runs_on_cpu(None) or not (card := find_nvidia_card()):
        return None
    if not card.driver:
        reason = tr("Skyloupe uses the CPU, since the NVIDIA card has no driver that works.")
        return UnusedGpu(reason, tr("Install NVIDIA's driver, and restart the computer."))
    from skyloupe_models.device import cuda_build, fits_card

    if not (cuda := cuda_build()):
        reason = tr("Skyloupe uses the CPU and not the {card}, since its torch has no CUDA.")
    elif os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        reason = tr("Skyloupe uses the CPU, since CUDA_VISIBLE_DEVICES hides the {card}.")
        advice = tr("Remove that variable, and start Skyloupe again.")
        return UnusedGpu(reason.format(card=card.name), advice)
    elif not fits_card():
        reason = tr("Skyloupe uses the CPU, since its torch was not built for the {card}.")
    else:
        reason = tr(
            "Skyloupe uses the CPU, since its torch needs CUDA {cuda}, and that does not start "
            "with driver {driver} of the {card}. A newer driver may also help."
        )
    return _with_reinstall(reason.format(card=card.name, cuda=cuda, driver=card.driver))


def replace_torch_command() -> str:
    return python_command("-m skyloupe_models.install_torch --replace")


def _with_reinstall(reason: str) -> UnusedGpu:
    if getattr(sys, "frozen", False):
        return UnusedGpu(reason, tr("Install Skyloupe with Python, where torch can be replaced."))
    return UnusedGpu(reason, tr("Close Skyloupe, and run this command:"), replace_torch_command())


def with_cpu_fallback(
    name: str, work: Callable[[], Result], move_to_cpu: Callable[[], object]
) -> Result:
    """Runs the work. If the GPU's memory runs out, it says so, moves, and runs it again."""
    try:
        return work()
    except Exception as error:
        if not is_out_of_gpu_memory(error):
            raise
    from skyloupe_models.device import release_gpu_memory

    report(CpuFallback(name))
    move_to_cpu()
    release_gpu_memory()  # only here, since the error's traceback held the tensors
    return work()


class FallbackModel(Generic[Model]):
    """A model that `load` is asked for again, with the device "cpu", if the GPU is full."""

    def __init__(self, name: str, load: Callable[[str | None], Model], device: str | None) -> None:
        self._name, self._load, self._device = name, load, device
        self._model: Model | None = None
        self.run(lambda _: None)

    def run(self, work: Callable[[Model], Result]) -> Result:
        def attempt() -> Result:
            if self._model is None:
                self._model = self._load(self._device)
            return work(self._model)

        return with_cpu_fallback(self._name, attempt, self._unload)

    def _unload(self) -> None:
        self._model, self._device = None, "cpu"
