"""Long work: telling how far it is, and spreading it over the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

OnProgress = Callable[[int, int], None]
"""Is told how many of how many are done. It cancels the work by raising."""


def on_every_core(
    work: Callable[[Item], Result], items: Sequence[Item], on_progress: OnProgress | None
) -> list[Result]:
    """Threads suffice: Pillow, OpenCV and NumPy let go of the interpreter while they work."""
    pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="skyloupe")
    results: list[Result] = []
    try:
        for result in pool.map(work, items):
            results.append(result)
            if on_progress:
                on_progress(len(results), len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
