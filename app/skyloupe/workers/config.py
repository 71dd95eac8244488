"""The choice of where a batch runs: here, in local processes or on a cluster."""

import pickle
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.workers.executor import Context, Executor, LocalPool, Pool
from skyloupe.workers.process import WorkerConfig
from skyloupe.workers.workload import Workload, workers_for


@dataclass(frozen=True, slots=True)
class Workers:
    count: int | None = None  # at most. None leaves it to the machine and the job
    scheduler: str | None = None

    @classmethod
    def for_script(cls, count: int | None, scheduler: str | None) -> "Workers":
        """A script gets workers only if it asks for them, since it may run its own."""
        return cls(count if count or scheduler else 1, scheduler)

    @contextmanager
    def start(self, context: Context, workload: Workload) -> Iterator[Executor[Context]]:
        pool = self._pool(context, workload)
        with (
            closing(Executor(context, pool)) as executor,
            nullcontext() if pool else workload.fix_threads(),
        ):
            yield executor

    def _pool(self, context: object, workload: Workload) -> Pool | None:
        if self.scheduler is None:
            count = min(self.count or workers_for(workload), workload.items)
            return LocalPool(_worker_config(context, workload), count) if count > 1 else None
        if not find_spec("distributed"):
            raise SkyloupeError(
                "--scheduler needs Dask, which is not installed. Run: pip install distributed"
            )
        from skyloupe.workers.cluster import ClusterPool

        return ClusterPool(self.scheduler, _worker_config(context, workload), self.count)


HERE = Workers(1)
"""No workers, as in the window."""


def _worker_config(context: object, workload: Workload) -> WorkerConfig:
    return WorkerConfig(pickle.dumps(context), Path.cwd(), workload)
