"""Tiles, the second look, the scale and the kind of picture, with a detector of coloured blocks."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from skyloupe.core.box import Box
from skyloupe.core.errors import CancelledError
from skyloupe.features.detection.people import detect_people
from skyloupe.features.detection.scale import choose_scale, typical_size
from skyloupe.inference.detectors.engine import MULTIPLE, TileBoxes
from skyloupe.media.thermal import is_thermal
from tests.detectors import lawn

FOUR_K, FULL_HD = Box.of_size(3840, 2160), Box.of_size(1920, 1080)


class RedBlocks:
    """Sees red blocks. Its scores for a person and another thing depend on a block's length."""

    tile_side = 1024

    def __init__(self, scores=lambda length: (0.9, 0)):
        self.scores, self.runs = scores, 0

    def detect(self, rgb):
        assert rgb.shape[0] % MULTIPLE == rgb.shape[1] % MULTIPLE == 0
        self.runs += 1
        blocks = cv2.connectedComponentsWithStats((rgb[..., 0] > 160).view(np.uint8))[2][1:, :4]
        scores = np.reshape([self.scores(max(each[2:])) for each in blocks], (-1, 2))
        corners = np.hstack([blocks[:, :2], blocks[:, :2] + blocks[:, 2:]])
        return TileBoxes(corners, *scores.T)


def found_in(boxes, detector, size=(1300, 400), scale=1, check=lambda: None):
    rgb = np.zeros((*size[::-1], 3), np.uint8)
    for box in boxes:
        rgb[box.slices] = 255, 0, 0
    return detect_people("a", rgb, detector, scale, check)


@given(
    st.integers(0, 1270) | st.integers(590, 690),  # the second is where two tiles meet
    st.integers(0, 360),
    st.sampled_from([0.5, 0.7, 1, 1.2]),
)
def test_a_person_is_found_once_and_in_place_wherever_the_tiles_end(x, y, scale):
    person = Box(x, y, x + 30, y + 40)
    (found,) = found_in([person], RedBlocks(), scale=scale)
    assert (found.is_proposed, found.mask, found.box.iou(person) > 0.6) == (True, None, True)


@pytest.mark.parametrize(
    ("afar", "close", "proposed"),
    [((0.1, 0), (0.9, 0), True), ((0, 0.9), (0.9, 0), True), ((0.55, 0), (0, 0.9), False)],
)
def test_the_second_look_confirms_or_weakens_a_candidate(afar, close, proposed):
    detector = RedBlocks(lambda length: close if length > 50 else afar)
    (found,) = found_in([Box(100, 100, 120, 140)], detector)
    assert found.is_proposed == proposed


def test_a_thing_that_is_no_person_from_close_either_is_no_candidate():
    assert not found_in([Box(100, 100, 120, 140)], RedBlocks(lambda _: (0, 0.9)))


def test_a_crowd_is_found_whole_at_a_bounded_cost():
    crowd = [Box(x, y, x + 20, y + 40) for x in range(0, 900, 60) for y in range(0, 400, 80)]
    found = found_in(crowd, detector := RedBlocks(), size=(896, 384))
    assert (len(found), detector.runs) == (len(crowd), 5)
    assert all(max(each.box.iou(person) for each in found) > 0.6 for person in crowd)


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
def test_a_picture_of_any_shape_is_searched(size):
    assert found_in([Box.of_size(*size)], RedBlocks(), size)


def test_a_search_stops_between_tiles():
    def check():
        if detector.runs:
            raise CancelledError

    with pytest.raises(CancelledError):
        found_in([], detector := RedBlocks(), check=check)
    assert detector.runs == 1


def tagged(path, xmp, focal_length=24):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = focal_length
    text = f'<xmpmeta xmlns:d="d"><Description {xmp}/></xmpmeta>'
    Image.fromarray(lawn()).save(path, exif=exif, xmp=text.encode())
    return path


def test_the_scale_follows_the_masks_and_else_the_altitude_and_else_the_frame(tmp_path):
    def scale_at(metres, pitch=-90, focal_length=24, size=None):
        xmp = f'd:RelativeAltitude="{metres}" d:GimbalPitchDegree="{pitch}"'
        return choose_scale(FOUR_K, size, tagged(tmp_path / "a.jpg", xmp, focal_length))

    usual = choose_scale(FOUR_K)
    assert choose_scale(FULL_HD) == 2 * usual
    assert scale_at(70) == pytest.approx(2 * scale_at(35))
    assert scale_at(35, pitch=-30) == pytest.approx(scale_at(70))
    assert scale_at(70, focal_length=48) == pytest.approx(scale_at(35))
    assert scale_at(-20) == scale_at(70, pitch=0) == usual
    assert scale_at(70, size=96) == choose_scale(FOUR_K, 96) == 0.5


@given(st.integers(1, 20_000), st.integers(1, 20_000), st.floats(4, 10_000))
def test_no_size_of_people_makes_a_picture_huge(width, height, size):
    frame = Box.of_size(width, height)
    assert 0 < choose_scale(frame, size) ** 2 * frame.area <= max(31e6, frame.area / 4)


def test_the_typical_size_needs_three_boxes_and_one_more_hardly_moves_it():
    boxes = [Box.of_size(10, height) for height in (30, 33, 35, 300)]
    assert [typical_size(boxes[:count]) for count in (2, 3, 4)] == [None, 32, 32]


def test_grey_pictures_and_tagged_ones_are_thermal(tmp_path):
    grey = np.repeat(lawn()[..., :1], 3, axis=2)
    grey[:8, :40] = 0, 255, 0  # the camera's text
    Image.fromarray(grey).save(tmp_path / "grey.jpg")
    assert is_thermal(tmp_path / "grey.jpg")
    assert is_thermal(tagged(tmp_path / "t.jpg", 'd:ImageSource="InfraredCamera"'))
    assert not is_thermal(tagged(tmp_path / "w.jpg", 'd:ImageSource="WideCamera"'))


def test_real_pictures_are_told_apart(real_data):
    assert all(map(is_thermal, (real_data / "thermal-stills").iterdir()))
    assert not any(map(is_thermal, sorted((real_data / "tiny-people/train/Imgs").iterdir())[::5]))
