import codecs

import pytest

import skyloupe
from skyloupe.features.loupe.found_boxes import FoundBoxes, ImageRecord, ScoredBox
from skyloupe.formats import prompt_csv
from skyloupe.project.project_dataset import open_dataset
from tests.support import block, noise_image, write_masks


@pytest.mark.parametrize("stem", ["ridge", "山脊"])
def test_excel_and_our_own_readers_get_the_names_right(tmp_path, stem):
    noise_image(image := tmp_path / f"out/{stem}.png")
    found = FoundBoxes(tmp_path / "out")
    found.write("key", ImageRecord("model", [ScoredBox(10, 8, 6, 10, 0.9)]))
    found.write_table({image: "key"})
    assert found.table.read_bytes().startswith(codecs.BOM_UTF8) != stem.isascii()
    assert [row.image for row in prompt_csv.read(found.table)] == [image]
    assert open_dataset(found.table).items == [image.name]
    truth = write_masks(tmp_path / "GT", **{stem: block(10, 8, 6, 10)})
    assert skyloupe.score_masks(found.table, truth)["summary"]["found"] == 1
