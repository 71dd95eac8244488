"""Which trained segmenter joins a search by itself."""

import pytest

from skyloupe.features.detection.own_segmenter import first_useful
from tests.segmenter_helpers import write_trained


@pytest.mark.parametrize(
    ("score", "joins"), [(0, False), (0.04, False), (0.05, True), (None, True)]
)
def test_one_that_has_learned_nothing_is_passed_over(tmp_path, score, joins):
    newer = write_trained(tmp_path / "newer.safetensors", score)
    older = write_trained(tmp_path / "older.safetensors", 0.3)
    assert first_useful([newer, older]) == (newer if joins else older)


def test_one_whose_training_has_not_ended_is_passed_over(tmp_path):
    stopped = write_trained(tmp_path / "stopped.safetensors", 0.3, has_ended=False)
    assert first_useful([stopped]) is None
