"""The cache of a frozen backbone's features, and the pool of crops that fills it."""

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from skyloupe_models.segmenters.backbones import Backbone
from skyloupe_models.segmenters.feature_cache import CachedBackbone
from skyloupe_models.segmenters.tasks import crop_pool

SIDE, BYTES = 4, 3 * 4 * 4 * 2  # of an input, and of its features


class Doubling(Backbone):
    def __init__(self):
        super().__init__()
        self.gain, self.channels, self.seen = nn.Parameter(torch.tensor(2.0), False), [3], []

    def forward(self, pixels):
        self.seen += pixels[:, 0, 0, 0].tolist()
        return [self.gain * pixels]


def inputs(*values):
    return torch.tensor(values).float().view(-1, 1, 1, 1).expand(-1, 3, SIDE, SIDE)


@given(st.lists(st.lists(st.integers(0, 9), min_size=1), max_size=8), st.integers(0, 12))
def test_a_cache_of_any_size_gives_the_backbones_features(batches, room):
    cached = CachedBackbone(Doubling(), room * BYTES)
    for batch in batches:
        assert torch.equal(cached(inputs(*batch))[0], 2 * inputs(*batch))


def test_a_full_cache_forgets_what_was_used_least_recently():
    cached = CachedBackbone(backbone := Doubling(), 2 * BYTES)
    cached(inputs(1, 2, 1, 3, 1, 2))
    assert backbone.seen == [1, 2, 3, 2]
    assert cached.capacity(SIDE) == 2


def test_blank_tiles_of_two_shapes_are_told_apart():
    cached = CachedBackbone(Doubling())
    for shape in ((1, 3, 2, 4), (1, 3, 4, 2)):
        assert cached(torch.zeros(shape))[0].shape == shape


@given(st.integers(0, 10**6), st.integers(2, 1024), st.integers(1, 5000))
def test_the_pool_fits_the_cache_and_keeps_getting_new_crops(step, batch_size, capacity):
    pool, later = (crop_pool(x, batch_size, capacity) for x in (step, step + 8))
    assert 0 < len(pool) <= capacity
    assert later.stop == pool.stop + batch_size
