"""Generated ground, and videos of flights over it."""

import av
import cv2
import numpy as np
from PIL import Image, ImageOps

from skyloupe import Box, Mask
from tests.support import block


def ground(seed=0, size=(320, 192)):
    """With detail at every scale, as a real scene has."""
    random = np.random.default_rng(seed)
    layers = (random.normal(0, 18, (size[1] // cell, size[0] // cell)) for cell in (2, 8, 32))
    grey = 120 + sum(cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC) for layer in layers)
    return (grey[..., None] * (0.9, 1, 0.7)).clip(0, 255).astype(np.uint8)


def write_frames(path, frames, codec="h264", pixels="yuv420p", rotation=0, mirrored=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, {"crf": "14"} if codec == "h264" else {})
        (stream.height, stream.width), stream.pix_fmt = frames[0].shape[:2], pixels
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for frame in frames:
            kind = "rgb24" if frame.ndim == 3 else pixels
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, kind)))
        container.mux(stream.encode())
    return path


def write_flight(path):
    """Six views of ten frames each. The third repeats the second, and the fourth is blurred."""
    views = [ground(seed) for seed in (0, 1, 1, 2, 3, 4)]
    views[3] = cv2.blur(views[3], (11, 1))
    return write_frames(path, [view for view in views for _ in range(10)])


def landscape(path, seed):
    coarse = np.random.default_rng(seed).integers(0, 255, (12, 16, 3), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(coarse).resize((160, 120), Image.Resampling.BICUBIC).save(path)


def turned_photo(path, orientation):
    """Returns where its white patch is once it is upright."""
    exif, stored = Image.Exif(), block(0, 16, 16, 32).within(Box.of_size(96, 64))
    exif[0x0112] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(stored).convert("RGB").save(path, exif=exif, quality=95)
    return Mask(np.asarray(ImageOps.exif_transpose(Image.open(path)))[..., 0] > 128)
