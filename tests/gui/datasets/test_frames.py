import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPushButton

from skyloupe.features.agreement.audit import start_audit
from skyloupe.gui.annotate.source_line import SourceLine
from skyloupe.project.project import Project
from tests.footage import climbing_log, write_video
from tests.gui.user import LEFT, RIGHT, choose
from tests.landscapes import write_flight
from tests.support import LEFT_PERSON, annotate, noise_image

XMP = (
    b'<Description xmlns:drone-dji="dji" '
    b'drone-dji:RelativeAltitude="+39.80" drone-dji:GimbalPitchDegree="-89.90" '
    b'drone-dji:GpsLatitude="46.5" drone-dji:GpsLongitude="-91.25"/>'
)


@pytest.fixture
def video(tmp_path):
    return write_flight(tmp_path / "flight.mp4")


def screen(user, video):
    with user.answering(choose(video)):
        user.window.commands["frames"].trigger()
    dialog = user.window.frames.dialog
    dialog.activateWindow()
    user.wait(lambda: dialog.isActiveWindow() and not dialog.busy)
    return dialog


def click(dialog, row, button=LEFT):
    grid = dialog.grid
    cell = grid.visualRect(grid.model().index(row))
    QTest.mouseClick(grid.viewport(), button, pos=cell.center())


def ticked(dialog):
    return sorted(sample.index for sample in dialog.grid.frames.ticked)


def source_of(user):
    line = user.panels.findChild(SourceLine)
    return line.text().replace("\N{NO-BREAK SPACE}", " ") if line.isVisible() else None


def test_the_ticked_frames_are_saved_and_opened_in_annotate(launch, video, tmp_path):
    user = launch()
    user.keys("Ctrl+4")
    dialog = screen(user, video)
    captions = [dialog.grid.model().index(row).data() for row in range(1, 4)]
    assert captions == ["10 · 0:00.4", "20 · duplicate", "30 · blurred"]
    assert ticked(dialog) == [0, 10, 40, 50]
    click(dialog, 0)
    click(dialog, 2, RIGHT)
    assert dialog.caption.text() == "Index 20 at 0:00.8: nearly the same as index 10"
    user.wait(lambda: dialog.preview.image.width() == 320)
    for key in (Qt.Key_Right, Qt.Key_Space):
        QTest.keyClick(dialog.grid, key)
    assert ticked(dialog) == [10, 30, 40, 50]
    assert not (tmp_path / "flight-frames").exists()
    user.press("Save 4 frames and annotate", dialog)
    user.wait_for_image("flight_000010.jpg")
    assert list(user.editor.project.items) == [f"flight_0000{x}.jpg" for x in (10, 30, 40, 50)]
    assert (dialog.isVisible(), user.tab) == (False, None)
    assert source_of(user) == "index 10 of flight.mp4"


def test_a_playing_video_joins_the_open_project_as_a_flight_with_its_log(launch, folder, video):
    video.with_suffix(".SRT").write_text(climbing_log(60, 1 / 25))
    user = launch(folder)
    user.drop(video)
    user.wait(lambda: user.tab and user.tab.video_view.editor.document)
    user.keys("D", "D")
    figures = user.tab.video_view.side.figures
    user.wait(lambda: "2.0 m above take-off" in [name for _, name, _ in figures.lines])
    user.window.commands["frames"].trigger()
    dialog = user.window.frames.dialog
    user.wait(lambda: not dialog.busy)
    click(dialog, 0)
    user.press("Add to the open project", dialog)
    user.press("Save 3 frames and annotate", dialog)
    user.wait_for_image("flight_000010.jpg")
    user.wait(lambda: "flight.mp4" in [each.title for each in user.panels.items.model.flights])
    assert len(user.editor.project.items) == 6
    assert source_of(user) == (
        "index 10 of flight.mp4 · 10.0 m above take-off · gimbal -60° · 810 m above sea"
    )


def test_a_new_step_samples_again(launch, video):
    user = launch()
    dialog = screen(user, video)
    QTest.keyClick(dialog.unit, Qt.Key_Down)
    user.wait(lambda: not dialog.busy)
    assert [sample.index for sample in dialog.grid.frames.samples] == [0, 25, 50]
    dialog.amount.selectAll()
    QTest.keyClicks(dialog.amount, "2")
    QTest.keyClick(dialog.amount, Qt.Key_Return)
    user.wait(lambda: not dialog.busy)
    assert (ticked(dialog), dialog.isVisible()) == ([0, 50], True)
    user.press("Untick all", dialog)
    assert not dialog.confirm.isEnabled()


@pytest.mark.parametrize("way_out", ["Stop", "Cancel"])
def test_screening_can_be_cancelled(launch, video, tmp_path, way_out):
    user = launch()
    dialog = screen(user, video)
    dialog.amount.setValue(1)
    assert dialog.busy
    assert not dialog.confirm.isEnabled()
    QTest.mouseClick(next(x for x in dialog.findChildren(QPushButton) if x.text() == way_out), LEFT)
    assert (dialog.busy, dialog.isVisible()) == (False, way_out == "Stop")
    dialog.shut_down()
    QApplication.processEvents()
    assert dialog.grid.frames.samples == []
    assert not (tmp_path / "flight-frames").exists()


def test_a_bad_video_says_why(launch, tmp_path):
    (tmp_path / "bad.mp4").write_text("no video")
    dialog = screen(launch(), tmp_path / "bad.mp4")
    assert "bad.mp4: cannot be read as video" in dialog.message.text()
    assert not dialog.confirm.isEnabled()


def test_another_videos_frames_are_replaced_only_when_asked(run, launch, video, tmp_path):
    old = tmp_path / "flight-frames/flight_000000.jpg"
    run("frames", write_video(tmp_path / "monday/flight.mp4", 5), "-o", old.parent)
    user, before = launch(), old.read_bytes()
    dialog = screen(user, video)
    user.press("Save 4 frames and annotate", dialog)
    user.wait(dialog.replace.isVisible)
    assert "flight_000000.jpg: already exists" in dialog.message.text()
    assert old.read_bytes() == before
    QTest.keyClick(dialog.replace, Qt.Key_Space)
    user.press("Save 4 frames and annotate", dialog)
    user.wait_for_image(old.name)
    assert old.read_bytes() != before


def test_there_is_no_offer_to_replace_other_pictures(launch, video, tmp_path):
    noise_image(tmp_path / "flight-frames/flight_000000.jpg")
    user = launch()
    dialog = screen(user, video)
    user.press("Save 4 frames and annotate", dialog)
    user.wait(lambda: "never replaced" in dialog.message.text())
    assert not dialog.replace.isVisible()


def test_flight_data_shows_only_where_there_is_some(launch, folder):
    noise_image(folder / "0.jpg", xmp=XMP)
    user = launch(folder)
    assert source_of(user) == "39.8 m above take-off · gimbal -90° · 46.500000, -91.250000"
    user.keys("D")
    user.wait_for_image("a.png")
    assert source_of(user) is None


def test_a_blind_pass_is_not_told_where_an_image_is_from(launch, folder):
    noise_image(folder / "0.jpg", xmp=XMP)
    annotate(folder, "lee", {"0.jpg": [LEFT_PERSON]})
    start_audit(Project(folder, annotator="lee"), "kim", count=1)
    user = launch(folder)
    assert user.editor.project.blind_audit
    assert (user.editor.item, source_of(user)) == ("0.jpg", None)
