"""The network and the input scale that training chooses by itself."""

import pytest

from skyloupe import SkyloupeError
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.features.training.segmenter.config import SegmenterTrainConfig
from skyloupe.features.training.segmenter.defaults import viewing_for, with_network
from skyloupe.features.training.segmenter.examples import Example
from skyloupe.inference.segmenters.messages import STARTER, Viewing


def chosen(side, frame, **options):
    """The choice for a median target of this side, beside a far smaller and a far larger one."""
    areas = [1, side**2, frame[0] * frame[1]]
    examples = [Example("a", None, Box.of_size(*frame), Mask, None, areas, {}, False, "")]
    config = with_network(SegmenterTrainConfig(**options), examples)
    return config.network, viewing_for(config, examples)


@pytest.mark.parametrize(
    ("side", "viewing"),
    [(4, Viewing(2, 128)), (20, Viewing(1, 128)), (70, Viewing(1, 224)), (480, Viewing(0.2, 224))],
)
def test_people_in_a_drone_photo_get_crops_at_a_scale_that_comes_from_the_masks(side, viewing):
    assert chosen(side, (4000, 3000)) == ("rgam-lite", viewing)


@pytest.mark.parametrize(("side", "frame"), [(120, (448, 336)), (1200, (4000, 3000))])
def test_people_who_fill_much_of_a_photo_get_dino_on_whole_images(side, frame):
    assert chosen(side, frame) == ("rgam-dino", Viewing(None, 256))


@pytest.mark.parametrize(
    ("options", "network", "viewing"),
    [
        ({"network": "rgam-lite"}, "rgam-lite", Viewing(0.8, 224)),
        ({"network": "sinet-rgam"}, "sinet-rgam", Viewing(0.8, 224)),
        ({"backbone": "resnet50"}, "rgam-lite", Viewing(0.8, 224)),
        ({"from_scratch": True}, "rgam-lite", Viewing(0.8, 224)),
        ({"weights": str(STARTER)}, "rgam-lite", Viewing(0.8, 224)),
        ({"scale": 0.5}, "rgam-lite", Viewing(0.5, 224)),
        ({"network": "rgam-dino", "scale": 0.5}, "rgam-dino", Viewing(0.5, 224)),
        ({"network": "rgam-lite", "whole_image": True}, "rgam-lite", Viewing(None, 352)),
        ({"backbone": "facebook/dinov2-small"}, "rgam-lite", Viewing(None, 256)),
    ],
)
def test_an_option_that_is_given_is_kept(options, network, viewing):
    assert chosen(120, (448, 336), **options) == (network, viewing)


def test_a_frozen_backbone_cannot_start_from_scratch():
    with pytest.raises(SkyloupeError, match="dinov2-small is frozen"):
        SegmenterTrainConfig("rgam-dino", from_scratch=True)
