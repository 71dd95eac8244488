"""Chinese names are drawn with the built-in font. An empty box would look the same for any name."""

import numpy as np
import pytest

from skyloupe.core.track import Track
from skyloupe.features.tracking.rendering import ColouredTrack, export_clip
from skyloupe.media.frames import FrameFolder
from skyloupe.media.palettes import Colouring
from skyloupe.reports.chart import Chart, Series
from skyloupe.reports.plotting import draw_charts
from tests.support import noise_image

NAMES = "我们的方法", "基线跟踪器"


def plot(name, kind):
    line = np.array([0.0, 1.0])
    return draw_charts([Chart("Title", "x", "y", [Series(name, "#000000", line, line)])], kind)


@pytest.mark.parametrize("name", [*NAMES, "追跡ひらがな", "추적기"])
def test_a_pdf_embeds_the_font_of_a_name(name):
    pdf = plot(name, "pdf")
    assert (pdf.missing, b"WenQuanYi" in pdf.data, b"/Type3" in pdf.data) == (set(), True, False)


def test_a_png_shows_which_name_it_has():
    assert len({plot(name, "png").data for name in NAMES}) == 2


def test_a_clip_shows_which_name_it_has(tmp_path):
    noise_image(tmp_path / "frames/1.png")
    frames, track = FrameFolder(tmp_path / "frames"), Track(np.ones((1, 4)), np.ones(1, bool))

    def clip(name):
        tracks = [ColouredTrack(name, "#ffffff", track)]
        export_clip(tmp_path / "clip.mp4", frames, tracks, range(1), Colouring(), "sky")
        return (tmp_path / "clip.mp4").read_bytes()

    assert clip(NAMES[0]) == clip(NAMES[0]) != clip(NAMES[1])
