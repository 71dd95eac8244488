import pytest

from tests.segmenter_helpers import Redness, export, spotted
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate, block

OTHER = block(70, 40, 16, 24)


@pytest.fixture(scope="module")
def redness(tmp_path_factory):
    return export(Redness(), tmp_path_factory.mktemp("model") / "redness.pt2")


@pytest.fixture
def folder(tmp_path):
    """The surest is in b.png, then come a.png's two. c.png was confirmed empty by mistake."""
    root = tmp_path / "images"
    spotted(root / "a.png", {LEFT_PERSON: 215, RIGHT_PERSON: 185})
    spotted(root / "b.png", {OTHER: 250})
    spotted(root / "c.png", {RIGHT_PERSON: 240})
    annotate(root, "kim", {"c.png": []})
    return root
