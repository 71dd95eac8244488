import json

import pytest

from skyloupe.media.flight import FlightTags, read_flight
from skyloupe.media.flight_log import read_flight_log
from skyloupe.media.frame_origin import read_origin
from skyloupe.media.location import has_position, without_location
from tests.footage import climbing_log, srt_of, write_video

FONT = '<font size="28">FrameCnt: 1, DiffTime: 33ms\n2025-03-01 10:15:00.120\n{} </font>'
PLACE = "[latitude: 46.512345] [longitude: 8.254321]"
DIALECTS = {
    FONT.format(f"{PLACE} [rel_alt: 41.2 abs_alt: 907.5] [gb_yaw: 7.0 gb_pitch: -49.1]"): {
        "above_takeoff": 41.2,
        "above_sea": 907.5,
        "gimbal_pitch": -49.1,
    },
    FONT.format("[rel_alt: -3.000] \n[drone_pitch: 2.4] \n\n0\n[gb_pitch: 0.0]"): {
        "above_takeoff": -3,
        "gimbal_pitch": 0,
    },
    FONT.format(f"{PLACE} [altitude: 28.7] [Drone: Yaw:-14.0, Pitch:-0.6, Roll:1.3]"): {
        "altitude": 28.7
    },
    FONT.format("[Drone: Yaw:1.9, Pitch:-3.1] [Gimbal: Yaw:10.0, Pitch:-45.0, Roll:0.0]"): {
        "gimbal_pitch": -45
    },
    "HOME(8.2543,46.5123) 2018.05.01 14:12:00\nGPS(8.2543,46.5123,16) BAROMETER:13.5\nISO:100": {
        "above_takeoff": 13.5
    },
    "GPS(46.5123,8.2543,0.0M) BAROMETER:97.7M": {"above_takeoff": 97.7},
    "F/2.8, SS 60, Af Rect(X:0, W:0, H:0), GPS (8.2, 46.5, 19), D 24.1m, H 6.50m, H.S 2.10m/s": {
        "above_takeoff": 6.5
    },
    "HOME (8.2, 46.5, 803.5m), H 100ft, F.PRY (2.7°, -7.0°, 1.1°), G.PRY (-24.4°, 0.0°, 1.4°)": {
        "above_takeoff": 30.48,
        "gimbal_pitch": -24.4,
    },
}


def log_of(folder, data, seconds=(0,)):
    (folder / "dji_1.SRT").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_flight_log(folder / "DJI_1.mp4", seconds)


@pytest.mark.parametrize(("entry", "values"), DIALECTS.items())
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_each_dialect_gives_its_own_kinds_of_height(tmp_path, entry, values, encoding):
    log = log_of(tmp_path, srt_of([entry], 1).replace("\n", "\r\n").encode(encoding))
    assert (log.at(0), log.notice) == (FlightTags(**values), None)


def test_frames_are_matched_by_time_and_not_by_count(tmp_path):
    log = log_of(tmp_path, climbing_log(90, 1 / 30), [0, 2 / 30, 1, 2.5])
    assert [each.above_takeoff for each in log.frames] == [0, 2, 30, 75]


def test_a_log_that_is_cut_short_is_named_and_gives_no_half_number(tmp_path):
    text = climbing_log(13, 0.5)
    log = log_of(tmp_path, text[: text.rindex("rel_alt: 12") + 10], [5.5, 6, 9])
    assert [each and each.above_takeoff for each in log.frames] == [11, 11, None]
    assert "dji_1.SRT: this flight log is damaged or cut short" in log.notice


def test_a_log_of_a_longer_video_is_named(tmp_path):
    assert "8 s longer than the video" in log_of(tmp_path, climbing_log(10, 1), [0, 1]).notice


def test_subtitles_are_no_log_and_no_fault(tmp_path):
    log = log_of(tmp_path, srt_of(["We reach 12 m, at a pitch: 3 degrees"], 1))
    assert (log.at(0), log.notice) == (None, None)


@pytest.mark.parametrize("kind", [[], ["--png"]])
def test_taken_frames_hold_the_heights_and_never_the_position(run, tmp_path, kind):
    video = write_video(tmp_path / "DJI_0001.MP4", 21)
    video.with_suffix(".srt").write_text(climbing_log(21, 1 / 25))
    code, text, _ = run("frames", video, "-o", tmp_path / "out", "--json", *kind)
    items = json.loads(text)["items"]
    assert (code, [x["above_takeoff"] for x in items]) == (0, [0, 10, 20])
    frame = sorted((tmp_path / "out").iterdir())[1]
    assert read_flight(frame) == FlightTags(above_takeoff=10, above_sea=810, gimbal_pitch=-60)
    assert not has_position(frame)
    assert b"46.51" not in frame.read_bytes() + text.encode()
    (copy := tmp_path / frame.name).write_bytes(without_location(frame))
    assert (read_flight(copy), read_origin(copy).index) == (None, 10)


def test_a_damaged_log_is_named_and_stops_nothing(run, tmp_path):
    video = write_video(tmp_path / "a.mp4", 11)
    video.with_suffix(".SRT").write_bytes(bytes(500))
    code, text, warnings = run("frames", video, "-o", tmp_path / "out")
    assert (code, "2 written" in text, "a.SRT" in warnings) == (0, True, True)
