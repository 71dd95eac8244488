"""Hands out tasks one at a time, and again if their worker dies."""

import pickle
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import Item, OnProgress, Result
from skyloupe.workers.child import WorkerLostError
from skyloupe.workers.process import WorkerConfig, WorkerProcess

Context = TypeVar("Context")

ATTEMPTS = 3

_MAX_FAILURES_AT_START = 10  # items lost before any has succeeded
_POLL_SECONDS = 0.2
_MOST_WORKERS = 1024


class Pool(ABC):
    @abstractmethod
    def names(self) -> Collection[str]:
        """The names of the workers that there are now."""

    @abstractmethod
    def run(self, name: str, task: bytes) -> bytes:
        """Runs a task on that worker, and blocks. It may raise `WorkerLostError`."""

    @abstractmethod
    def close(self) -> None:
        """Stops the workers, which ends every `run`."""


class LocalPool(Pool):
    def __init__(self, config: WorkerConfig, count: int) -> None:
        self._processes = {str(number): WorkerProcess(config) for number in range(count)}

    def names(self) -> Collection[str]:
        return self._processes

    def run(self, name: str, task: bytes) -> bytes:
        return self._processes[name].run(task)

    def close(self) -> None:
        for step in (WorkerProcess.stop, WorkerProcess.close):  # so that they leave side by side
            for process in self._processes.values():
                step(process)


class Executor(Generic[Context]):
    """Maps work over a pool, or in this process. Each worker has a copy of the context."""

    def __init__(self, context: Context, pool: Pool | None) -> None:
        self._context, self._pool = context, pool
        self.is_here = pool is None
        self._threads = ThreadPoolExecutor(_MOST_WORKERS, thread_name_prefix="skyloupe")

    def map(
        self,
        work: Callable[[Context, Item], Result],
        items: Sequence[Item],
        give_up: Callable[[Item, str], Result],
        on_progress: OnProgress | None = None,
    ) -> Iterator[Result]:
        """Yields the results in order. `give_up` makes the result of an item that kills workers."""
        finished = (
            self._distribute(self._pool, work, items, give_up)
            if self._pool
            else enumerate(work(self._context, item) for item in items)
        )
        early: dict[int, Result] = {}
        turn = 0
        for done, (index, result) in enumerate(finished, start=1):
            early[index] = result
            if on_progress:
                on_progress(done, len(items))
            while turn in early:
                yield early.pop(turn)
                turn += 1

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._threads.shutdown()

    def _distribute(
        self,
        pool: Pool,
        work: Callable[[Context, Item], Result],
        items: Sequence[Item],
        give_up: Callable[[Item, str], Result],
    ) -> Iterator[tuple[int, Result]]:
        waiting, deaths, any_succeeded = deque(range(len(items))), Counter[int](), False
        running: dict[str, tuple[int, Future[bytes]]] = {}
        while waiting or running:
            for name in pool.names():
                if waiting and name not in running:
                    task = pickle.dumps((work, items[index := waiting.popleft()]))
                    running[name] = index, self._threads.submit(pool.run, name, task)
            wait([future for _, future in running.values()], _POLL_SECONDS, FIRST_COMPLETED)
            for name in [name for name, (_, future) in running.items() if future.done()]:
                index, future = running.pop(name)
                try:
                    error, result = pickle.loads(future.result())
                except WorkerLostError as loss:
                    deaths[index] += 1
                    if deaths[index] < ATTEMPTS:
                        waiting.appendleft(index)
                        continue
                    cause = f"given up after {ATTEMPTS} tries. The last time, {loss}"
                    if not any_succeeded and deaths.total() >= _MAX_FAILURES_AT_START * ATTEMPTS:
                        raise SkyloupeError(
                            f"Every item so far was {cause} Try --workers 1, on this machine."
                        ) from None
                    yield index, give_up(items[index], f"{cause} Run the command again to retry.")
                    continue
                if error:
                    raise error
                any_succeeded = True
                yield index, result
