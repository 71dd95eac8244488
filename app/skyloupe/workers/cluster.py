"""Workers of a Dask cluster. Importing this module loads Dask.

Each runs a `WorkerProcess`, so that a crash, a model or a working folder of ours stays out of a
cluster that others may share.
"""

import asyncio
import secrets
import time
from collections.abc import Collection
from concurrent.futures import CancelledError
from contextlib import suppress
from threading import Lock
from typing import Any

import dask
from cachetools import LRUCache
from distributed import Client, KilledWorker

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.workers.child import WorkerLostError
from skyloupe.workers.cluster_check import check_workers
from skyloupe.workers.executor import Pool
from skyloupe.workers.process import WorkerConfig, WorkerProcess

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 10
NEXT_WORKER_SECONDS = 60  # for one that is being restarted

_REFRESH_SECONDS = 0.5

_processes: LRUCache[str, WorkerProcess] = LRUCache(100)  # on a worker, by job
_processes_lock = Lock()


class ClusterPool(Pool):
    """A Dask cluster's workers. A task is tied to one, so a crash fails only its current item."""

    def __init__(self, address: str, config: WorkerConfig, most: int | None) -> None:
        self._address, self._config, self._most = address, config, most
        self._job = f"skyloupe-{secrets.token_hex(8)}"
        self._names: list[str] = []
        self._futures: dict[str, Any] = {}
        self._next_refresh = 0.0
        self._client = _connect(address)
        try:
            self._wait_for_workers(FIRST_WORKER_SECONDS)
        except BaseException:
            self._client.close()
            raise

    def names(self) -> Collection[str]:
        if time.monotonic() > self._next_refresh:
            self._wait_for_workers(NEXT_WORKER_SECONDS)
        return self._names

    def run(self, name: str, task: bytes) -> bytes:
        key = f"skyloupe-{secrets.token_hex(16)}"
        try:
            future = self._futures[name] = self._client.submit(
                _run, self._job, self._config, task, key=key, workers=[name]
            )
            answer: bytes | WorkerLostError = future.result()
        except (KilledWorker, CancelledError, OSError) as error:
            raise WorkerLostError(f"the worker {name} left the cluster.") from error
        finally:
            self._futures.pop(name, None)
        if isinstance(answer, WorkerLostError):
            raise answer
        return answer

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone, and idle processes leave anyway
            self._client.cancel(list(self._futures.values()))
            self._client.run(
                _close_process,
                self._job,
                self._config,
                on_error="ignore",
                callback_timeout=CONNECT_SECONDS,
            )
        self._client.close()

    def _wait_for_workers(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._refresh_workers():
            if time.monotonic() > deadline:
                raise SkyloupeError(
                    f"{self._address}: the cluster has no workers. Start some with "
                    f'"dask worker {self._address}", and run the command again.'
                )
            time.sleep(_REFRESH_SECONDS)
        self._next_refresh = time.monotonic() + _REFRESH_SECONDS

    def _refresh_workers(self) -> list[str]:
        try:
            if self._client.status != "running":
                raise ConnectionError("the connection was closed")
            present = self._client.nthreads()
            for name, future in list(self._futures.items()):
                if name not in present:
                    future.cancel()
            self._names = [name for name in self._names if name in present]
            room = (self._most or len(present)) - len(self._names)
            if new := [name for name in present if name not in self._names][:room]:
                self._names += check_workers(self._client, new, self._config.workload)
        except (OSError, CancelledError) as error:
            raise SkyloupeError(
                f"{self._address}: the scheduler stopped answering ({cause_of(error)}). "
                "Once it is back, run the command again."
            ) from error
        return self._names


def _connect(address: str) -> Any:
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        with dask.config.set({"distributed.comm.timeouts.connect": CONNECT_SECONDS}):
            return Client(  # type: ignore[no-untyped-call]
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
    except Exception as error:  # each of its transports fails in its own way
        raise SkyloupeError(
            f"{address}: no Dask scheduler answers there ({cause_of(error)}). "
            "Check the address, such as tcp://HOST:8786, and that it is running."
        ) from error


def _process_of(job: str, config: WorkerConfig) -> WorkerProcess:
    with _processes_lock:
        return _processes.setdefault(job, WorkerProcess(config))


def _run(job: str, config: WorkerConfig, task: bytes) -> bytes | WorkerLostError:
    try:
        return _process_of(job, config).run(task)
    except WorkerLostError as loss:  # returned, or the worker's log would show it as a fault
        return loss


async def _close_process(job: str, config: WorkerConfig) -> None:
    """Closes the job's process. It stays listed, so that a late task starts no other."""
    await asyncio.to_thread(_process_of(job, config).close)
