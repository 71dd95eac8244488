"""Images that scripts give as arrays."""

import numpy as np
import pytest
import torch
from PIL import Image

from skyloupe import SkyloupeError
from skyloupe.media.arrays import as_picture

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)


@pytest.mark.parametrize(
    "image",
    [
        RGB,
        RGB[..., ::-1].copy()[..., ::-1],
        RGB / 255,
        RGB.astype(np.float32),
        RGB.tolist(),
        np.dstack([RGB, RGB[..., 0]]),
        torch.tensor(RGB / 255).permute(2, 0, 1)[None],
        Image.fromarray(RGB),
    ],
    ids=lambda image: type(image).__name__,
)
def test_every_form_gives_the_same_pixels(image):
    assert np.array_equal(as_picture(image).rgb, RGB)


@pytest.mark.parametrize("grey", [RGB[..., 0], RGB[..., 0] * np.uint16(9), RGB[..., 0] / 7 - 5])
def test_grey_values_are_read_as_their_file_is(tmp_path, grey):
    grey = grey.astype(np.float32) if grey.dtype == float else grey
    Image.fromarray(grey).save(tmp_path / "a.tif")
    assert np.array_equal(as_picture(grey).rgb, as_picture(tmp_path / "a.tif").rgb)


@pytest.mark.parametrize(
    ("image", "cause"),
    [(RGB / 64 - 2, "normalised"), (np.stack([RGB, RGB]), "one image"), (None, "of numbers")],
)
def test_what_is_no_image_is_refused(image, cause):
    with pytest.raises(SkyloupeError, match=cause):
        as_picture(image)
