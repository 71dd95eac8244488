import pytest
from PIL import Image

from skyloupe.core.mask import Mask
from skyloupe.features.check.checker import Checker
from skyloupe.project.dismissals import set_dismissed
from skyloupe.project.project_dataset import open_dataset
from skyloupe.project.store import Store
from tests.support import annotate


def checker_of(folder):
    return Checker(open_dataset(folder), Store.open(folder))


@pytest.mark.slow
def test_a_dismissed_doubt_stays_so_until_the_mask_changes(tmp_path, scene, engine):
    (folder := tmp_path / "images").mkdir()
    Image.fromarray(scene.rgb).save(folder / "a.jpg", quality=95)
    good, other, _ = scene.people
    filled = Mask.filling(other.box)
    annotate(folder, "kim", {"a.jpg": [good, filled]})
    assert not list(checker_of(folder).stored())

    (check,) = checker_of(folder).run(engine)
    assert check.doubt == check.doubt_of(filled).value > check.doubt_of(good).value
    assert list(checker_of(folder).stored()) == [check]

    set_dismissed(Store.open(folder), "pat", [check.doubt_of(filled).key])
    (check,) = checker_of(folder).stored()
    assert (check.doubt, check.reasons) == (check.doubt_of(good).value, [])

    wider = Mask.filling(other.box.grown(1, open_dataset(folder).read("a.jpg").image.frame))
    annotate(folder, "kim", {"a.jpg": [good, wider]})
    (check,) = checker_of(folder).run(engine)
    assert check.doubt == check.doubt_of(wider).value
