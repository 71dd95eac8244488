import struct
import zlib
from pathlib import PurePosixPath

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skyloupe import Box, SkyloupeError
from skyloupe.core.view import View
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.media.display import Enhancement
from skyloupe.media.folders import natural_order, output_stems
from skyloupe.media.picture import read_picture, read_thumbnail
from tests.support import display_of, link, noise_image


@pytest.mark.parametrize("name", ["a.PNG", "a.TiF", "a.tiff", "a.WebP", "无人机 é/a.BMP"])
def test_lossless_formats_read_exactly(tmp_path, name):
    pixels = noise_image(tmp_path / name, lossless=True)
    assert scan_folder(tmp_path).images == [name]
    assert np.array_equal(read_picture(tmp_path / name).rgb, pixels)


@pytest.mark.parametrize(
    ("mode", "name"),
    [(mode, "a.png") for mode in ("1", "L", "LA", "P", "RGBA")] + [("CMYK", "a.JPEG")],
)
def test_every_mode_becomes_rgb(tmp_path, mode, name):
    pixels = np.zeros((32, 48, 3), np.uint8)
    pixels[:, 24:] = 255
    Image.fromarray(pixels).convert(mode).save(tmp_path / name)
    assert np.abs(read_picture(tmp_path / name).rgb.astype(int) - pixels).max() < 5


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_rotation_is_applied(tmp_path, orientation, turns, suffix):
    stored, exif, path = np.zeros((32, 64, 3), np.uint8), Image.Exif(), tmp_path / f"a.{suffix}"
    stored[:16, :16] = 255
    exif[0x0112] = orientation
    Image.fromarray(stored).save(path, exif=exif)
    upright = np.rot90(stored, turns) > 128
    assert np.array_equal(read_picture(path).rgb > 128, upright)
    assert np.array_equal(read_thumbnail(path, 64) > 128, upright)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_hot_pixel_does_not_hide_a_16_bit_target(tmp_path, name, channels):
    raw = np.random.default_rng(0).integers(7490, 7510, (200, 300, *channels)).astype(np.uint16)
    raw[50:58, 60:64], raw[0, 0] = 7560, 65535
    cv2.imwrite(str(tmp_path / name), raw)
    picture = read_picture(tmp_path / name)
    assert picture.rgb[50:58, 60:64].min() > int(picture.rgb[100:].max()) + 30
    assert set(picture.values_at(61, 52)) == {7560}
    assert set(picture.values_at(0, 0)) == {65535}


def test_a_target_on_a_flat_float_field_is_visible(tmp_path):
    raw = np.full((200, 300), 21.5, np.float32)
    raw[9, 9], raw[0, 0] = 36.5, np.nan
    Image.fromarray(raw).save(tmp_path / "a.tif")
    picture = read_picture(tmp_path / "a.tif")
    assert (picture.rgb[9, 9, 0], picture.rgb[20, 20, 0]) == (255, 128)


def test_a_real_thermal_tiff_uses_the_display_range(real_data):
    picture = read_picture(real_data / "thermal-stills/mavic3t_raw16.tif")
    assert picture.values_at(100, 100)[0] > 255
    assert np.ptp(picture.rgb) == 255


def png_header(width, height):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"")


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda data: b"", "the file is empty"),
        (lambda data: b"<html>", "not a JPEG"),
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: png_header(20_000, 15_000), "20000 × 15000 is above the limit of 250"),
        (lambda data: png_header(900_000, 900_000), "far above the limit"),
    ],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_unreadable_image_names_the_file_and_the_cause(tmp_path, corrupt, cause):
    path = tmp_path / "a.jpg"
    noise_image(path)
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(SkyloupeError, match=rf"a\.jpg: .*{cause}"):
        read_picture(path)


def test_a_value_of_thousands_of_digits_can_be_sorted():
    assert sorted(["9" * 5000, "10", "9"], key=natural_order) == ["9", "10", "9" * 5000]


def test_a_scan_finds_images_in_natural_order_and_nothing_else(tmp_path):
    names = (
        "Imgs/f10.jpg Imgs/f9.JPG Imgs/._f9.JPG Imgs/Thumbs.db GT/f9.png Edge/f9.png "
        "skyloupe/x.png .cache/x.png day2/gt/x.png day2/skyloupe/project.json"
    )
    for name in names.split():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    link(tmp_path / "day2/loop", tmp_path)
    scan = scan_folder(tmp_path)
    assert scan.images == ["day2/gt/x.png", "Imgs/f9.JPG", "Imgs/f10.jpg"]
    assert (scan.masks, scan.inner_projects) == (["GT/f9.png"], ["day2"])


def test_outputs_keep_subfolders_and_refuse_clashes():
    def stems(*names):
        return [str(stem) for stem in output_stems([PurePosixPath(name) for name in names])]

    assert stems("Imgs/1/a.b.jpg", "Imgs/2/a.b.jpg") == ["1/a.b", "2/a.b"]
    with pytest.raises(SkyloupeError, match=r"a\.jpg and A\.png"):
        stems("a.jpg", "A.png")


@given(st.floats(0.05, 40), st.floats(0, 1201), st.floats(0, 803))
def test_a_view_shows_each_place_where_the_mouse_finds_it(zoom, x, y):
    columns, rows = np.meshgrid(np.arange(1201) / 5, np.arange(803) / 4)
    ramps = np.dstack([columns, rows, rows]).astype(np.uint8)
    view = View((x, y), zoom, 90, 70)
    screen, rgb = display_of(ramps).render(view, Enhancement())
    assert rgb.shape == (screen.height, screen.width, 3)
    column, row = screen.width // 2, screen.height // 2
    under = view.to_image(screen.left + column + 0.5, screen.top + row + 0.5)
    assert rgb[row, column, :2].tolist() == pytest.approx([under[0] / 5, under[1] / 4], abs=2)


def test_local_contrast_lifts_a_faint_target_and_does_not_depend_on_the_view():
    rgb = np.random.default_rng(0).integers(38, 43, (400, 600, 3), np.uint8)
    rgb[200:220, 300:310] += 8
    display, enhancement = display_of(rgb), Enhancement(local_contrast=1)
    whole = display.crop(Box(0, 0, 600, 400), enhancement).astype(int)
    assert whole[200:220, 300:310].mean() - whole[200:220, 320:330].mean() > 24
    part = Box(283, 190, 340, 251)
    assert np.abs(display.crop(part, enhancement) - whole[part.slices]).max() <= 3


def test_gamma_and_brightness_change_the_view_only():
    rgb = np.full((8, 8, 3), 64, np.uint8)
    display, box = display_of(rgb), Box(0, 0, 8, 8)
    assert display.crop(box, Enhancement(gamma=2))[0, 0, 0] == 128
    assert display.crop(box, Enhancement(brightness=-1))[0, 0, 0] == 0
    assert (rgb == 64).all()


def test_a_fingerprint_follows_the_pixels_and_not_the_bytes(tmp_path):
    pixels = noise_image(path := tmp_path / "a.png")
    annotated = read_picture(path).fingerprint
    Image.fromarray(pixels).save(path, compress_level=0)
    assert read_picture(path).fingerprint.sha256 != annotated.sha256
    assert annotated.matches_file(path)
    Image.fromarray(pixels[:, ::-1]).save(path, compress_level=0)
    assert not annotated.matches_file(path)
