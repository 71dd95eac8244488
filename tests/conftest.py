import os
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from skyloupe.core.box import Box
from skyloupe.core.mask import union
from skyloupe.formats import mask_png
from skyloupe.inference.engine import SamEngine
from skyloupe.workflows.demo.scenes import generate_scene
from tests.support import noise_image

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def engine():
    """The real default SAM. Its first use downloads the weights."""
    return SamEngine()


@pytest.fixture(scope="session")
def scene():
    return generate_scene(0, "meadow", people=3)


@pytest.fixture
def dataset(tmp_path, scene):
    """The scene twice, the second time mirrored, with true masks in GT."""
    root = tmp_path / "flight"
    (root / "Imgs").mkdir(parents=True)
    frame = Box.of_size(1920, 1080)
    Image.fromarray(scene.rgb).save(root / "Imgs/a.jpg", quality=95)
    Image.fromarray(scene.rgb[:, ::-1]).save(root / "Imgs/b.jpg", quality=95)
    mask_png.write(root / "GT/a.png", union(scene.people), frame)
    return root


@pytest.fixture
def folder(tmp_path):
    """Three small images."""
    root = tmp_path / "images"
    for index, name in enumerate(("a.png", "b.png", "c.png")):
        noise_image(root / name, seed=index)
    return root


@pytest.fixture(scope="session")
def real_data():
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the real sample data is not beside this checkout")
    return path
