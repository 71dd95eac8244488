"""The `Imgs/` and `GT/` layout of CPD-UAV and other camouflage datasets."""

import shutil
from pathlib import Path, PurePosixPath

from PIL import ImageOps

from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.formats import mask_png
from skyloupe.media.decoding import open_image
from skyloupe.media.picture import is_turned

PICTURES, MASKS = "Imgs", "GT"

# By content and in lower case, since many training loaders accept only `.jpg` and `.png`.
_SUFFIX_BY_FORMAT = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png"}


def write_pair(root: Path, stem: PurePosixPath, image: Path, mask: Mask, frame: Box) -> None:
    """Writes a picture and its mask so that they line up whether or not a loader reads EXIF."""
    mask_png.write(root / MASKS / f"{stem}.png", mask, frame)
    (root / PICTURES / stem).parent.mkdir(parents=True, exist_ok=True)
    with open_image(image) as opened:
        suffix = _SUFFIX_BY_FORMAT.get(opened.format or "", image.suffix.lower())
        upright = ImageOps.exif_transpose(opened) if is_turned(opened) else None
    if upright is None:
        shutil.copyfile(image, root / PICTURES / f"{stem}{suffix}")
    elif upright.mode in ("I", "F", "CMYK"):  # PNG cannot hold these
        upright.save(root / PICTURES / f"{stem}.tif")
    else:
        upright.save(root / PICTURES / f"{stem}.png", compress_level=3)
