"""How training keeps its images when they are too large or too many for memory."""

import gc
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from skyloupe import SkyloupeError
from skyloupe.core.box import Box
from skyloupe.core.mask import union
from skyloupe.features.training.segmenter.examples import TrainingSource, gather
from skyloupe.features.training.segmenter.scaled_images import (
    read_images,
)
from skyloupe.features.training.segmenter.training import train_segmenter
from skyloupe.inference.segmenters.messages import Viewing
from tests.segmenter_helpers import SHORT, spotted
from tests.support import block, write_masks
from tests.training_helpers import Quiet

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch_threads")]


def test_large_images_are_kept_as_patches_that_hold_their_people(tmp_path):
    person, frame = block(1500, 900, 10, 20), Box.of_size(1920, 1080)
    for name in "abcd":
        spotted(tmp_path / f"Imgs/{name}.png", {person: 230}, size=(1920, 1080))
        write_masks(tmp_path / "GT", frame, **{name: person})
    images = read_images(
        gather(TrainingSource(tmp_path), print)[0], Viewing(1, 128), 1_000_000, print
    )
    assert sum(image.truth.size for image in images) <= 1_000_000
    aimed = [(image, *target.astype(int)) for image in images for target in image.targets]
    assert len(aimed) >= 4
    assert all((image.truth[y, x], image.rgb[y, x, 0]) == (255, 230) for image, x, y in aimed)


@pytest.mark.parametrize(("across", "down"), [(3, 2), (8, 5)])  # the latter is kept whole
def test_everybody_in_a_large_image_is_in_a_patch(tmp_path, across, down):
    places = product(
        np.linspace(50, 1800, across, dtype=int), np.linspace(50, 1000, down, dtype=int)
    )
    people = {block(int(x), int(y), 10, 20): 200 + i for i, (x, y) in enumerate(places)}
    for name in "abcd":
        spotted(tmp_path / f"Imgs/{name}.png", people, size=(1920, 1080))
        write_masks(tmp_path / "GT", Box.of_size(1920, 1080), **{name: union(people)})
    examples = gather(TrainingSource(tmp_path), print)[0][:1]
    images = read_images(examples, Viewing(1, 128), 1, print)
    seen = {image.rgb[y, x, 0] for image in images for x, y in image.targets.astype(int)}
    assert seen == set(people.values())
    assert sum(image.truth.size for image in images) <= 1920 * 1080


def test_images_that_do_not_fit_in_memory_give_the_same_weights(
    root, output, tmp_path, monkeypatch, spool_folder
):
    config = replace(SHORT, network="rgam-lite", whole_image=True, side=64, steps=4)
    train_segmenter(TrainingSource(root), in_memory := tmp_path / "in memory", config, Quiet())
    assert not spool_folder.exists()
    monkeypatch.setattr("skyloupe.features.training.segmenter.training.TRAIN_PIXELS", 64**2)
    with pytest.raises(KeyboardInterrupt):
        train_segmenter(TrainingSource(root), output, config, Quiet(stop_at=2))
    train_segmenter(TrainingSource(root), output, config, Quiet())
    assert output.read_bytes() == in_memory.read_bytes()
    gc.collect()  # on Windows, the file is listed for as long as it is mapped
    assert not list(spool_folder.iterdir())


def test_a_cache_that_cannot_hold_the_images_is_named(root, spool_folder):
    spool_folder.write_text("")
    with pytest.raises(SkyloupeError, match="spool: cannot hold the training images"):
        read_images(gather(TrainingSource(root), print)[0], Viewing(1, 128), 1, print)
