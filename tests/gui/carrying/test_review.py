"""The review of a flight in the window. What was carried is made up, so no model is needed."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import skyloupe
from skyloupe.core import carried
from skyloupe.core.annotation import NoteKind, Status
from skyloupe.core.errors import SkyloupeError
from skyloupe.features.propagation.jobs import jobs_from
from skyloupe.features.propagation.review import State
from skyloupe.gui.carrying import review_grid
from skyloupe.gui.carrying.queue import CarryQueue
from skyloupe.metrics.masks import iou
from tests.carried import draw, open_flight, person, record, tracks_of, write_stills
from tests.footage import write_video
from tests.gui.user import LEFT
from tests.support import block

A, B = "1-a", "2-b"


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Of six frames, the first person is doubtful on the third, and lost on the fourth."""
    monkeypatch.setattr(review_grid, "SEEN_SECONDS", 0)
    flight = open_flight(write_stills(tmp_path / "images", 6))
    for number, track in enumerate((A, B)):
        draw(flight, 0, person(number, 0), track)
        for frame in range(1, 5):
            record(flight, frame, track, person(number, frame))
        record(flight, 5, track, kind=NoteKind.GONE)
    record(flight, 2, A, person(0, 2), doubt="It has grown")
    record(flight, 3, A, kind=NoteKind.LOST)
    return tmp_path / "images"


def open_review(user):
    user.keys("Shift+G")
    user.wait(lambda: user.tab is user.window.tabs.review)
    return settled(user)


def settled(user):
    tab = user.window.tabs.review
    user.wait(lambda: tab.is_current and tab.grid.page and tab.grid.drawn == tab.grid.page)
    user.wait(lambda: all(map(tab.grid.was_seen, tab.grid.track_cells(tab.grid.page))))
    return tab


def states(user, track):
    return [cell.state.name.lower() for cell in settled(user).grid.rows[track]]


def click(user, track, frame, modifier=Qt.NoModifier):
    grid = settled(user).grid
    centre = grid.visualRect(grid.model().index_of((track, frame))).center()
    QTest.mouseClick(grid.viewport(), LEFT, modifier, centre)


def open_cell(user, track, frame):
    click(user, track, frame)
    user.wait_for_image(f"ridge_{frame:03d}.png")
    user.wait(lambda: user.editor.wanted_track(user.editor.document))


def test_a_page_is_accepted_without_its_doubts_and_finished_without_its_problems(launch, root):
    user = launch(root)
    tab = open_review(user)
    assert states(user, A) == ["accepted", "carried", "doubtful", "lost", "carried", "gone"]
    assert len({cell.mark.icon for cell in tab.grid.cells}) == 5
    assert tab.grid.cells[2].caption == "3 · It has grown"

    user.keys("E")
    assert states(user, A) == ["accepted", "accepted", "doubtful", "lost", "accepted", "gone"]
    assert not any(open_flight(root).annotation(x).status.finished for x in range(6))
    user.keys("Ctrl+Z")
    assert states(user, B) == ["accepted", *["carried"] * 4, "gone"]

    user.keys("E", "Shift+D")
    user.wait(tab.outcome.isVisible)
    settled(user)
    saved = open_flight(root)
    assert [x for x in range(6) if saved.annotation(x).status.finished] == [0, 1, 4, 5]
    assert saved.annotation(5).status is Status.CONFIRMED_EMPTY
    assert tab.outcome.text() == (
        "Finished 4 frames. Left out, since a proposal is open: 3 (ridge_002.png). "
        "Left out, since a person is lost or rejected: 4 (ridge_003.png)."
    )
    user.keys("Ctrl+Z")
    settled(user)
    assert not any(open_flight(root).annotation(x).status.finished for x in range(6))
    assert tracks_of(open_flight(root).annotation(4).instances) == [A, B]


def test_the_hint_names_the_next_step(launch, root):
    for frame in (2, 3):
        record(open_flight(root), frame, A, person(0, frame))
    user = launch(root)
    open_review(user)
    hint = user.window.statusBar().hint
    assert hint.text().startswith("E accepts")
    user.keys("E")
    user.wait(lambda: hint.text() == "Nothing is left to accept. Shift+D finishes the frames")
    user.keys("Shift+D")
    user.wait(lambda: hint.text().startswith("These frames are finished. Shift+G returns"))


def test_selected_cells_are_accepted_rejected_or_absent(launch, root):
    user = launch(root)
    open_review(user)
    user.keys("Ctrl+A", "E")
    assert states(user, A)[2] == "doubtful"
    user.keys("N", "Del")
    assert states(user, A)[2] == "rejected"
    user.keys("Ctrl+Z")
    assert states(user, A)[2] == "doubtful"
    user.keys("E")
    assert states(user, A)[2] == "accepted"

    click(user, A, 3, Qt.ControlModifier)
    user.keys("Shift+A")
    assert states(user, A)[3] == "absent"
    assert carried.is_absent(open_flight(root).annotation(3), A)
    user.keys("Ctrl+Z")
    assert states(user, A)[3] == "lost"


def test_what_was_not_on_screen_for_a_moment_is_not_accepted(launch, root, monkeypatch):
    user = launch(root)
    tab = open_review(user)
    monkeypatch.setattr(review_grid, "SEEN_SECONDS", 60)
    user.keys("E")
    assert tab.message.startswith("6 have not been on screen")
    monkeypatch.setattr(review_grid, "SEEN_SECONDS", 0)
    user.keys(*"+" * 9)
    page = {cell.key for cell in settled(user).grid.page}
    user.keys("E")
    accepted = {
        x.key for x in settled(user).grid.all_cells if x.state is State.ACCEPTED and x.frame
    }
    assert accepted == {(A, 1)} < page
    assert page.isdisjoint(cell.key for cell in tab.grid.page)


def test_any_tool_fixes_a_cell_under_its_track(launch, root):
    user = launch(root)
    user.wait(lambda: isinstance(user.window.service.problem, SkyloupeError))
    open_review(user)
    open_cell(user, A, 3)
    assert user.canvas.view.centre == (130, 100)
    user.keys("C")
    user.polygon(40, 60, 60, 90)
    (fixed,) = user.editor.annotation.instances
    assert (fixed.track, user.editor.number_of(fixed)) == (A, 1)
    user.wait(lambda: "ridge could not be carried" in user.notices)  # it tried to go on

    open_review(user)
    open_cell(user, B, 1)
    x, y = map(int, person(1, 1).box.centre)
    user.keys("B")
    user.drag((x, y), (x + 14, y))
    user.keys("X")
    user.click(x, y - 8)
    (fixed,) = user.editor.annotation.instances
    assert (fixed.track, tracks_of(user.editor.annotation.proposals)) == (B, [A])
    assert fixed.mask.contains(x + 14, y)
    assert fixed.mask.contains(x, y + 8)
    assert not fixed.mask.contains(x, y - 8)

    user.keys("Ctrl+Z", "Ctrl+Z")
    assert tracks_of(user.editor.annotation.proposals) == [A, B]
    user.keys("Shift+A")
    open_review(user)
    assert (states(user, A)[3], states(user, B)[1]) == ("accepted", "absent")


def test_carry_says_what_it_lacks(launch, tmp_path):
    user = launch(write_stills(tmp_path / "images", 2))
    user.keys("Shift+E")
    assert user.window.status.hint.text().startswith("Mark the people on this frame first")
    user.keys("C")
    user.polygon(40, 60, 60, 90)
    user.keys("Ctrl+E")
    assert user.window.status.hint.text().startswith("There is no earlier frame")
    user.keys("Shift+G")
    user.wait(lambda: "Nothing has been carried" in user.window.tabs.review.grid.hint)


def test_a_project_that_was_begun_earlier_is_upgraded_only_with_consent(launch, tmp_path):
    user = launch(root := write_stills(tmp_path / "images", 2))
    user.keys("C")
    user.polygon(40, 60, 60, 90)
    user = launch(root)
    user.keys("Shift+E")
    assert (user.editor.project.store.version, user.on_disk().instances[0].track) == (1, None)
    user.press("Upgrade the project")
    user.wait(lambda: user.on_disk().instances[0].track)
    assert user.editor.number_of(user.on_disk().instances[0]) == 1


def test_stepping_from_a_crop_stays_with_its_person(launch, root):
    user = launch(root)
    open_review(user)
    for track, number in ((A, 0), (B, 1)):
        open_cell(user, track, 1)
        user.keys("D")
        user.wait_for_image("ridge_002.png")
        assert user.canvas.view.centre == person(number, 2).box.centre
        assert user.editor.proposal.track == track
        open_review(user)


def test_no_crop_moves_as_results_come(launch, tmp_path, monkeypatch):
    flight = open_flight(root := write_stills(tmp_path / "images", 20))
    for number, track in enumerate((A, B)):
        draw(flight, 3, person(number, 3), track)
        record(flight, 4, track, person(number, 4))
    user = launch(root)
    user.wait(lambda: user.window.tabs.review.source.here)
    here, _ = user.window.tabs.review.source.here
    jobs = [job for step in (1, -1) for job in jobs_from(here, 3, step, None)]
    monkeypatch.setattr(CarryQueue, "jobs", jobs)  # as if SAM were at work on them
    user.keys("Shift+G")
    grid = user.window.tabs.review.grid
    user.wait(lambda: grid.rows)
    place = grid.visualRect(grid.model().index_of((B, 4)))
    for frame in (2, *range(5, 20)):
        record(flight, frame, A, person(0, frame))  # only its file says so
    user.wait(lambda: len(grid.rows[A]) == 18)
    assert grid.visualRect(grid.model().index_of((B, 4))) == place
    click(user, B, 5)
    assert (user.tab, grid.selected) == (user.window.tabs.review, [])


def test_the_review_follows_the_images_and_the_names(launch, root):
    user = launch(root)
    grid = open_review(user).grid
    (root / "ridge_001.png").rename(root / "ridge_009.png")
    user.editor.check_files()
    user.wait(lambda: grid.review and grid.review.flight.name_of(5) == "ridge_009.png")
    assert states(user, A) == ["accepted", "doubtful", "lost", "carried", "gone", "carried"]
    skyloupe.rename_class(root, "person", "walker")
    user.wait(lambda: grid.model().rows[0].caption.startswith("Track 1, walker"))


def test_the_review_is_of_the_stills_that_were_opened_after_a_video(review, root, tmp_path):
    user = review(write_video(tmp_path / "clip.mp4", 3))
    user.window.tabs.setCurrentIndex(0)
    user.window.projects.open(root)
    user.wait(lambda: user.window.editor.document)
    assert list(open_review(user).grid.rows) == [A, B]


def test_a_fix_is_not_carried_into_a_colleagues_range(launch, root):
    skyloupe.assign(root, "kim", flights="ridge", frames=(1, 3))
    skyloupe.assign(root, "lee", flights="ridge", frames=(4, 6))
    user = launch(root)
    user.wait(lambda: user.panels.items.model.assigned_to_others)
    queue, lasts = user.window.tabs.carrying.queue, set()
    queue.add = lambda _, jobs: lasts.update(job.last for job in jobs)
    open_review(user)
    open_cell(user, B, 1)
    user.keys("C")
    user.polygon(280, 170, 300, 200)
    assert lasts == {2}


def test_a_carried_mask_is_a_ghost_where_its_person_was_lost(launch, root):
    user = launch(root)
    open_review(user)
    open_cell(user, A, 3)
    user.keys("Ctrl+G")
    user.wait(lambda: user.panels.ghosts.masks)
    assert max(iou(ghost, person(0, 3)) for ghost in user.panels.ghosts.masks) > 0.6


def test_carrying_goes_on_from_the_proposal_that_an_undone_fix_brings_back(launch, root):
    user, starts = launch(root), []
    user.window.tabs.carrying.queue.add = lambda _, jobs: starts.extend(x.anchors for x in jobs)
    open_review(user)
    open_cell(user, B, 1)
    user.keys("C")
    user.polygon(280, 170, 300, 200)
    user.keys("Ctrl+Z")
    assert starts == [{B: 1}, {B: 1}]
    user.keys("E", "Ctrl+Z")  # no mask changes
    assert len(starts) == 2


def test_a_large_person_is_opened_no_smaller_than_the_whole_frame(launch, root):
    record(open_flight(root), 1, A, block(100, 20, 120, 240))
    user = launch(root)
    open_review(user)
    open_cell(user, A, 1)
    assert user.canvas.fitted
