"""The training loop, in one process or under `torchrun`. Importing this module loads torch."""

from collections.abc import Iterator
from contextlib import contextmanager

from skyloupe.inference.model_errors import translate_model_errors
from skyloupe_models import training
from skyloupe_models.device import device_of
from skyloupe_models.ranks import SINGLE_PROCESS, Ranks, join_ranks
from skyloupe_models.training import TrainPlan, TrainState, TrainTask

__all__ = [
    "SINGLE_PROCESS",
    "Ranks",
    "TrainPlan",
    "TrainState",
    "TrainTask",
    "device_of",
    "process_group",
    "train",
]

train = translate_model_errors()(training.train)


@contextmanager
def process_group() -> Iterator[Ranks]:
    with translate_model_errors(), join_ranks() as ranks:
        yield ranks
