"""Long work: telling how far it is, and spreading it over the cores."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

OnProgress = Callable[[int, int], None]
"""Is told how many of how many are done. It cancels the work by raising."""


def with_progress(items: Collection[Item], on_progress: OnProgress | None) -> Iterator[Item]:
    """Yields the items, and reports before each how many are done."""
    for done, item in enumerate(items):
        if on_progress:
            on_progress(done, len(items))
        yield item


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
