import pytest

from skyloupe.features.demo.thermal import ThermalScenario
from skyloupe.media.clips import write_clip


@pytest.fixture
def with_sam(review, tmp_path):
    """A window with the real SAM on a bare video in `set/`, and the drone's first box."""
    flight = ThermalScenario(6, (320, 256))
    write_clip(tmp_path / "set/a/IR.mp4", flight.frames(), flight.size, 25)
    return review(tmp_path / "set", model="tiny"), flight.truth().at(0)
