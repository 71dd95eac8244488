"""Two windows' attributes merge by key."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skyloupe.core import edits
from skyloupe.project.project import Project
from skyloupe.project.record_file import ConflictError
from tests.support import LEFT_PERSON, open_document, stroke


def open_a(folder, annotator="kim", **options):
    return open_document(Project(folder, annotator=annotator, **options), "a.png")


def set_value(document, name, value):
    document.apply(name, edits.set_attribute(document.annotation, name, value))


def stored(folder, **options):
    return Project(folder, **options).attributes_of("a.png")


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from(["", "x", "y"])), max_size=8))
def test_different_keys_never_conflict(folder, tmp_path_factory, changes):
    project = tmp_path_factory.mktemp("work")
    kim, lee = (open_a(folder, name, project=project) for name in ("kim", "lee"))
    for name, value in changes:
        set_value(kim if name in "ab" else lee, name, value)
    assert (kim.problem, lee.problem) == (None, None)
    assert stored(folder, project=project) == {x: y for x, y in dict(changes).items() if y}


def test_undo_leaves_what_somebody_else_has_set(folder):
    mine = open_a(folder)
    set_value(open_a(folder, "lee"), "split", "test")
    set_value(mine, "scene", "snow")
    assert mine.annotation.attributes == {"scene": "snow", "split": "test"}
    mine.undo()
    assert stored(folder) == {"split": "test"}


@pytest.mark.parametrize(
    ("choice", "winner", "loser"), [("keep_mine", "snow", "sand"), ("take_theirs", "sand", "snow")]
)
def test_the_same_key_is_asked_about_and_the_loser_is_kept(folder, choice, winner, loser):
    mine, theirs = open_a(folder), open_a(folder, "lee")
    set_value(theirs, "split", "test")
    set_value(theirs, "scene", "sand")
    set_value(mine, "scene", "snow")
    stroke(mine, LEFT_PERSON)
    assert isinstance(mine.problem, ConflictError)
    assert "scene to “sand”" in str(mine.problem)
    assert open_a(folder).annotation.mask == LEFT_PERSON

    getattr(mine, choice)()
    assert (mine.problem, mine.unsaved) == (None, False)
    assert stored(folder) == mine.annotation.attributes == {"scene": winner, "split": "test"}
    kept = json.loads((folder / "skyloupe/items/a.png.json.kept-1").read_text())
    assert kept["attributes"]["scene"] == loser
