"""Either size of FocusTrack, to be trained in this process. Importing this module loads torch."""

from skyloupe.core.tracking import Tracker, TrackerConfig
from skyloupe.inference.model_errors import translate_model_errors
from skyloupe.inference.trackers.adapters import FocusTracker, nano_tracker
from skyloupe.inference.trackers.catalogue import NANO, NANO_WEIGHTS, weights_of
from skyloupe_models.device import leave_one_core
from skyloupe_models.focustrack.checkpoints import load_nano, load_published
from skyloupe_models.focustrack.nano import Nano
from skyloupe_models.focustrack.published import FocusTrack
from skyloupe_models.focustrack.published_loop import PublishedLoop
from skyloupe_models.focustrack.samples.pairs import Clip
from skyloupe_models.focustrack.tasks import PairSource, fresh_nano, tracker_task
from skyloupe_models.ranks import Ranks
from skyloupe_models.weight_files import serialised

__all__ = ["Clip", "PairSource", "as_tracker", "network_to_train", "serialised", "tracker_task"]


@translate_model_errors()
def network_to_train(
    setup: TrackerConfig, device: str | None, ranks: Ranks, *, fresh: bool, seed: int
) -> Nano | FocusTrack:
    weights = weights_of(setup)
    assert weights
    leave_one_core()  # for making the pairs
    if setup.tracker != NANO:
        return load_published(weights, to_train=True)[0].to(ranks.device(device))
    net = fresh_nano(seed) if fresh else load_nano(weights, NANO_WEIGHTS)
    return net.to(ranks.device(device))


def as_tracker(net: Nano | FocusTrack, setup: TrackerConfig) -> Tracker:
    assert setup.settings
    if isinstance(net, Nano):
        weights = {name: x.cpu().contiguous().numpy() for name, x in net.state_dict().items()}
        return nano_tracker(weights, setup.settings)
    return FocusTracker(PublishedLoop(net, setup.settings))
