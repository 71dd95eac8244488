import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from skyloupe.project.flights import Flight
from tests.gui.user import LEFT
from tests.support import noise_image

EAST = [f"East_{number}.png" for number in range(1, 11)]
WEST = ["west_1.png", "west_2.png", "west_3.png"]


@pytest.fixture
def user(launch, tmp_path):
    for seed, name in enumerate([*EAST, *WEST, "hut.png"]):
        noise_image(tmp_path / "images" / name, seed=seed)
    user = launch(tmp_path / "images")
    user.wait(lambda: user.panels.items.model.surveyed and len(user.panels.items.model.flights))
    return user


def lines(user):
    return [x.title if isinstance(x, Flight) else x for x in user.panels.items.model.lines]


def click(user, text, modifier=Qt.NoModifier, button=LEFT):
    items = user.panels.items
    items.view.scrollTo(index := items.model.index(lines(user).index(text)))
    QTest.mouseClick(items.view.viewport(), button, modifier, items.view.visualRect(index).center())


def test_only_the_open_flight_is_expanded_and_stepping_opens_the_next(user):
    assert lines(user) == ["East", *EAST, "Other images", "west"]
    click(user, "East_10.png")
    user.wait_for_image("East_10.png")
    click(user, "East")
    assert lines(user) == ["East", "Other images", "west"]
    user.keys("Shift+D")
    user.wait_for_image("hut.png")
    assert lines(user) == ["East", "Other images", "hut.png", "west"]
    assert user.panels.items.selected == ["hut.png"]
    model = user.panels.items.model
    assert [model.count_finished(each.items) for each in model.flights] == [1, 0, 0]


def test_a_search_shows_what_it_finds_in_collapsed_flights(user):
    user.type_into(user.panels.items.search, "_2")
    assert lines(user) == ["East", "East_2.png", "west", "west_2.png"]


def test_several_images_are_selected_without_opening_them(user):
    user.keys("D")
    user.wait_for_image("East_2.png")
    click(user, "East_4.png", Qt.ShiftModifier)
    click(user, "west", Qt.ControlModifier)
    assert user.panels.items.selected == [*EAST[1:4], *WEST]
    assert user.editor.item == "East_2.png"


def test_typing_a_flight_moves_the_image_there(user):
    user.editor.project.store.declare(attribute="flight")
    user.editor.changed.emit()
    field = user.panels.image.attributes["flight"]
    user.wait(field.isVisible)
    user.type_into(field.lineEdit(), "North")
    user.wait(lambda: lines(user)[:3] == ["North", "East_1.png", "East"])


def value(text):
    def answer(dialog):
        QTest.keyClicks(dialog.focusWidget(), text)
        QTest.mouseClick(dialog.confirm, LEFT)

    return answer


def scenes(user):
    project = user.editor.project
    return {x: found for x in project.items if (found := project.attributes_of(x).get("scene"))}


def test_a_scene_is_set_for_a_whole_flight_as_one_undo_step(user):
    view = user.panels.items.view
    heading = view.visualRect(view.model().index(lines(user).index("East")))
    view.customContextMenuRequested.emit(heading.center())
    menu = QApplication.activePopupWidget()
    with user.answering(value("forest")):
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(menu.actions()[0]).center())
    user.wait(lambda: not user.editor.changes.busy)
    assert scenes(user) == dict.fromkeys(EAST, "forest")
    assert user.panels.image.attributes["scene"].currentText() == "forest"
    assert not user.editor.project.store.annotators()
    user.keys("Ctrl+Z")
    user.wait(lambda: not user.editor.changes.busy)
    assert scenes(user) == {}


def test_selected_photos_become_one_flight(launch, tmp_path):
    names = [f"DJI_000{number}.JPG" for number in range(4)]
    for seed, name in enumerate(names):
        noise_image(tmp_path / "card" / name, seed=seed)
    user = launch(tmp_path / "card")
    user.wait(lambda: user.panels.items.model.surveyed)
    assert (lines(user), user.panels.filmstrip.isVisible()) == (names, False)
    click(user, names[2], Qt.ShiftModifier)
    with user.answering(value("North ridge")):
        user.press("Make a flight…", user.panels.selection)
    user.wait(lambda: lines(user) == ["North ridge", *names[:3], "Other images", names[3]])
    assert user.panels.filmstrip.isVisible()
    click(user, names[3])
    user.wait_for_image(names[3])
    with user.answering(value("North")):  # which is not completed to the other's name
        user.press("Make a flight…", user.panels.image)
    user.wait(lambda: lines(user)[4] == "North")
    user.keys("Ctrl+Z", "Ctrl+Z")
    user.wait(lambda: lines(user) == names)
