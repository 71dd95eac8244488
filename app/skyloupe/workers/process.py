"""A batch's worker process, whether this machine or a Dask worker starts it."""

import multiprocessing
import os
import pickle
import signal
import sys
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

import cv2

from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.workers.child import Child, WorkerLostError
from skyloupe.workers.server import Server
from skyloupe.workers.workload import Workload

LEAST_OPENCV_THREADS = 2  # on one, its distance transform takes another way, and rounds otherwise

_IDLE_SECONDS = 300  # a command that was killed must not leave its model on a cluster
_EXIT_SECONDS = 2


@dataclass(frozen=True, slots=True)
class WorkerConfig:
    context: bytes
    folder: Path  # the command's, so that paths mean the same, and read the same in messages
    workload: Workload


class WorkerProcess:
    """A child that starts on its first task, and again after a death. Any thread may close it."""

    def __init__(self, config: WorkerConfig) -> None:
        self._config = config
        self._child: Child | None = None
        self._closed, self._lock = False, Lock()

    def run(self, task: bytes) -> bytes:
        """The pickled pair of an error or None, and the result. Dask passes both on unopened."""
        with self._lock:
            if self._closed:
                raise WorkerLostError("its worker was stopped.")
            config = None  # sent with a process's first task only
            if not (self._child and self._child.process.is_alive()):
                _allow_children()
                self._child, config = Child("worker", idle_seconds=_IDLE_SECONDS), self._config
            child = self._child
        answer: bytes = child.submit(_run_task, task, config).result()
        return answer

    def stop(self) -> None:
        with self._lock:
            self._closed = True
        if self._child:
            self._child.process.terminate()

    def close(self) -> None:
        self.stop()
        if self._child:
            self._child.close(_EXIT_SECONDS)


def _allow_children() -> None:
    """Clears the daemon flag, which forbids children. A `Child` exits with its parent anyway."""
    multiprocessing.current_process().daemon = False


def _exit(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second would break off the clean-up
    sys.exit()


def _run_task(server: Server, task: bytes, config: WorkerConfig | None) -> bytes:
    if config:
        signal.signal(signal.SIGTERM, _exit)  # so that no half-written file stays
        _allow_children()  # a tracker has a process of its own
        with suppress(OSError):  # a cluster needs no such folder if all paths are absolute
            os.chdir(config.folder)
        os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or idle threads would spin
        cv2.setNumThreads(max(LEAST_OPENCV_THREADS, config.workload.threads or 1))
        config.workload.fix_threads()
        server.context = pickle.loads(config.context)
    try:
        work, item = pickle.loads(task)
        with system_errors():
            return pickle.dumps((None, work(server.context, item)))
    except SkyloupeError as problem:
        return pickle.dumps((problem, None))
    except MemoryError:
        sys.exit("A worker ran out of memory.")
    except Exception:
        return pickle.dumps((RuntimeError(f"In a worker:\n{traceback.format_exc()}"), None))
