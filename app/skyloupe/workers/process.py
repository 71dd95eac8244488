"""The process that does the work, whether this machine or a Dask worker starts it."""

import multiprocessing
import os
import signal
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Lock

import cv2

from skyloupe.core.errors import SkyloupeError
from skyloupe.inference.threads import fixed_threads
from skyloupe.workers.child import Child, ChildError
from skyloupe.workers.pickling import pack, unpack

LEAST_OPENCV_THREADS = 2  # on one, its distance transform takes another way, and rounds otherwise

_IDLE_SECONDS = 300  # a command that was killed must not leave its model on a cluster
_SECONDS_TO_TIDY = 2


class WorkerLostError(Exception):
    """It died with a task in hand."""


@dataclass(frozen=True, slots=True)
class WorkerConfig:
    context: bytes
    folder: Path  # the command's, so that paths mean the same, and read the same in messages
    threads: int | None


class WorkerProcess:
    """Starts on its first task, and again after a death. `close` is safe from any thread."""

    def __init__(self, worker_config: WorkerConfig) -> None:
        self._worker_config = worker_config
        self._child: Child | None = None
        self._closed, self._lock = False, Lock()

    def run(self, task: bytes) -> bytes:
        with self._lock:
            if self._closed:
                raise WorkerLostError("its worker was stopped.")
            if not (self._child and self._child.process.is_alive()):
                _allow_children()
                self._child = Child("worker", _serve, self._worker_config)
            child = self._child
        child.send(task)
        try:
            answer: bytes = child.receive("")
        except ChildError as error:
            raise WorkerLostError(str(error).removeprefix(": ")) from None
        return answer

    def stop(self) -> None:
        with self._lock:
            self._closed = True
        if self._child:
            self._child.process.terminate()

    def close(self) -> None:
        self.stop()
        if self._child:
            self._child.close(_SECONDS_TO_TIDY)


def _allow_children() -> None:
    """A daemon may have none lest they outlive it, but a `Child` leaves with its parent."""
    multiprocessing.current_process().daemon = False


def _serve(pipe: Connection, worker_config: WorkerConfig) -> None:
    """Answers each task with an error or None, and its result."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that no half-written file stays
    _allow_children()  # a tracker has a process of its own
    with suppress(OSError):  # a cluster needs no such folder if all paths are absolute
        os.chdir(worker_config.folder)
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or idle threads would spin
    cv2.setNumThreads(max(LEAST_OPENCV_THREADS, worker_config.threads or 1))
    with fixed_threads(worker_config.threads):
        context = unpack(worker_config.context)
        while pipe.poll(_IDLE_SECONDS):
            task = pipe.recv()
            try:
                work, item = unpack(task)
                answer = pack((None, work(context, item)))
            except SkyloupeError as problem:
                answer = pack((problem, None))
            except MemoryError:
                sys.exit("A worker ran out of memory.")
            except Exception:
                answer = pack((RuntimeError(f"In a worker:\n{traceback.format_exc()}"), None))
            pipe.send(answer)
