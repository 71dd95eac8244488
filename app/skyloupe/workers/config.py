"""Where a batch runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.inference.threads import fixed_threads
from skyloupe.workers.executor import Crew, Kit, LocalPool, Pool
from skyloupe.workers.pickling import pack
from skyloupe.workers.process import Briefing
from skyloupe.workers.workload import Demand, workers_for


@dataclass(frozen=True, slots=True)
class Workers:
    count: int | None = None  # at most. None leaves it to the machine and the job
    scheduler: str | None = None

    @contextmanager
    def hire(self, kit: Kit, demand: Demand) -> Iterator[Crew[Kit]]:
        pool = self._pool(kit, demand)
        with closing(Crew(kit, pool)) as crew, fixed_threads(None if pool else demand.threads):
            yield crew

    def _pool(self, kit: object, demand: Demand) -> Pool | None:
        if self.scheduler is None:
            count = min(self.count or workers_for(demand), demand.items)
            return LocalPool(_briefing(kit, demand), count) if count > 1 else None
        if not find_spec("distributed"):
            raise SkyloupeError(
                "--scheduler needs Dask, which is not installed. Run: pip install distributed"
            )
        from skyloupe.workers.cluster import ClusterPool

        return ClusterPool(self.scheduler, _briefing(kit, demand), demand, self.count)


HERE = Workers(1)
"""For scripts and the window: a spawned process would run an unguarded script again."""


def _briefing(kit: object, demand: Demand) -> Briefing:
    return Briefing(pack(kit), Path.cwd(), demand.threads)
