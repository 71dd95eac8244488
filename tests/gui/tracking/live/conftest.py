import pytest

from tests.flights import install_plug_ins, write_flight
from tests.gui.tracking.live.steps import (
    JERK,
    LENGTH,
)


@pytest.fixture
def root(tmp_path, monkeypatch):
    install_plug_ins(tmp_path / "site", monkeypatch)
    write_flight(tmp_path / "set/a", LENGTH, jerks={JERK: (-90, 50)})
    write_flight(tmp_path / "set/b", LENGTH, seed=1)
    return tmp_path / "set"


@pytest.fixture
def user(review, root):
    return review(root)


@pytest.fixture
def unlabelled(tmp_path):
    """A bare video, in which the drone fades from frame 26 on, and its true boxes."""
    flight = write_flight(tmp_path / "new", LENGTH, faint=range(25, LENGTH))
    (tmp_path / "new/IR_label.json").unlink()
    return tmp_path / "new", flight.truth().boxes
