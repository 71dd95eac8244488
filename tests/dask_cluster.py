"""A Dask scheduler and workers on loopback, as plain processes that tests may kill."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

HOST = "127.0.0.1"


def python_path(*folders):
    """A child's PYTHONPATH: these folders, the tests, and whatever this process was given."""
    given = filter(None, [os.environ.get("PYTHONPATH")])
    return os.pathsep.join(map(str, (*folders, Path(__file__).parents[1], *given)))


class Cluster:
    def __init__(self, folder, site):
        self._folder, self._workers = folder, []
        self.own_site = folder / "site"  # only the cluster looks for packages here
        self.own_site.mkdir()
        self._paths = python_path(self.own_site, site)
        self._scheduler = self._start()
        self.address = self._scheduler.stdout.readline().strip()
        assert self.address.startswith(f"tcp://{HOST}:")

    def scale(self, count):
        self._workers = [worker for worker in self._workers if worker.poll() is None]
        while len(self._workers) > count:
            self._workers.pop().communicate()
        new = [self._start(self.address) for _ in range(count - len(self._workers))]
        self._workers += new
        assert all(worker.stdout.readline() for worker in new)

    def worker_processes(self):
        """Those that Skyloupe started, and has not ended."""
        found = []
        for child in (x for worker in self._workers for x in worker.children()):
            with suppress(psutil.Error):
                found += [child] * ("spawn_main" in " ".join(child.cmdline()))
        return found

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (*self._workers, self._scheduler):
            if process.poll() is None:
                process.kill()
            process.communicate()

    def _start(self, *address):
        with (self._folder / "log").open("a") as log:
            return psutil.Popen(
                [sys.executable, "-m", "tests.dask_cluster", *address],
                cwd=self._folder,
                env=os.environ | {"PYTHONPATH": self._paths},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )


async def serve(address=None):
    """Until its input closes, so that it cannot outlive the tests."""
    from distributed import Scheduler, Worker

    local = {"host": HOST, "port": 0, "dashboard": False, "dashboard_address": f"{HOST}:0"}
    async with (
        Worker(address, nthreads=1, local_directory=".", **local) if address else Scheduler(**local)
    ) as node:
        print(node.address, flush=True)
        await asyncio.to_thread(os.read, 0, 1)


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
