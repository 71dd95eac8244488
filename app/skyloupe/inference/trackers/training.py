"""Training either size of FocusTrack, in this process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from skyloupe.core.tracking import Tracker, TrackerConfig
from skyloupe.inference.model_errors import for_user
from skyloupe.inference.trackers.adapters import FocusTracker
from skyloupe.inference.trackers.catalogue import NANO, weights_of
from skyloupe_models.device import leave_one_core
from skyloupe_models.focustrack import tasks
from skyloupe_models.focustrack.checkpoints import load_nano, load_published
from skyloupe_models.focustrack.nano import Nano
from skyloupe_models.focustrack.nano_loop import NanoLoop
from skyloupe_models.focustrack.published_loop import PublishedLoop
from skyloupe_models.focustrack.samples.pairs import Clip
from skyloupe_models.ranks import ALONE, Ranks
from skyloupe_models.training import TrainPlan, TrainState, train
from skyloupe_models.weight_files import serialised

__all__ = ["Clip", "TrackerTrainer", "TrackerTrainingData", "TrainPlan", "TrainState"]


@dataclass(frozen=True, slots=True)
class TrackerTrainingData:
    clips: Callable[[int], Sequence[Clip]]  # by step
    stills: Sequence[NDArray[Any]]
    score: Callable[[Tracker], float] | None


class TrackerTrainer:
    """Loads the starting weights at once, so that a wrong file is refused before any video."""

    def __init__(
        self,
        setup: TrackerConfig,
        device: str | None,
        *,
        fresh: bool,
        seed: int,
        ranks: Ranks = ALONE,
    ) -> None:
        self._setup, self._fresh, self._seed, self._ranks = setup, fresh, seed, ranks
        weights = weights_of(setup)
        assert weights
        with for_user():
            self._net = (
                load_published(weights, to_train=True)[0]
                if setup.tracker != NANO
                else tasks.fresh_nano(seed)
                if fresh
                else load_nano(weights)
            )
            self._net.to(chosen := ranks.device(device))
        self.on_cpu = chosen.type == "cpu"
        leave_one_core()  # for making the pairs

    def train(
        self,
        material: TrackerTrainingData,
        batch_size: int,
        plan: TrainPlan,
        on_step: Callable[[TrainState], None],
    ) -> TrainState:
        net, judge = self._net, material.score
        samples = tasks.Samples(material.clips, material.stills, batch_size, self._seed)
        score = (lambda: judge(self._tracker())) if judge else None
        task = (
            tasks.nano_task(net, samples, score, fresh=self._fresh)
            if isinstance(net, Nano)
            else tasks.published_task(net, samples, score)
        )
        with for_user():
            return train(task, plan, on_step, self._ranks)

    def weights(self, facts: Mapping[str, object]) -> bytes:
        return serialised(self._net, {"network": self._setup.tracker, **facts})

    def _tracker(self) -> Tracker:
        net, settings = self._net, self._setup.settings
        assert settings
        return FocusTracker(
            NanoLoop(net, settings) if isinstance(net, Nano) else PublishedLoop(net, settings)
        )
