"""Images in which a person is a red block, and an exported model that sees just that."""

import json

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from skyloupe.core.box import Box
from skyloupe.core.mask import union
from skyloupe.features.training.segmenter.config import SegmenterTrainConfig
from skyloupe.formats import mask_png
from skyloupe.inference.segmenters.messages import STARTER
from skyloupe.inference.segmenters.training_record import HAS_ENDED, HELD_OUT_SCORE
from skyloupe_models.weight_files import read_metadata
from tests.support import block

NAMES = [f"{video}_{frame}" for video in ("east", "west", "north") for frame in (10, 20)]
SHORT = SegmenterTrainConfig(from_scratch=True, steps=2, batch_size=2)


class Redness(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Conv2d(3, 1, 1)
        self.mix.weight.data = torch.tensor([4.0, -2, -2]).view(1, 3, 1, 1)
        self.mix.bias.data.fill_(-5)

    def forward(self, pixels):
        return self.mix(pixels)


def export(model, path, size=None):
    """`size` is the height and width, unless it takes any."""
    free = None if size else [{2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO}]
    example = (torch.zeros(1, 3, *(size or (64, 96))),)
    torch.export.save(torch.export.export(model.eval(), example, dynamic_shapes=free), path)
    return path


def write_trained(path, score, has_ended=True):
    """The starter, as if a training had given it this held-out IoU."""
    path.parent.mkdir(exist_ok=True)
    metadata = json.dumps(read_metadata(STARTER) | {HELD_OUT_SCORE: score, HAS_ENDED: has_ended})
    save_file(load_file(STARTER), path, {"skyloupe": metadata})
    return path


def spotted(path, people, size=(160, 120), seed=0):
    """`people` gives each mask its redness."""
    grey = np.random.default_rng(seed).integers(70, 90, size[::-1], np.uint8)
    rgb = np.dstack([grey] * 3)
    for mask, red in people.items():
        rgb[mask.within(Box.of_size(*size))] = red, 80, 80
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path)
    return rgb


def write_dataset(root, names):
    """Imgs and GT, with two people in each image. Gives their masks by image."""
    people = {}
    for seed, name in enumerate(names):
        (x, y), (u, v) = np.random.default_rng(seed).integers(4, 55, (2, 2)).tolist()
        masks = people[f"Imgs/{name}.png"] = [block(x, y, 12, 20), block(85 + u, 40 + v, 16, 12)]
        spotted(root / f"Imgs/{name}.png", dict.fromkeys(masks, 230), seed=seed)
        mask_png.write(root / f"GT/{name}.png", union(masks), Box.of_size(160, 120))
    return people
