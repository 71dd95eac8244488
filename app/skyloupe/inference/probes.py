"""Checks that may fail to import, crash or hang, and so run in a process of their own."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from threading import Event, Timer
from typing import NoReturn

from skyloupe.core.errors import CancelledError, SkyloupeError, cause_of
from skyloupe.inference.devices import find_unused_gpu
from skyloupe.workers.child import Child
from skyloupe.workers.protocol import Reply
from skyloupe.workers.server import Server
from skyloupe_models import health

_TIMEOUT_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Note:
    """An answer that is worth acting on, though nothing is broken."""

    detail: str
    fix: str


@dataclass(frozen=True, slots=True)
class Probe:
    """One check. `run` returns what it found or raises; a callback may call `sys.excepthook`."""

    name: str
    run: Callable[[], str | Note]
    fix: str


def torch_probes(
    device: str | None, torch_fix: str, reinstall: Callable[[str], str]
) -> list[Probe]:
    return [
        Probe("torch", health.try_torch, torch_fix),
        Probe(
            "torchvision", health.try_torchvision, f"It must be built for this torch. {torch_fix}"
        ),
        Probe("Networks", health.try_networks, reinstall("transformers timm segment-anything")),
        Probe(
            "Device",
            partial(_try_device, device),
            "Update the graphics driver, or work with --device cpu.",
        ),
    ]


def run_probes(probes: Sequence[Probe]) -> Iterator[tuple[Probe, str | Note | SkyloupeError]]:
    """Yields each probe's answer, up to the first failure, since each builds on the last."""
    timer = Timer(_TIMEOUT_SECONDS, (late := Event()).set)
    timer.daemon = True
    timer.start()
    with closing(Child("doctor")) as child:
        for probe in probes:
            try:
                answer = child.submit(_run, probe, failure="The trial failed").result(late)
            except CancelledError:
                answer = SkyloupeError(f"No answer in {_TIMEOUT_SECONDS} seconds.")
            except SkyloupeError as problem:
                answer = problem
            yield probe, answer
            if isinstance(answer, SkyloupeError):
                break
    timer.cancel()


def _try_device(device: str | None) -> str | Note:
    found = health.try_device(device)
    unused = find_unused_gpu(device)
    return Note(f"{found}. {unused.reason}", unused.fix) if unused else found


def _run(server: Server, probe: Probe) -> str | Note:
    def give_up(error: BaseException) -> NoReturn:
        server.reply(Reply.ERROR, SkyloupeError(cause_of(error)))
        os._exit(1)

    sys.excepthook = lambda _, error, __: give_up(error)
    try:
        return probe.run()
    except Exception as error:  # a broken library fails in any way
        give_up(error)
