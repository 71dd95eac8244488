import pytest

from skyloupe.media.frame_origin import FrameOrigin
from skyloupe.project.flights import exposure_of, flight_of


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ridge_001.jpg", "Ridge-2.png"),
        ("a/001.jpg", "A/002.png"),
        ("train/Imgs/a/frame1.jpg", "test/images/a/frame2.jpg"),
        ("DJI_0001_000030.jpg", "DJI_0001_000060.jpg"),
        ("DJI_20260301101500_0001_D_000030.jpg", "DJI_20260301101500_0001_D_000060.jpg"),
        ("ridge_1_jpg.rf.0a1b.jpg", "ridge_2_jpg.rf.77c.jpg"),
        ("cam2_0001_rgb.jpg", "cam2_0002_rgb.jpg"),
    ],
)
def test_names_of_one_flight(first, second):
    assert flight_of(first, {}) == flight_of(second, {}) is not None


@pytest.mark.parametrize(
    ("first", "second"),
    [("a/001.jpg", "b/001.jpg"), ("f1_001.jpg", "f2_001.jpg"), ("a/x_1.jpg", "b/x_1.jpg")],
)
def test_names_of_two_flights(first, second):
    assert flight_of(first, {}) != flight_of(second, {})


@pytest.mark.parametrize(
    "name",
    [
        "DJI_0018.JPG",
        "100MEDIA/DJI_0018_T.JPG",
        "DJI_20260301101500_0018_D.JPG",
        "hut.jpg",
        "IMG_20260301_101500.jpg",
        "_DSC0018.jpg",
        "GOPR0018.jpg",
        "P1000018.jpg",
        "Imgs/0018.jpg",
    ],
)
def test_a_cameras_numbers_name_no_flight(name):
    assert flight_of(name, {}) is None


def test_the_attribute_comes_first_and_then_the_origin():
    origin, renamed, other = (FrameOrigin(video, 0, digest) for video, digest in ("a1", "b1", "a2"))
    assert flight_of("a_1.jpg", {"Flight": "N"}, origin) == flight_of("b.jpg", {"video": "n"})
    assert flight_of("a_1.jpg", {"flight": " "}, origin) == flight_of("b.jpg", {}, renamed)
    assert flight_of("a_1.jpg", {}, origin) != flight_of("a_2.jpg", {}, other)


def test_the_videos_of_one_flight_are_one_flight():
    first, second = ({"video": video, "flight": "north"} for video in "ab")
    assert flight_of("x.jpg", first) == flight_of("y.jpg", second)


def test_the_lenses_of_one_shot():
    wide = exposure_of("DJI_20260301101500_0018_W.JPG")
    assert wide == exposure_of("DJI_20260301101501_0018_T.JPG") is not None
    assert wide != exposure_of("DJI_20260302101500_0018_T.JPG")
    assert wide != exposure_of("DJI_20260301101502_0019_T.JPG")
