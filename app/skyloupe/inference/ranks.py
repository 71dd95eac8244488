"""Training under `torchrun`. Importing this module loads torch."""

from collections.abc import Iterator
from contextlib import contextmanager

from skyloupe.inference.model_errors import for_user
from skyloupe_models.ranks import ALONE, Ranks, join_ranks

__all__ = ["ALONE", "Ranks", "joined"]


@contextmanager
def joined() -> Iterator[Ranks]:
    with for_user(), join_ranks() as ranks:
        yield ranks
