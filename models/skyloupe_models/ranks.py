"""The processes that `torchrun` starts to train one network. A plain run is a team of one."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed as dist
from torch import nn

from skyloupe_models.device import choose_device
from skyloupe_models.errors import ModelError

Value = TypeVar("Value")

_PATIENCE = timedelta(hours=6)  # for the leader's reading and scoring; a death is noticed at once
_STOPS = signal.SIGINT, signal.SIGTERM  # torchrun passes both on


class Ranks:
    """One process alone."""

    rank, count = 0, 1

    @property
    def leads(self) -> bool:
        """Only the leader scores, writes and prints."""
        return self.rank == 0

    def device(self, requested: str | None) -> torch.device:
        return choose_device(requested)

    def all_gather(self, value: Value) -> list[Value]:
        """Waits for all, and gives each one's value. It raises if any has failed."""
        return [value]

    def average(self, net: nn.Module, loss: float) -> float:
        """The gradients, in place. Returns the mean loss."""
        return loss

    def follow_leader(self, net: nn.Module) -> None:
        """Copies its weights and running statistics."""

    def stop_if_asked(self) -> None:
        """Call it between steps."""


ALONE = Ranks()


class _Team(Ranks):
    """Every exchange begins with a meeting, so one that fails need only come to the next."""

    def __init__(self) -> None:
        self.rank, self.count = dist.get_rank(), dist.get_world_size()
        self._nccl: Any = None
        self._has_met = self._asked_to_stop = self._stopping = self.broken_up = False

    def device(self, requested: str | None) -> torch.device:
        if (device := choose_device(requested)).type != "cuda":
            return device
        if (own := int(os.environ["LOCAL_RANK"])) >= (present := torch.cuda.device_count()):
            raise ModelError(f"This machine has {present} GPUs. Use --nproc-per-node {present}.")
        torch.cuda.set_device(own)
        return torch.device("cuda", own)

    def all_gather(self, value: Value, failure: str | None = None) -> list[Value]:
        self._has_met = True
        said: list[Any] = [None] * self.count
        with self._in_touch():
            dist.all_gather_object(said, (value, failure, self._asked_to_stop))
        self._stopping = any(asked for _, _, asked in said)
        for rank, (_, problem, _) in enumerate(said):
            if problem is not None:
                self.broken_up = True
                raise ModelError(f"Rank {rank}: {problem}") if problem else KeyboardInterrupt
        return [value for value, _, _ in said]

    def average(self, net: nn.Module, loss: float) -> float:
        every = list(net.parameters())
        said = self.all_gather((loss, [i for i, x in enumerate(every) if x.grad is not None]))
        # A part that no batch reached keeps no gradient, so the optimiser leaves it as it is.
        used = [every[i] for i in sorted({i for _, reached in said for i in reached})]
        with self._in_touch():  # the others are past the meeting, so none could hear of a failure
            gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in used]
        self._exchange(gradients, _mean)
        for parameter, gradient in zip(used, gradients, strict=True):
            parameter.grad = gradient
        return sum(each for each, _ in said) / self.count

    def follow_leader(self, net: nn.Module) -> None:
        self.all_gather(None)
        tensors = net.state_dict().values()
        for kind in dict.fromkeys(x.dtype for x in tensors):
            self._exchange([x for x in tensors if x.dtype == kind], _leaders)

    def stop_if_asked(self) -> None:
        if self._stopping:
            self.broken_up = True
            raise KeyboardInterrupt

    def on_signal(self, *_: object) -> None:
        """Once they work together, leaving in mid-exchange would strand the others."""
        if not (self._has_met or self._asked_to_stop):
            self._asked_to_stop = True
            raise KeyboardInterrupt
        self._asked_to_stop = True

    def _exchange(
        self, tensors: list[torch.Tensor], operation: Callable[[torch.Tensor, Any], None]
    ) -> None:
        with self._in_touch():
            flat = torch.cat([x.reshape(-1) for x in tensors])
            if flat.is_cuda and dist.is_nccl_available():
                self._nccl = self._nccl or dist.new_group(backend="nccl")
                operation(flat, self._nccl)
            else:
                operation(flat := flat.cpu(), None)
            for tensor, part in zip(tensors, flat.split([x.numel() for x in tensors]), strict=True):
                tensor.copy_(part.view(tensor.shape))

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            self.broken_up = True
            raise ModelError(
                f"Rank {self.rank} lost touch with the others ({str(error).splitlines()[0]}). "
                "Run the same command, without --force, to go on."
            ) from error


@contextmanager
def join_ranks() -> Iterator[Ranks]:
    """Whatever one rank raises inside ends them all, and the leader learns the cause."""
    if "TORCHELASTIC_RUN_ID" not in os.environ or int(os.environ.get("WORLD_SIZE", 1)) < 2:
        yield ALONE
        return
    try:
        dist.init_process_group("gloo", timeout=_PATIENCE)  # meetings need no GPU
    except (RuntimeError, ValueError) as error:
        raise ModelError(f"The ranks could not connect ({error}). Check --master-addr.") from error
    team = _Team()
    # Left in place: torchrun ends the rest when one exits, and the leader has yet to say why.
    for number in _STOPS:
        signal.signal(number, team.on_signal)
    try:
        yield team
        team.all_gather(None)
    except BaseException as error:
        if not team.broken_up:
            cause = "" if isinstance(error, KeyboardInterrupt) else str(error) or repr(error)
            with suppress(ModelError, KeyboardInterrupt):
                team.all_gather(None, cause)
        raise
    finally:
        dist.destroy_process_group()


def _mean(values: torch.Tensor, group: Any) -> None:
    dist.all_reduce(values, group=group)
    values /= dist.get_world_size()


def _leaders(values: torch.Tensor, group: Any) -> None:
    dist.broadcast(values, 0, group=group)
