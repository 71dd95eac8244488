import json
import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from PIL import Image

from skyloupe.cli.main import main
from skyloupe.core.box import Box
from skyloupe.core.mask import union
from skyloupe.features.demo.scenes import generate_scene
from skyloupe.formats import mask_png
from skyloupe.inference.sam.engine import load_sam
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block, noise_image

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_state_folder(tmp_path_factory, monkeypatch):
    """Keeps notes on weights and exports, checks and maps out of the developer's folders."""
    monkeypatch.setenv("XDG_STATE_HOME", str(state := tmp_path_factory.mktemp("state")))
    monkeypatch.setattr("skyloupe.features.check.cache.FOLDER", state / "checks")
    monkeypatch.setattr("skyloupe.features.detection.saved_maps.FOLDER", state / "maps")


@pytest.fixture(scope="session")
def engine():
    """The real default SAM. Its first use downloads and exports the weights."""
    return load_sam()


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


@pytest.fixture
def torch_threads():
    """Trackers and training choose their own number, which must not slow the tests after them."""
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def run(capsys):
    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def real_data():
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the real sample data is not beside this checkout")
    return path


@pytest.fixture(scope="session")
def expected(real_data):
    return json.loads((real_data / "expected.json").read_text())


@pytest.fixture
def team(folder):
    """Kim and Lee outline one person differently in a.png, where Lee also misses another."""
    annotate(
        folder, "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON], "b.png": [LEFT_PERSON], "c.png": []}
    )
    annotate(
        folder,
        "lee",
        {"a.png": [block(12, 10, 10, 20)], "b.png": [block(10, 10, 10, 18)], "c.png": []},
    )
    return folder
