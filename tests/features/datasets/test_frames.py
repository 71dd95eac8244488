import csv
import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from skyloupe.media.frame_origin import FrameOrigin, read_origin
from skyloupe.media.picture import read_values
from tests.footage import number_on, write_video
from tests.landscapes import ground, write_flight, write_frames
from tests.processes import skyloupe_unread
from tests.support import LEFT_PERSON, annotate, files_in, link, noise_image


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def take(run, out):
    def take(video, *options, code=0):
        result = run("frames", video, "-o", out, "--json", *options)
        assert result[0] == code, result[2]
        return json.loads(result[1])

    return take


def names_in(folder):
    return sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file())


@pytest.mark.parametrize("name", ["无人机 é.MP4", "a.b[1].mkv", "a.avi", "a.ts"])
def test_every_tenth_frame_is_written_and_remembers_where_it_is_from(run, tmp_path, out, name):
    video = write_video(tmp_path / name, 31)
    code, text, _ = run("frames", video, "-o", out)
    assert (code, "4 written" in text) == (0, True)
    assert names_in(out) == [f"{video.stem}_{index:06d}.jpg" for index in (0, 10, 20, 30)]
    assert [number_on(read_values(out / name)) for name in names_in(out)] == [0, 10, 20, 30]
    moved = shutil.move(out / f"{video.stem}_000020.jpg", tmp_path / "renamed.png")
    assert read_origin(moved) == FrameOrigin(name, 20)
    assert tmp_path.name.encode() not in moved.read_bytes()


def test_seconds_go_by_the_timestamps(take, tmp_path):
    video = write_video(tmp_path / "a.mkv", 9, times=[0, 4, 10, 20, 25, 30, 95, 97, 100])
    items = take(video, "--seconds", 0.1)["items"]
    assert [item["index"] for item in items] == [0, 2, 3, 5, 6, 8]
    assert [item["seconds"] for item in items] == [0, 0.1, 0.2, 0.3, 0.95, 1]


def test_flagged_frames_are_written_unless_told_otherwise(take, tmp_path, out):
    video = write_flight(tmp_path / "a.mp4")
    found = take(video, "--skip-flagged")
    assert [x["index"] for x in found["items"] if x["blurred"]] == [30]
    assert [x["duplicate_of"] for x in found["items"]] == [None, None, 10, None, None, None]
    assert names_in(out) == [f"a_{index:06d}.jpg" for index in (0, 10, 40, 50)]
    assert found["summary"]["skipped"] == 2
    counts = {"written": 2, "kept": 4, "skipped": 0, "failed": 0, "blurred": 1, "duplicates": 1}
    assert take(video)["summary"] == {"videos": 1, "sampled": 6, **counts}


def test_a_slow_pan_does_not_chain_into_one_frame(take, tmp_path):
    wide = ground(size=(400, 192))
    video = write_frames(tmp_path / "a.mp4", [wide[:, x : x + 320].copy() for x in range(0, 60, 2)])
    kept = [x["index"] for x in take(video, "--every", 1)["items"] if x["duplicate_of"] is None]
    assert 4 <= len(kept) <= 10


@pytest.mark.parametrize(("rotation", "mirrored"), [(90, 0), (-90, 0), (180, 0), (0, 1), (90, 1)])
def test_frames_are_turned_as_a_player_shows_them(take, tmp_path, out, rotation, mirrored):
    take(write_frames(tmp_path / "a.mp4", [ground()], rotation=rotation, mirrored=mirrored))
    shown = np.rot90(ground(), rotation // 90)[:, :: -1 if mirrored else 1]
    assert np.abs(read_values(out / "a_000000.jpg") - shown.astype(int)).mean() < 5


def test_other_containers_are_taken_and_a_video_that_is_left_out_is_named(run, tmp_path, out):
    videos = tmp_path / "videos"
    for name, codec in {
        "a.mp4": "h264",
        "a.h264": "h264",
        "b.WEBM": "vp8",
        "c.wmv": "wmv2",
    }.items():
        write_video(videos / name, 5, codec, bf="0")
    (videos / "d.seq").write_bytes(b"FFF")
    (videos / "a.srt").write_text("1")
    code, _, warnings = run("frames", videos, "-o", out)
    assert (code, names_in(out)) == (0, [f"{stem}_000000.jpg" for stem in "abc"])
    assert read_origin(out / "a_000000.jpg").video == "a.mp4"
    assert [f"{x}: left out" in warnings for x in ("a.h264", "d.seq", "a.srt")] == [1, 1, 0]


def test_sixteen_bits_are_kept(take, tmp_path, out):
    counts = ground()[..., 1].astype(np.uint16) + 7400
    take(write_frames(tmp_path / "a.mkv", [counts], "ffv1", "gray16le"))
    assert np.array_equal(read_values(out / "a_000000.png"), counts)
    assert read_origin(out / "a_000000.png") == FrameOrigin("a.mkv", 0)


def test_png_is_lossless_and_is_not_mixed_with_jpeg(take, run, tmp_path, out):
    video = write_frames(tmp_path / "a.mkv", [ground()], "ffv1", "bgr0")
    take(video, "--png")
    assert np.array_equal(read_values(out / "a_000000.png"), ground())
    code, _, error = run("frames", video, "-o", out)
    assert (code, "in another format" in error, names_in(out)) == (1, True, ["a_000000.png"])


def test_a_second_run_writes_only_what_is_missing(take, tmp_path, out):
    video = write_video(tmp_path / "a.mp4", 25)
    take(video)
    (out / "a_000010.jpg").unlink()
    assert [x["outcome"] for x in take(video)["items"]] == ["kept", "written", "kept"]
    assert take(video, "--force")["summary"]["written"] == 3


def test_another_video_of_the_same_name_needs_force(take, run, tmp_path, out):
    take(write_video(tmp_path / "monday/a.mp4", 15))
    before = (out / "a_000000.jpg").read_bytes()
    other = write_flight(tmp_path / "tuesday/a.mp4")
    code, _, error = run("frames", other, "-o", out)
    assert (code, "a_000000.jpg" in error, "--force" in error) == (1, True, True)
    assert ((out / "a_000000.jpg").read_bytes(), len(names_in(out))) == (before, 2)
    assert take(other, "--force")["summary"]["written"] == 6
    take(tmp_path / "monday/a.mp4", "--force")
    assert names_in(out) == ["a_000000.jpg", "a_000010.jpg"]


def test_a_renamed_frame_is_neither_kept_nor_overwritten_unasked(take, run, tmp_path, out):
    take(video := write_video(tmp_path / "a.mp4", 15))
    (out / "a_000010.jpg").replace(out / "a_000000.jpg")
    assert "a_000000.jpg: already exists" in run("frames", video, "-o", out)[2]


def test_force_never_replaces_a_picture_that_is_no_frame(run, tmp_path, out):
    noise_image(out / "a_000010.jpg")
    before = files_in(out)
    code, _, error = run("frames", write_video(tmp_path / "a.mp4", 15), "-o", out, "--force")
    assert (code, "a_000010.jpg: already there" in error, files_in(out)) == (1, True, before)


@pytest.mark.parametrize("work", ["here", "above", "out/a_000010.json", "GT/a_000010.png"])
def test_force_never_replaces_annotated_frames(take, run, tmp_path, out, work):
    take(video := write_video(tmp_path / "monday/a.mp4", 15))
    if work == "here":
        annotate(out, "kim", {"a_000010.jpg": [LEFT_PERSON]})
    elif work == "above":
        annotate(tmp_path, "kim", {"out/a_000010.jpg": [LEFT_PERSON]})
    else:
        (tmp_path / work).parent.mkdir(exist_ok=True)
        (tmp_path / work).touch()
    linked = link(tmp_path / "monday/link", out)
    before, other = files_in(out), write_video(tmp_path / "tuesday/a.mp4", 25)
    code, _, error = run("frames", other, "-o", linked, "--force")
    assert (code, "there are annotations here" in error, files_in(out)) == (1, True, before)
    assert take(video, "--force")["summary"]["kept"] == 2


def test_a_folder_keeps_its_subfolders_and_survives_a_bad_video(take, tmp_path, out):
    for name in ("one/IR.mp4", "two/IR.mp4"):
        write_video(tmp_path / "in" / name, 5)
    for name in ("bad.mp4", "._hidden.mp4"):
        (tmp_path / "in" / name).write_text("no video")
    bad, *good = take(tmp_path / "in", code=1)["items"]
    assert (bad["outcome"], bad["index"], "bad.mp4" in bad["problem"]) == ("failed", None, True)
    assert bad.keys() == good[0].keys()
    assert names_in(out) == ["one/IR_000000.jpg", "two/IR_000000.jpg"]
    assert read_origin(out / "two/IR_000000.jpg").video == "two/IR.mp4"


def test_a_video_that_was_cut_short_gives_what_it_has(run, tmp_path, out):
    video = write_video(tmp_path / "a.mkv", 100)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    code, _, warning = run("frames", video, "-o", out)
    assert (code, "cut short" in warning) == (0, True)
    assert 3 < len(names_in(out)) < 8


def test_the_table_and_the_contact_sheet_keep_names_as_text(take, tmp_path):
    table, sheet = tmp_path / "frames.csv", tmp_path / "frames.html"
    take(write_flight(tmp_path / "=a&b.mp4"), "--csv", table, "--report", sheet, "--skip-flagged")
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    page = sheet.read_text("utf-8")
    assert (rows[2]["video"], rows[2]["duplicate_of"], len(rows)) == ("'=a&b.mp4", "10", 6)
    assert page.count("data:image/jpeg") == 6
    assert all(x in page for x in ("=a&amp;b.mp4", "same as index 10</b>, left out", "<b>blurred"))


def test_the_table_and_the_contact_sheet_hold_no_absolute_path(take, tmp_path):
    write_video(tmp_path / "videos/day 1/a.mp4", 5)
    (tmp_path / "videos/bad.mp4").write_text("no video")
    table, sheet = tmp_path / "frames.csv", tmp_path / "frames.html"
    take(tmp_path / "videos", "--csv", table, "--report", sheet, code=1)
    bad, good = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    assert Path(good["file"]) == Path("out/day 1/a_000000.jpg")
    assert bad["problem"].startswith("videos/bad.mp4: ")
    assert "bad.mp4: " in sheet.read_text("utf-8")
    assert not [x for x in (table, sheet) if tmp_path.name.encode() in x.read_bytes()]


@pytest.mark.parametrize("options", [[], ["--png"]])
def test_a_frame_does_not_carry_its_videos_position(take, tmp_path, out, options):
    position = "+46.8420-091.9940/"
    video = write_video(tmp_path / "a.mkv", 5, metadata={"location": position})
    assert position.encode() in video.read_bytes()
    take(video, *options)
    (frame,) = out.iterdir()
    with Image.open(frame) as image:
        assert list(image.getexif()) == [ExifTags.Base.ImageDescription]
    assert b"46.842" not in frame.read_bytes()


def test_every_file_is_written_though_nothing_reads_the_messages(tmp_path, out):
    video = write_video(tmp_path / "a.mkv", 100)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])  # which gives a notice
    table, sheet = tmp_path / "frames.csv", tmp_path / "frames.html"
    skyloupe_unread(tmp_path, "frames", video, "-o", out, "--csv", table, "--report", sheet)
    assert len(names_in(out)) == table.read_text("utf-8-sig").count("written") > 3
    assert sheet.exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("missing.mp4 -o out", "no such video"),
        ("empty -o out", "holds no videos"),
        ("twins -o out", "a.mkv and a.mp4"),
        ("twins/a.mp4 -o twins/a.mkv", "a file, where the folder"),
        ("twins/a.mp4 -o twins/a.mkv/out", "cannot be written"),
        ("twins/a.mp4 -o out --every 0", "--every"),
        ("twins/a.mp4 -o out --seconds nan", "above 0"),
        ("twins/a.mp4 -o out --seconds 1 --every 2", "not both"),
        ("twins/a.mp4 -o out --report twins/a.mp4 --force", "an input"),
    ],
)
def test_bad_input_is_refused(run, tmp_path, out, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    for name in ("a.mp4", "a.mkv"):
        write_video(tmp_path / "twins" / name, 2)
    code, _, error = run("frames", *words.split())
    assert code
    assert cause in error
    assert not out.exists()


def test_memory_does_not_grow_with_the_video(take, tmp_path):
    peaks = []
    for count in (30, 200):
        video = write_video(tmp_path / f"{count}.mp4", count)
        tracemalloc.start()
        take(video, "--every", 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2e6


def test_a_real_drone_crossing_a_still_view_is_no_duplicate(take, real_data):
    summary = take(real_data / "thermal-drones/train/IR_DRONE_001/IR.mp4")["summary"]
    assert summary["written"] > 25
    assert (summary["blurred"], summary["duplicates"]) == (0, 0)
