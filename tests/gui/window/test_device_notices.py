"""What the window says about the GPU."""

import pytest
from PySide6.QtWidgets import QApplication

from skyloupe.core.events import CpuFallback, report
from tests.gpus import CARD, fake_driver
from tests.processes import linux_only


@pytest.mark.slow
@linux_only
def test_an_unused_card_is_explained_until_that_is_dismissed(launch, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", fake_driver(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "no such card")
    user = launch(folder, model="tiny")
    user.wait(lambda: CARD in user.notices)
    chooser = user.window.model_chooser
    assert "ready (CPU" in chooser.text()
    user.press("Copy the command")
    assert QApplication.clipboard().text().endswith("install_torch --replace")
    user.press("Do not show again")

    report(CpuFallback("SAM 2.1 tiny"))
    user.wait(lambda: "The GPU ran out of memory" in user.notices)
    assert "ready (CPU)" in chooser.text()
    assert (CARD in user.notices, CARD in chooser.toolTip()) == (False, True)
