"""Downloads in the window, from a hub of our own."""

import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog

import skyloupe
from skyloupe.gui.downloads.dialog import ModelsDialog
from skyloupe.gui.downloads.progress import DownloadProgress
from skyloupe.inference.hub import TENSORS
from skyloupe.inference.hub_mirror import endpoint
from skyloupe.inference.inventory import hub_model
from skyloupe.inference.sam.weights import HUB_MODELS
from tests.gui.user import choose, enter
from tests.hub_server import running_hub, weights

BACKBONE = hub_model("timm/resnet18.a1_in1k")


def open_models(user, *ticked):
    user.window.commands["models"].trigger()
    dialog = user.window.findChild(ModelsDialog)
    for model, row in dialog.rows.items():
        row.setCheckState(0, Qt.Checked if model in ticked else Qt.Unchecked)
    return dialog


def wait_for_state(user, dialog, state):
    user.wait(lambda: dialog.rows[BACKBONE].text(3) == state)


def test_a_download_shows_its_progress_is_cancelled_and_goes_on(launch, hub):
    hub.serve(BACKBONE)
    hub.faults = [("stall", 5_050_000)]
    user = launch()
    dialog = open_models(user, BACKBONE)
    user.press("Download", dialog)
    progress = user.window.status.findChild(DownloadProgress)
    user.wait(lambda: progress.text.text() == "Downloading resnet18.a1_in1k: 5 of 47 MB")
    user.press("Cancel", dialog)
    wait_for_state(user, dialog, "Stopped at 5 MB")
    user.wait(lambda: "was cancelled" in user.notices)
    assert not progress.isVisible()
    user.press("Try again", dialog)
    wait_for_state(user, dialog, "Yes")
    user.wait(lambda: user.notices.startswith("resnet18.a1_in1k is downloaded."))
    assert hub.starts[-1] >= 5_000_000


def test_a_blocked_hub_offers_a_mirror_which_then_holds_for_commands(launch, hub):
    hub.blocked = "cut"
    user = launch()
    dialog = open_models(user, BACKBONE)
    user.press("Download", dialog)
    user.wait(lambda: "could not be downloaded" in user.notices)
    dialog.close()
    with running_hub() as mirror:
        mirror.serve(BACKBONE)

        def mend(dialog):
            enter("not an address")(dialog)
            assert "not the address of a mirror" in dialog.problem.text()
            assert endpoint() == hub.url
            enter(mirror.url)(dialog)

        with user.answering(mend):
            user.press("Use a mirror…")
        user.wait(lambda: user.notices.startswith("resnet18.a1_in1k is downloaded."))
    assert skyloupe.models("tiny")["summary"]["endpoint"] == mirror.url


def test_a_pack_is_saved_in_one_window_and_dropped_onto_another(launch, hub, tmp_path):
    hub.serve(BACKBONE)
    user = launch()
    dialog = open_models(user, BACKBONE)
    with user.answering(choose(pack := tmp_path / "pack.zip")):
        user.press("Save a pack…", dialog)
    user.wait(lambda: "is saved" in dialog.notices.texts.get("outcome", ""))
    shutil.rmtree(tmp_path / "cache")
    hub.blocked = "cut"

    user = launch()
    user.drop(pack)
    user.wait(lambda: "Now on this machine: resnet18.a1_in1k" in user.notices)
    assert "also need: SAM 2.1 tiny" in user.notices
    assert BACKBONE.cached()


def test_a_wrong_file_is_refused_and_a_folder_is_taken(launch, hub, tmp_path):
    (file := tmp_path / "half.zip").write_bytes(b"PK\3\4")
    (folder := tmp_path / "resnet").mkdir()
    (folder / TENSORS).write_bytes(weights(47))
    user = launch()
    dialog = open_models(user)
    with user.answering(choose(file)):
        user.press("Open a pack…", dialog)
    user.wait(lambda: "half.zip: not a pack" in dialog.notices.texts.get("outcome", ""))

    def name_it(question):
        assert isinstance(question, QInputDialog)
        question.setTextValue(BACKBONE.title)
        question.accept()

    with user.answering(choose(folder), name_it):
        user.press("Choose a folder…", dialog)
    wait_for_state(user, dialog, "Yes")


@pytest.mark.slow
def test_sams_own_download_is_cancelled_and_tried_again(launch, folder, engine, hub):
    hub.serve(HUB_MODELS["tiny"])
    hub.faults = [("stall", 2_050_000), 403]
    user = launch(folder, model="tiny")
    progress = user.window.status.findChild(DownloadProgress)
    user.wait(lambda: progress.text.text() == "Downloading SAM 2.1 tiny: 2 of 156 MB")
    user.press("Cancel", progress)
    user.wait(lambda: user.window.service.problem and "was cancelled" in user.notices)
    user.press("Try again")
    user.wait(lambda: user.window.service.problem and "403" in user.notices)
    assert (len(user.window.notices.texts), hub.starts[1] >= 2_000_000) == (1, True)
