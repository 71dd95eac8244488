import pytest
from PIL import Image

from skyloupe.media.frame_origin import FrameOrigin, exif_with
from skyloupe.project.attributes import attribute_record
from skyloupe.project.flights import exposure_of, flight_of, group_flights
from skyloupe.project.project import Project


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


def by_name(*names):
    return group_flights((name, {}, None) for name in names)


def test_flights_have_the_users_letter_case_and_their_frames_in_order():
    flights = by_name("test/Ridge_10.jpg", "train/ridge_9.jpg", "val/Ridge_11.png")
    (flight,) = flights
    assert (flight.title, flight.is_flight) == ("Ridge", True)
    assert flight.items == ("train/ridge_9.jpg", "test/Ridge_10.jpg", "val/Ridge_11.png")
    assert flight.id == by_name("RIDGE_1.jpg", "ridge_2.jpg").of("ridge_2.jpg").id
    assert flights.get(flight.id) is flight
    assert flights.neighbour("test/Ridge_10.jpg", -1) == "train/ridge_9.jpg"
    assert flights.neighbour("train/ridge_9.jpg", -1) is None


def test_images_with_no_flight_are_grouped_by_folder_and_have_no_neighbours():
    flights = by_name("A/DJI_0001.JPG", "A/DJI_0002.JPG", "hut2.jpg", "lake.jpg")
    assert [(x.title, len(x.items), x.is_flight) for x in flights] == [
        ("A", 2, False),
        ("Other images", 2, False),
    ]
    assert flights.neighbour("A/DJI_0001.JPG", 1) is None


def test_renamed_frames_of_two_videos_keep_their_order_in_one_flight():
    frames = {"a.jpg": ("v10", 0), "b.jpg": ("v9", 20), "c.jpg": ("v9", 3)}
    named = {"flight": "North"}
    (flight,) = group_flights((x, named, FrameOrigin(*y)) for x, y in frames.items())
    assert (flight.title, flight.items) == ("North", ("c.jpg", "b.jpg", "a.jpg"))


def test_two_videos_of_one_name_get_different_titles():
    flights = group_flights((f"{x}.jpg", {}, FrameOrigin("DJI_0001.MP4", 0, x)) for x in "ab")
    assert [each.title for each in flights] == ["DJI_0001.MP4", "DJI_0001.MP4 (2)"]


def test_a_project_reads_origins_and_follows_changed_attributes(tmp_path):
    for name, index in (("x.jpg", 20), ("y.jpg", 10), ("z.jpg", 30)):
        origin = FrameOrigin("Ridge.MP4", index, "ab")
        Image.new("RGB", (8, 8), index).save(tmp_path / name, exif=exif_with(origin))
    project = Project(tmp_path, annotator="kim")
    assert not any(each.is_flight for each in project.flights.known)
    flights = project.flights.read()
    assert [(x.title, x.items) for x in flights] == [("Ridge.MP4", ("y.jpg", "x.jpg", "z.jpg"))]
    assert project.flights.read() is project.flights.known is flights
    with project.store.writing():
        project.store.item_file("z.jpg").write(attribute_record({"flight": "West"}))
    assert [each.title for each in project.flights.read()] == ["Ridge.MP4", "West"]
    Image.new("RGB", (8, 8)).save(tmp_path / "new.jpg")
    project.list_again()
    assert [each.title for each in project.flights.known] == ["Other images", "Ridge.MP4", "West"]
