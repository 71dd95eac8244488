import multiprocessing
import threading

import pytest

from skyloupe.gui.window.main_window import MainWindow
from tests.gui.user import User


@pytest.fixture
def launch(qtbot, tmp_path, request):
    """Opens a real window. Unless a model is named, SAM fails to load, as with no network."""
    windows = []

    def launch(path=None, model="no such model", **options):
        if model == "tiny":
            request.getfixturevalue("engine")  # or each window would start an export of its own
        window = MainWindow(tmp_path / "preferences.json", model)
        windows.append(window)
        window.projects.annotator = window.tabs.tracks.annotator = "kim"
        window.commands["search_missed"].setChecked(False)  # or verifying would start the detector
        window.showNormal()
        window.resize(1366, 740)
        user = User(qtbot, window)
        user.activate()
        if path:
            window.projects.open(path, **options)
            user.wait_for_image()
        return user

    yield launch
    for window in windows:
        window.shut_down()
        window.hide()
        window.deleteLater()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("skyloupe")]
    assert not multiprocessing.active_children()


@pytest.fixture
def review(launch):
    def review(path, *trackers, **options):
        user = launch(**options)
        user.drop(path)
        user.wait(lambda: user.tab and user.tab.state.tracks)
        video_view = user.tab.video_view
        user.canvas, user.editor, user.sam_controller = (
            video_view.canvas,
            video_view.editor,
            video_view.sam_controller,
        )
        if trackers:
            user.drop(*trackers)
            user.wait(lambda: user.tab.state.runs and user.tab.results.tables)
        user.wait(lambda: user.editor.document)
        return user

    return review


@pytest.fixture
def user(launch, folder):
    return launch(folder)
