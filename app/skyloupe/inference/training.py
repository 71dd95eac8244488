"""The training loop, in one process or under `torchrun`. Importing this module loads torch."""

from collections.abc import Iterator
from contextlib import contextmanager

from skyloupe.inference.model_errors import for_user
from skyloupe_models import training
from skyloupe_models.device import device_of
from skyloupe_models.ranks import ALONE, Ranks, join_ranks
from skyloupe_models.training import TrainPlan, TrainState, TrainTask

__all__ = ["ALONE", "Ranks", "TrainPlan", "TrainState", "TrainTask", "device_of", "joined", "train"]

train = for_user()(training.train)


@contextmanager
def joined() -> Iterator[Ranks]:
    with for_user(), join_ranks() as ranks:
        yield ranks
