import json
import os
import shutil
import sys
from pathlib import Path

import matplotlib
import pytest
import torch
from huggingface_hub import constants
from hypothesis import settings
from PIL import Image

import skyloupe.gui  # noqa: F401 (on Windows, it must come before pytest-qt loads Qt)
from skyloupe.cli.main import main
from skyloupe.core.box import Box
from skyloupe.core.mask import union
from skyloupe.core.translation import ENGLISH, set_language
from skyloupe.core.user_folders import user_config_folder
from skyloupe.features.demo.scenes import generate_scene
from skyloupe.formats import mask_png
from skyloupe.inference.inventory import DEFAULT_DOWNLOADS, choose_models
from skyloupe.inference.sam.engine import load_sam
from tests.hub_server import running_hub
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block, noise_image

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["SKYLOUPE_LANGUAGE"] = ENGLISH  # whatever the developer's system speaks
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_state_folder(tmp_path_factory, monkeypatch):
    """Keeps notes on weights and exports, checks and maps out of the developer's folders."""
    monkeypatch.setenv("XDG_STATE_HOME", str(state := tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("XDG_DATA_HOME", str(state / "data"))
    monkeypatch.setattr("skyloupe.project.image_hashes.FOLDER", state / "hashes")
    monkeypatch.setattr("skyloupe.features.check.cache.FOLDER", state / "checks")
    monkeypatch.setattr("skyloupe.features.detection.saved_maps.FOLDER", state / "maps")
    monkeypatch.setattr("skyloupe.features.detection.search.FOLDER", state / "searches")


@pytest.fixture(scope="session", autouse=True)
def offscreen_fonts(tmp_path_factory):
    """With no screen, Qt finds no fonts on Windows. It gets the one that it has on Linux."""
    if sys.platform == "win32":
        folder = os.environ["QT_QPA_FONTDIR"] = str(tmp_path_factory.mktemp("fonts"))
        for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
            shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf", name), folder)


@pytest.fixture(scope="session")
def engine():
    """The real default SAM. Its first use downloads and exports the weights."""
    return load_sam()


@pytest.fixture(scope="session")
def default_models():
    """The folder of each real default model, in the developer's own cache."""
    return {model.hub: model.hub.fetch() for model in choose_models(DEFAULT_DOWNLOADS)}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub of our own, with an empty cache and no mirror or proxy, here and in child processes."""
    for name in [x for x in os.environ if x.startswith("HF_") or x.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "600")  # so that a busy machine changes nothing
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "600")
    monkeypatch.setenv("no_proxy", "127.0.0.1")  # or the system's own proxy would be used
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("skyloupe.inference.hub_client.RETRY_PAUSES", (0, 0, 0))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    assert user_config_folder().is_relative_to(tmp_path)
    with running_hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub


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


@pytest.fixture
def chinese(monkeypatch):
    monkeypatch.setenv("SKYLOUPE_LANGUAGE", "zh_CN")
    set_language("zh_CN")


@pytest.fixture(autouse=True)
def english_afterwards():
    yield
    set_language(ENGLISH)
