import json

import pytest

import skyloupe
from tests.support import LEFT_PERSON, annotate
from tests.teams import assignees, frames, write_flights


@pytest.fixture
def root(tmp_path):
    return write_flights(tmp_path / "flights", ridge=4, valley=2)


def test_assigning_and_reporting_from_the_command_line(run, root, tmp_path):
    assign = "team", "assign", root
    assert run(*assign, "--to", "Kim", "--flight", "RIDGE", "--frames", "1-2")[1] == (
        "Kim: 2 images\n"
    )
    run(*assign, "--to", "kim,=lee", "--overlap", "50%")
    assert list(assignees(root).values()) == ["Kim"] * 3 + ["Kim+=lee", "=lee", "=lee+Kim"]
    run(*assign, "--nobody", "--flight", "valley", "--frames", "1")
    annotate(root, "kim", dict.fromkeys(frames("ridge", 10, 20, 30, 40), (LEFT_PERSON,)))
    skyloupe.Verifier(root, "pat").approve("ridge_010.png")
    skyloupe.Verifier(root, "pat").send_back("ridge_020.png", "the shadow")
    outputs = "--csv", tmp_path / "team.csv", "--report", tmp_path / "team.html"
    result = json.loads(run("team", "status", root, "--json", *outputs)[1])
    assert result == skyloupe.team_status(root)
    counts = "images", "finished", "sent_back", "to_verify", "verified", "unfinished"
    assert [result["items"][0][key] for key in counts] == [4, 2, 1, 1, 1, 1]
    assert (result["summary"]["unassigned"], result["summary"]["overlapping"]) == (1, 2)
    assert [(x["annotator"], x["finished"]) for x in result["summary"]["people"]] == [
        ("Kim", 3),
        ("=lee", 0),
    ]
    assert "Kim 1–3, Kim + =lee 4" in (tmp_path / "team.csv").read_text("utf-8-sig")
    assert "Verified: 1." in (tmp_path / "team.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["assign", "--to", "lee"], "add --force"),
        (["assign", "--to", "lee", "--flight", "lake"], "no flight lake"),
        (["assign", "--to", "lee", "--flight", "valley", "--frames", "2-3"], "frames 1 to 2"),
        (["assign", "--to", "lee", "--force", "--overlap", "10%"], "at least two people"),
        (["assign", "--to", "Verified", "--force"], "Choose another name"),
        (["assign", "--to", " ", "--force"], "name is empty"),
        (["pack", "-o", "a.zip", "--annotator", "lee"], "--annotator from kim"),
    ],
)
def test_an_impossible_request_changes_nothing(run, root, words, cause):
    skyloupe.assign(root, "kim")
    code, _, errors = run("team", words[0], root, *words[1:])
    assert (code, cause in errors, set(assignees(root).values())) == (1, True, {"kim"})


def test_a_verifier_sees_those_who_join_or_are_renamed_later(tmp_path):
    root, item = write_flights(tmp_path, ridge=2), "ridge_010.png"
    pat = skyloupe.Verifier(root, "pat")
    annotate(root, "kim", {item: [LEFT_PERSON]})
    skyloupe.rename_annotator(root, "kim", "Kim Lee", upgrade=True)
    assert (pat.images()[0]["stage"], pat.images()[0]["annotator"]) == ("finished", "Kim Lee")
    annotate(root, "max", {item: []})
    with pytest.raises(skyloupe.SkyloupeError, match="several passes"):
        pat.approve(item)


def test_names_may_be_separated_as_a_chinese_keyboard_does(run, root):
    run("team", "assign", root, "--to", "甲，乙、", "--overlap", "0")  # noqa: RUF001
    assert set(assignees(root).values()) == {"甲", "乙"}
