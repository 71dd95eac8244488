from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from skyloupe.core.errors import SkyloupeError
from skyloupe.media import frames as frames_module
from skyloupe.media.frames import FrameFolder
from skyloupe.media.palettes import Colouring, Palette
from skyloupe.media.video import Video
from tests.footage import number_on, numbered_frame, write_video

COUNT = 90
UNEVEN = np.random.default_rng(0).choice([1, 2, 4, 37], COUNT).cumsum().tolist()


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    """Or these short clips would be decoded once, and never sought."""
    monkeypatch.setattr(frames_module, "_CACHE_BYTES", 3 * numbered_frame(0).nbytes)


@pytest.mark.parametrize("times", [None, UNEVEN], ids=["steady", "variable"])
@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [
        ("mp4", "h264", {}),
        ("mp4", "h264", {"x264-params": "open-gop=1"}),
        ("mov", "h264", {}),
        ("mkv", "h264", {}),
        ("ts", "h264", {}),
        ("ts", "mpeg2video", {}),
        ("avi", "mpeg4", {"bf": "0"}),
        ("avi", "mpeg4", {}),
        ("avi", "h264", {}),
    ],
)
@pytest.mark.slow
def test_every_seek_lands_on_its_frame(tmp_path, suffix, codec, options, times):
    path = write_video(tmp_path / f"vol é.{suffix}", COUNT, codec, times=times, **options)
    order = [
        *np.random.default_rng(1).permutation(COUNT).tolist(),
        *range(COUNT),
        *range(40, 0, -1),
    ]
    with closing(Video(path)) as video:
        assert (len(video), video.notice) == (COUNT, None)
        assert [number_on(video[number]) for number in order] == order


@pytest.mark.parametrize("share", [0.37, 0.6, 0.81])
@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp4", "h264"), ("mkv", "h264"), ("ts", "h264"), ("avi", "mpeg4")]
)
@pytest.mark.slow
def test_a_truncated_video_opens_as_far_as_it_goes(tmp_path, suffix, codec, share):
    front = {"movflags": "faststart"} if suffix == "mp4" else None
    path = write_video(tmp_path / f"a.{suffix}", COUNT, codec, container_options=front)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size) | 1])
    with closing(Video(path)) as video:
        assert "cut short" in video.notice
        assert 10 < len(video) < COUNT
        backwards = list(range(len(video)))[::-1]
        assert [number_on(video[number]) for number in backwards] == backwards


@pytest.mark.parametrize(
    "content", [b"", b"not a video" * 99, None], ids=["empty", "text", "no index"]
)
def test_an_unreadable_video_is_named(tmp_path, content):
    path = write_video(tmp_path / "a.mp4", 30)
    path.write_bytes(path.read_bytes()[:9000] if content is None else content)
    with pytest.raises(SkyloupeError, match=r"a\.mp4: cannot be read as video"):
        Video(path)


@pytest.mark.parametrize("first", [0, 1])
def test_a_folder_of_frames_is_in_natural_order(tmp_path, first):
    for number in range(12):
        Image.fromarray(numbered_frame(number)).save(tmp_path / f"frame{first + number}.png")
    (tmp_path / "._frame3.png").touch()
    frames = FrameFolder(tmp_path)
    assert ([number_on(frames[n]) for n in range(len(frames))], frames.notice) == (
        list(range(12)),
        None,
    )
    (tmp_path / "frame5.png").unlink()
    assert "frame6.png follows frame4.png" in FrameFolder(tmp_path).notice


@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_one_hot_pixel_does_not_hide_a_16_bit_target(tmp_path, suffix):
    raw = np.random.default_rng(0).normal(7500, 10, (512, 640)).astype(np.uint16)
    raw[100:106, 200:208], raw[0, 0] = 7600, 65535
    Image.fromarray(raw).save(tmp_path / f"1.{suffix}")
    frame = FrameFolder(tmp_path)[0]
    white, black = (
        Colouring(palette).apply(frame) for palette in (Palette.WHITE_HOT, Palette.BLACK_HOT)
    )
    assert int(white.rgb[102, 204, 0]) - np.median(white.rgb) > 100
    assert np.array_equal(black.rgb, 255 - white.rgb)
    assert white.values_at(204, 102) == [7600]
    assert np.ptp(Colouring(Palette.INFERNO).apply(frame).rgb[102, 204]) > 50
