"""Training a segmenter, in this process. Importing this module loads torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skyloupe.inference.model_errors import for_user
from skyloupe.inference.segmenters.engine import PredictorEngine, find_sam
from skyloupe.inference.segmenters.messages import (
    NetworkConfig,
    PredictorInfo,
    TilePredictor,
    Viewing,
)
from skyloupe_models.device import leave_one_core, seed_weights
from skyloupe_models.ranks import ALONE, Ranks
from skyloupe_models.segmenters.networks import Network, load_network
from skyloupe_models.segmenters.predictor import NetworkPredictor
from skyloupe_models.segmenters.samples import TrainingImage
from skyloupe_models.segmenters.tasks import segmenter_task
from skyloupe_models.training import TrainPlan, TrainState, train

__all__ = ["SegmenterTrainer", "TrainPlan", "TrainState", "TrainingImage", "leave_one_core"]


class SegmenterTrainer:
    def __init__(
        self,
        start: NetworkConfig | Path,
        device: str | None,
        *,
        pretrained: bool,
        seed: int,
        ranks: Ranks = ALONE,
    ) -> None:
        """`start` is a network to build, or the file of one to go on training."""
        self._pretrained, self._seed, self._ranks = pretrained, seed, ranks
        with for_user():
            chosen = ranks.device(device)
            seed_weights(seed)
            self._net = (
                load_network(start, find_sam)
                if isinstance(start, Path)
                else Network(start, find_sam, pretrained=pretrained)
            ).to(chosen)
        self.on_cpu = chosen.type == "cpu"

    @property
    def design(self) -> NetworkConfig:
        return self._net.design

    def view_with(self, viewing: Viewing) -> None:
        self._net.design = replace(self.design, viewing=viewing)

    def train(
        self,
        images: Sequence[TrainingImage],
        judge: Callable[[TilePredictor], float] | None,
        batch_size: int,
        plan: TrainPlan,
        on_step: Callable[[TrainState], None],
    ) -> TrainState:
        info = PredictorInfo("", "", "", self.design.viewing)
        task = segmenter_task(
            self._net,
            images,
            (lambda: judge(PredictorEngine(NetworkPredictor(self._net), info))) if judge else None,
            batch_size=batch_size,
            seed=self._seed,
            pretrained=self._pretrained,
        )
        with for_user():
            return train(task, plan, on_step, self._ranks)

    def weights(self, facts: Mapping[str, object]) -> bytes:
        return self._net.serialised(facts)
