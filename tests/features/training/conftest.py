import pytest

from tests.segmenter_helpers import NAMES, write_dataset


@pytest.fixture
def root(tmp_path):
    write_dataset(tmp_path / "set", NAMES)
    return tmp_path / "set"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "mine.safetensors"


@pytest.fixture(autouse=True)
def spool_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "skyloupe.features.training.segmenter.image_spool.FOLDER", tmp_path / "spool"
    )
    return tmp_path / "spool"
