"""Reporting the progress of long work, and running it on all cores."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

OnProgress = Callable[[int, int], None]
"""A callback that gets the number done and the total. It can cancel the work by raising."""


def with_progress(items: Collection[Item], on_progress: OnProgress | None) -> Iterator[Item]:
    """Yields the items, and reports before each how many are done."""
    for done, item in enumerate(items):
        if on_progress:
            on_progress(done, len(items))
        yield item


def on_every_core(
    work: Callable[[Item], Result], items: Sequence[Item], on_progress: OnProgress | None
) -> list[Result]:
    """Maps `work` over the items in threads. Pillow, OpenCV and NumPy release the GIL."""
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
