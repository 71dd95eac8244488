from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractScrollArea, QApplication

import skyloupe
from skyloupe import Status
from skyloupe.features.agreement.audit import start_audit
from skyloupe.gui.team.dialogs import NameDialog
from skyloupe.project.project import Project
from tests.gui.user import LEFT, choose, enter
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate
from tests.teams import assign, assignees, frames, write_flights

RIDGE, VALLEY = frames("ridge", 10, 20, 30, 40), frames("valley", 10, 20, 30, 40)


@pytest.fixture
def root(tmp_path):
    return write_flights(tmp_path / "flights", ridge=4, valley=4)


def open_team_tab(user):
    user.keys("Ctrl+7")
    user.wait(lambda: user.tab.reader.overview and user.tab.reader.overview.is_complete)
    return user.tab


def cells(table):
    rows = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [[row.text(x) for x in range(table.columnCount()) if x != 2] for row in rows]


def click(table, row, column=0, *, twice=False):
    place = table.visualRect(table.model().index(row, column)).center()
    QTest.mouseClick(table.viewport(), LEFT, pos=place)
    if twice:
        QTest.mouseDClick(table.viewport(), LEFT, pos=place)


@pytest.mark.slow
def test_a_lead_shares_out_the_flights_and_follows_the_team(launch, root):
    user = launch(root)
    tab = open_team_tab(user)
    with user.answering(lambda dialog: QTest.keyClicks(dialog.people, "Lee, max\r")):
        user.press("Assign…")
    user.wait(lambda: [x[1] for x in cells(tab.flights)] == ["Lee", "max"])

    def overlap_the_end(dialog):
        dialog.first.setValue(4)
        dialog.keep.setChecked(True)
        dialog.people.setText("lee")
        dialog.accept()

    click(tab.flights, 1)
    with user.answering(overlap_the_end):
        user.press("Assign…")
    user.wait(lambda: cells(tab.flights)[1][1] == "max 1–3, max + Lee 4")
    annotate(root, "lee", dict.fromkeys([*RIDGE[:3], VALLEY[3]], (LEFT_PERSON,)))
    verifier = skyloupe.Verifier(root, "kim")
    verifier.approve(RIDGE[0])
    verifier.send_back(RIDGE[1], "the shadow")
    user.wait(lambda: cells(tab.flights)[0][2:] == ["4", "2", "1", "1", "1"])
    user.wait(lambda: cells(tab.people)[0] == ["Lee", "ridge, valley", "5", "3", "1", "2", "1"])
    assert cells(tab.flights)[1][2:] == ["4", "0", "0", "0", "0"]
    skyloupe.rename_annotator(root, "max", "Max Roe", upgrade=True)
    user.wait(lambda: "Max Roe 1–3, Max Roe + Lee 4" in [x[1] for x in cells(tab.flights)])
    assert user.window.minimumSizeHint().width() <= 1366
    assert not any(x.horizontalScrollBar().maximum() for x in tab.findChildren(QAbstractScrollArea))

    annotate(root, "max", {VALLEY[3]: [RIGHT_PERSON]})
    user.press("Compare")
    user.wait_for_comparison(VALLEY[3])
    click(open_team_tab(user).flights, 0, column=6, twice=True)
    assert user.tab is user.window.tabs.verifying
    click(open_team_tab(user).flights, 0, twice=True)
    user.wait_for_image(RIDGE[1])
    user.wait(lambda: "assigned to Lee" in user.notices)
    click(open_team_tab(user).flights, 0)
    user.press("Take back")
    user.wait(lambda: not assignees(root)[RIDGE[0]])


@pytest.mark.slow
def test_an_annotator_works_through_their_queue_from_the_send_backs(launch, root):
    assign(root, RIDGE, "lee")
    assign(root, [*RIDGE[2:], *VALLEY[:3]], "kim")
    assign(root, [VALLEY[3]], "lee", "kim")
    annotate(root, "lee", {RIDGE[0]: [], RIDGE[2]: [], VALLEY[3]: [LEFT_PERSON]})
    annotate(root, "kim", {VALLEY[0]: [], VALLEY[1]: [LEFT_PERSON]})
    skyloupe.Verifier(root, "pat").send_back(VALLEY[1], "the left arm")
    user = launch(root)
    model = user.panels.items.model
    assert (user.editor.item, "the left arm" in user.notices) == (VALLEY[1], True)
    user.wait(lambda: model.is_queue and model.surveyed)
    assert model.rows == [VALLEY[1], RIDGE[3], VALLEY[0], *VALLEY[2:]]
    for item in (RIDGE[3], *VALLEY[2:]):
        user.keys("Shift+D")
        user.wait_for_image(item)
        assert "queue" not in user.window.notices.texts
    user.keys("Shift+D")
    assert "Your queue is done" in user.notices

    for item, warning in (
        (RIDGE[0], "assigned to lee. It has already been finished by lee."),
        (RIDGE[2], "This image has already been finished by lee."),
    ):
        user.editor.go_to(item)
        user.wait_for_image(item)
        assert warning in user.notices
    skyloupe.Verifier(root, "pat").send_back(VALLEY[2], "behind the hut")
    user.wait(lambda: model.rows[0] == VALLEY[2])
    user.press("Go to my queue")
    user.wait_for_image(VALLEY[2])


def test_carrying_stops_where_a_colleagues_range_begins(launch, root):
    assign(root, [RIDGE[0], RIDGE[3]], "lee")
    assign(root, RIDGE[1:3], "kim")
    annotate(root, "kim", {RIDGE[1]: [LEFT_PERSON]}, finish=False).store.upgrade()
    user = launch(root)
    user.wait(lambda: user.panels.items.model.is_queue)
    user.keys("Shift+E")
    user.wait(lambda: user.window.tabs.carrying.queue.jobs)
    assert [(x.start, x.last) for x in user.window.tabs.carrying.queue.jobs] == [(1, 2)]


def test_the_menu_assigns_from_any_tab_and_the_lead_gets_their_queue(launch, root):
    user = launch(root)
    with user.answering(lambda dialog: QTest.keyClicks(dialog.people, "lee, Kim\r")):
        user.window.commands["assign"].trigger()
    user.wait(user.window.commands["queue"].isEnabled)
    user.keys("Ctrl+1")
    assert "This image is assigned to lee." in user.notices
    user.press("Go to my queue")
    user.wait_for_image(VALLEY[0])
    assert (user.panels.items.model.rows, "lee" in user.notices) == (VALLEY, False)


def test_a_stranger_is_asked_once_who_they_are(launch, root):
    assign(root, VALLEY, "Lee")
    user = launch()
    user.window.projects.annotator = None

    def answer(dialog):
        assert isinstance(dialog, NameDialog)
        assert not dialog.confirm.isEnabled()
        QTest.keyClick(dialog.choice, Qt.Key_Down)
        dialog.accept()

    with user.answering(answer):
        user.window.projects.open(root)
    user.wait_for_image(VALLEY[0])
    again = launch()
    again.window.projects.annotator = None
    again.window.projects.open(root)
    again.wait_for_image()
    assert again.editor.project.annotator == "Lee"


def test_an_auditor_is_told_nothing_of_the_team(launch, root):
    assign(root, RIDGE, "lee")
    assign(root, VALLEY, "kim")
    start_audit(annotate(root, "lee", {RIDGE[0]: []}), "kim")
    user = launch(root)
    user.wait(lambda: user.panels.items.model.surveyed)
    user.keys("Ctrl+7")
    assert (user.tab, user.panels.items.model.rows) == (None, [RIDGE[0]])
    assert "lee" not in user.notices


@pytest.mark.slow
def test_a_share_goes_out_and_comes_back_with_no_file_manager(launch, root, tmp_path):
    assign(root, RIDGE[:2], "lee")
    lead, sent, returned = launch(root), tmp_path / "sent.zip", tmp_path / "returned.zip"

    def send(path):
        lead.activate()
        open_team_tab(lead)
        with lead.answering(lambda dialog: dialog.accept(), choose(path)):
            lead.press("Package…")
        lead.wait(lambda: f"Send {path}" in lead.notices)

    send(sent)
    lead.press("Copy the file")
    assert [Path(x.toLocalFile()) for x in QApplication.clipboard().mimeData().urls()] == [sent]
    QApplication.clipboard().clear()
    user = launch()
    with user.answering(enter(str(tmp_path / "documents"))):
        user.drop(sent)
    user.wait_for_image(RIDGE[0])
    user.activate()
    user.keys("Shift+D")
    user.wait_for_image(RIDGE[1])
    user.keys("Shift+D")
    with user.answering(choose(returned)):
        user.press("Send my work back…")
    user.wait(lambda: f"Send {returned}" in user.notices)
    assert "Your queue is done" not in user.notices

    lead.activate()
    with lead.answering(choose(returned)):
        lead.press("Import…")
    lead.wait(lambda: cells(lead.tab.people)[0][2:4] == ["2", "2"])
    assert Project(root, annotator="lee").read(RIDGE[0])[0].status is Status.CONFIRMED_EMPTY
    skyloupe.Verifier(root, "kim").send_back(RIDGE[0], "behind the hut")
    lead.wait(lambda: "Send-backs reach lee only in a package" in lead.tab.steps[1].text())
    (tmp_path / "mail").mkdir()
    send(later := tmp_path / "mail/later.zip")
    user.drop(later)
    user.wait(lambda: "behind the hut" in user.notices)
    copy = tmp_path / "documents/sent"
    assert (user.editor.project.store.media, user.editor.item) == (copy, RIDGE[0])
    user.activate()
    user.keys("Shift+D")
    user.wait(lambda: "Your queue is done" in user.notices)
    assert "behind the hut" not in user.notices
