import pytest

import skyloupe
from tests.support import LEFT_PERSON, annotate, block

IMAGES = "a.png", "b.png", "c.png"


@pytest.fixture
def finished(folder):
    annotate(folder, "kim", {item: [LEFT_PERSON] for item in IMAGES})
    return str(folder)


def test_a_script_takes_an_audit_through_a_package_and_back(finished, tmp_path):
    started = skyloupe.start_audit(finished, "lee", count=2, seed=1)
    sample = [item["image"] for item in started["items"]]
    skyloupe.pack_audit(finished, job := str(tmp_path / "job.zip"))
    with pytest.raises(skyloupe.SkyloupeError, match="already exists"):
        skyloupe.pack_audit(finished, job)
    away = skyloupe.unpack_audit(job)
    annotate(away, "lee", {item: [block(10, 10, 10, 10)] for item in sample})
    with pytest.raises(skyloupe.SkyloupeError, match="the file to send back"):
        skyloupe.hand_in_audit(away)
    back = tmp_path / "back.zip"
    assert not skyloupe.hand_in_audit(away, back)["closed"]
    imported = skyloupe.import_audit(finished, back)
    assert (imported["imported"], imported["closed"], imported["failed"]) == (sample, True, {})
    summary = skyloupe.score_audit(finished)["summary"]
    assert (summary["images"], summary["mean_iou"]) == (2, 0.5)


def test_closing_an_audit_names_what_the_auditor_left(finished, folder):
    skyloupe.start_audit(finished, "lee", name="first")
    annotate(folder, "lee", {"b.png": [LEFT_PERSON]})
    assert skyloupe.close_audit(finished)["unfinished"] == ["a.png", "c.png"]
    [audit] = skyloupe.list_audits(finished)["items"]
    assert (audit["name"], audit["finished"], audit["closed"]) == ("first", 1, True)
