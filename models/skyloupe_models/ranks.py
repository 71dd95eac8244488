"""Data-parallel training over the processes (ranks) that `torchrun` starts."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from importlib import import_module
from typing import Any, TypeVar

import torch
from torch import distributed as dist
from torch import nn

from skyloupe_models.device import choose_device
from skyloupe_models.errors import ModelError

Value = TypeVar("Value")

_TIMEOUT = timedelta(hours=6)  # for the leader's reading and scoring; a death is noticed at once
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM  # torchrun passes both on


class Ranks:
    """The ranks of a training run. This base class is a single process."""

    rank, count = 0, 1

    @property
    def is_leader(self) -> bool:
        """Whether this is rank 0, which alone scores, writes and prints."""
        return self.rank == 0

    def device(self, requested: str | None) -> torch.device:
        return choose_device(requested)

    def all_gather(self, value: Value) -> list[Value]:
        """Waits for all ranks, and returns each one's value. It raises if any has failed."""
        return [value]

    def average(self, net: nn.Module, loss: float) -> float:
        """Averages the gradients over the ranks, in place, and returns the mean loss."""
        return loss

    def broadcast_weights(self, net: nn.Module) -> None:
        """Copies the leader's weights and running statistics to every rank."""

    def stop_if_asked(self) -> None:
        """Raises `KeyboardInterrupt` if any rank was told to stop. Call it between steps."""


SINGLE_PROCESS = Ranks()


class _DistributedRanks(Ranks):
    """Several ranks. Every exchange begins with `all_gather`, where a failed rank reports."""

    def __init__(self) -> None:
        self.rank, self.count = dist.get_rank(), dist.get_world_size()
        self._nccl: Any = None
        self._has_gathered = self._asked_to_stop = self._stopping = self.aborted = False

    def device(self, requested: str | None) -> torch.device:
        if (device := choose_device(requested)).type != "cuda":
            return device
        if (own := int(os.environ["LOCAL_RANK"])) >= (present := torch.cuda.device_count()):
            raise ModelError(
                "This machine has {present} GPUs. Use --nproc-per-node {present}.", present=present
            )
        torch.cuda.set_device(own)
        return torch.device("cuda", own)

    def all_gather(self, value: Value, failure: str | None = None) -> list[Value]:
        self._has_gathered = True
        gathered: list[Any] = [None] * self.count
        with self._communicating():
            dist.all_gather_object(gathered, (value, failure, self._asked_to_stop))
        self._stopping = any(asked for _, _, asked in gathered)
        for rank, (_, problem, _) in enumerate(gathered):
            if problem is not None:
                self.aborted = True
                if not problem:
                    raise KeyboardInterrupt
                raise ModelError("Rank {rank}: {problem}", rank=rank, problem=problem)
        return [value for value, _, _ in gathered]

    def average(self, net: nn.Module, loss: float) -> float:
        every = list(net.parameters())
        gathered = self.all_gather((loss, [i for i, x in enumerate(every) if x.grad is not None]))
        # A part that no batch reached keeps no gradient, so the optimiser leaves it as it is.
        used = [every[i] for i in sorted({i for _, reached in gathered for i in reached})]
        with self._communicating():  # the others are past `all_gather`, so a failure is fatal
            gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in used]
        self._exchange(gradients, _all_reduce_mean)
        for parameter, gradient in zip(used, gradients, strict=True):
            parameter.grad = gradient
        return sum(each for each, _ in gathered) / self.count

    def broadcast_weights(self, net: nn.Module) -> None:
        self.all_gather(None)
        tensors = net.state_dict().values()
        for kind in dict.fromkeys(x.dtype for x in tensors):
            self._exchange([x for x in tensors if x.dtype == kind], _broadcast)

    def stop_if_asked(self) -> None:
        if self._stopping:
            self.aborted = True
            raise KeyboardInterrupt

    def on_signal(self, *_: object) -> None:
        """Notes a request to stop. Leaving during an exchange would make the other ranks hang."""
        if not (self._has_gathered or self._asked_to_stop):
            self._asked_to_stop = True
            raise KeyboardInterrupt
        self._asked_to_stop = True

    def _exchange(
        self, tensors: list[torch.Tensor], operation: Callable[[torch.Tensor, Any], None]
    ) -> None:
        with self._communicating():
            flat = torch.cat([x.reshape(-1) for x in tensors])
            if flat.is_cuda and dist.is_nccl_available():
                self._nccl = self._nccl or dist.new_group(backend="nccl")
                operation(flat, self._nccl)
            else:
                operation(flat := flat.cpu(), None)
            for tensor, part in zip(tensors, flat.split([x.numel() for x in tensors]), strict=True):
                tensor.copy_(part.view(tensor.shape))

    @contextmanager
    def _communicating(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            self.aborted = True
            raise ModelError(
                "Rank {rank} lost touch with the others ({cause}). Run the same command, without "
                "--force, to go on.",
                rank=self.rank,
                cause=str(error).splitlines()[0],
            ) from error


@contextmanager
def join_ranks() -> Iterator[Ranks]:
    """Joins the process group. An error in one rank ends all, and the leader learns its cause."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or int(os.environ.get("WORLD_SIZE", 1)) < 2:
        yield SINGLE_PROCESS
        return
    # An optimiser would import this later. It would then hold on to the group, whose threads
    # would outlive `destroy_process_group` and could abort the process as it exits.
    import_module("torch.distributed.nn")
    try:
        dist.init_process_group("gloo", timeout=_TIMEOUT)  # `all_gather` needs no GPU
    except (RuntimeError, ValueError) as error:
        raise ModelError(
            "The ranks could not connect ({error}). Check --master-addr.", error=error
        ) from error
    ranks = _DistributedRanks()
    # Left in place: torchrun ends the rest when one exits, and the leader has yet to say why.
    for number in _STOP_SIGNALS:
        signal.signal(number, ranks.on_signal)
    try:
        yield ranks
        ranks.all_gather(None)
    except BaseException as error:
        if not ranks.aborted:
            cause = "" if isinstance(error, KeyboardInterrupt) else str(error) or repr(error)
            with suppress(ModelError, KeyboardInterrupt):
                ranks.all_gather(None, cause)
        raise
    finally:
        dist.destroy_process_group()


def _all_reduce_mean(values: torch.Tensor, group: Any) -> None:
    dist.all_reduce(values, group=group)
    values /= dist.get_world_size()


def _broadcast(values: torch.Tensor, group: Any) -> None:
    dist.broadcast(values, 0, group=group)
