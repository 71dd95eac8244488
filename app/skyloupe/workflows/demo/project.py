"""The demo as files on disk."""

import io
from pathlib import Path

import platformdirs
from PIL import Image

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import write_atomically
from skyloupe.core.mask import union
from skyloupe.formats import cod_folder, mask_png
from skyloupe.workflows.demo.scenes import generate_scene
from skyloupe.workflows.export import OnProgress

# Landscape and number of people. One frame is empty, as most real ones are.
_FRAMES = (("meadow", 3), ("scrub", 2), ("karst", 2), ("meadow", 0), ("forest", 1), ("scrub", 3))


def demo_folder() -> Path:
    return platformdirs.user_data_path("skyloupe", appauthor=False) / "demo"


def create_demo(folder: Path, on_progress: OnProgress | None = None) -> None:
    """Adds whatever is missing, so work done in the demo is kept."""
    for index, (landscape, people) in enumerate(_FRAMES):
        stem = f"{index + 1:02}_{landscape}"
        picture = folder / cod_folder.PICTURES / f"{stem}.jpg"
        if picture.exists():
            continue
        if on_progress:
            on_progress(index, len(_FRAMES))
        scene = generate_scene(index, landscape, people)
        image, jpeg = Image.fromarray(scene.rgb), io.BytesIO()
        image.save(jpeg, "JPEG", quality=92)
        try:
            truth = folder / cod_folder.MASKS / f"{stem}.png"
            mask_png.write(truth, union(scene.people), Box.of_size(*image.size))
            write_atomically(picture, jpeg.getvalue())
        except OSError as error:
            raise SkyloupeError(f"{folder}: cannot be written ({cause_of(error)})") from error
