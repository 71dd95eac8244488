import pytest
from PySide6.QtTest import QTest

import skyloupe
from skyloupe.gui.datasets.document_viewer import DocumentViewer
from tests.gui.team.test_team_tab import open_team_tab
from tests.gui.user import enter
from tests.gui.verifying.verifier import VerifyingUser
from tests.landscapes import landscape
from tests.support import block

PERSON, SHORT = block(10, 10, 10, 20), block(10, 10, 10, 12)
RIDGE, VALLEY = ([f"{flight}_{number}.jpg" for number in (1, 2)] for flight in ("ridge", "valley"))


def sit_down(launch, root, name):
    user = launch()
    user.window.projects.annotator = name
    user.window.projects.open(root)
    user.wait_for_image()
    return user


def draw_and_finish(user, item, mask):
    user.activate()
    user.wait_for_image(item)
    user.keys("Esc", "C")
    user.polygon(mask.box.left, mask.box.top, mask.box.right, mask.box.bottom)
    user.keys("Shift+D")


@pytest.mark.slow
def test_three_people_turn_two_flights_into_a_verified_dataset_with_its_card(launch, tmp_path):
    root = tmp_path / "survey"
    for item in RIDGE + VALLEY:
        landscape(root / item, int(item in VALLEY))

    def write_guideline(dialog):
        dialog.text.setPlainText("Leave out shadows.")
        dialog.accept()

    lead = sit_down(launch, root, "pat")
    team = open_team_tab(lead)
    with lead.answering(lambda dialog: QTest.keyClicks(dialog.people, "kim, lee\r")):
        lead.press("Assign…")
    lead.wait(lambda: team.people.isVisible())
    with lead.answering(write_guideline):
        lead.press("Guideline…")

    for name, masks in (("kim", (PERSON, PERSON)), ("lee", (PERSON, SHORT))):
        annotator = sit_down(launch, root, name)
        assert annotator.panels.guideline.line.text() == "Leave out shadows."
        for item, mask in zip(RIDGE if name == "kim" else VALLEY, masks, strict=True):
            draw_and_finish(annotator, item, mask)

    lead.activate()
    lead.press("Verify", team)
    pat = VerifyingUser(lead)
    lead.wait(lambda: len(pat.grid.cells) == 4)
    pat.wait()
    pat.click([cell.place for cell in pat.grid.cells].index(SHORT.box))
    with lead.answering(enter("The legs are missing")):
        lead.keys("Shift+B")
    pat.wait()
    lead.keys("E")
    lead.wait(lambda: "What you sent back returns here" in lead.window.status.hint.text())

    lee = sit_down(launch, root, "lee")
    lee.wait_for_image(VALLEY[1])
    assert [each.mask for each in lee.editor.selected] == [SHORT]
    draw_and_finish(lee, VALLEY[1], PERSON)

    lead.activate()
    lead.wait(lambda: sorted(pat.captions) == ["Approved"] * 3 + ["Corrected"])
    pat.wait()
    lead.keys("E")
    lead.wait(lambda: "exports the dataset" in lead.window.status.hint.text())

    def export_verified(dialog):
        dialog.verified_only.setChecked(True)
        lead.press("Export", dialog)

    open_team_tab(lead)
    with lead.answering(lambda dialog: lead.press("Split", dialog)):
        lead.press("Split…")
    lead.wait(lambda: "2 train" in lead.notices)
    assert lead.tab is team
    with lead.answering(export_verified):
        lead.press("Export…", team)
    lead.press("Open the card")
    assert "Verified: 4 of 4" in lead.window.findChild(DocumentViewer).text.toPlainText()
    files = sorted((tmp_path / "survey-export").glob("*/GT/*.png"))
    assert [x.parts[-3] for x in files] == ["test", "test", "train", "train"]
    assert [skyloupe.read_mask(x) for x in files] == [PERSON] * 4
