"""Where torch will run, and on how many threads. Importing this module does not load it."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from skyloupe.inference.model_errors import for_user


@contextmanager
def fixed_threads(count: int | None) -> Iterator[None]:
    """For torch in this process, loaded yet or not, and in any that it starts."""
    if count is None:
        yield
        return
    # Left dynamic, MKL would use no more threads than this machine has cores.
    wanted = {"OMP_NUM_THREADS": str(count), "MKL_NUM_THREADS": str(count), "MKL_DYNAMIC": "FALSE"}
    with ExitStack() as undo:
        for name, value in wanted.items():
            if name in os.environ:
                undo.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                undo.callback(os.environ.pop, name)
            os.environ[name] = value
        if "torch" in sys.modules:
            from skyloupe_models.device import use_threads

            undo.callback(use_threads, use_threads(count))
        yield


def runs_on_cpu(device: str | None) -> bool:
    if device is not None:
        return device.lower() == "cpu"
    from skyloupe_models.device import choose_device

    with for_user():
        return choose_device().type == "cpu"
