"""A segmenter to be trained in this process. Importing this module loads torch."""

from dataclasses import replace
from pathlib import Path

from skyloupe.inference.model_errors import translate_model_errors
from skyloupe.inference.segmenters.backbone_weights import find_backbone
from skyloupe.inference.segmenters.engine import PredictorEngine
from skyloupe.inference.segmenters.messages import (
    NetworkConfig,
    NetworkFacts,
    PredictorInfo,
    TilePredictor,
)
from skyloupe_models.device import leave_one_core, seed_weights
from skyloupe_models.ranks import Ranks
from skyloupe_models.segmenters.cost import cost_of
from skyloupe_models.segmenters.networks import Network, load_network
from skyloupe_models.segmenters.paper_task import paper_task
from skyloupe_models.segmenters.predictor import NetworkPredictor
from skyloupe_models.segmenters.samples import TrainingImage
from skyloupe_models.segmenters.tasks import segmenter_task
from skyloupe_models.weight_files import read_metadata

__all__ = [
    "TrainingImage",
    "as_predictor",
    "describe_network",
    "leave_one_core",
    "network_to_train",
    "paper_task",
    "segmenter_task",
]


@translate_model_errors()
def network_to_train(
    config: NetworkConfig,
    weights: str | None,
    device: str | None,
    ranks: Ranks,
    *,
    pretrained: bool,
    seed: int,
) -> Network:
    """A new network, or the one in `weights`, which takes only the input scale from `config`."""
    chosen = ranks.device(device)
    seed_weights(seed)
    if not weights:
        return Network(config, find_backbone, pretrained=pretrained).to(chosen)
    net = load_network(Path(weights), find_backbone)
    net.config = replace(net.config, viewing=config.viewing)
    return net.to(chosen)


@translate_model_errors()
def describe_network(weights: Path) -> NetworkFacts:
    net, metadata = load_network(weights, find_backbone), read_metadata(weights) or {}
    config = net.config
    return NetworkFacts(config.backbone, config.viewing.side, metadata["steps"], *cost_of(net))


def as_predictor(net: Network) -> TilePredictor:
    return PredictorEngine(NetworkPredictor(net), PredictorInfo("", "", "", net.config.viewing))
