"""A new review scores only what has changed since the last."""

import pytest

from skyloupe.features.tracking import scoring
from skyloupe.features.tracking.review import review_trackers
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.trackers import trackers_in
from skyloupe.metrics.tracks import Protocol
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.footage import write_rows
from tests.videos import mark_absent

ON, OFF = [100, 100, 20, 10], [10, 10, 20, 10]
RULES = ScoringRules(corrected=True)


@pytest.fixture
def review(tmp_path, monkeypatch):
    """Reviews some trackers after the last review, and gives the result files that it read."""
    for name in "ab":
        write_rows(tmp_path / f"truth/{name}.txt", [ON] * 40)
        write_rows(tmp_path / f"one/net/{name}.txt", [ON] * 20 + [OFF] * 20)
        write_rows(tmp_path / f"two/net/{name}.txt", [ON] * 40)
    truth, read, read_run = SequenceSet(tmp_path / "truth", annotator="kim"), [], scoring.read_run
    monkeypatch.setattr(scoring, "read_run", lambda *x: read.extend(x[1]) or read_run(*x))

    def review(*names, rules=RULES, **marks):
        trackers = trackers_in([tmp_path / name / "net" for name in names], **marks)
        afresh = review_trackers(trackers, truth, rules)
        read.clear()
        review.last = review_trackers(trackers, truth, rules, previous=review.last)
        assert review.last.as_json() == afresh.as_json()
        return sorted(f"{file.parts[-3]}/{file.stem}" for file in read)

    review.last, review.truth = None, truth
    review("one")
    return review


def test_adding_removing_or_renaming_a_tracker_scores_no_other(review):
    assert review("one", "two") == ["two/a", "two/b"]
    assert all(x.run.tracker in review.last.runs for _, x in review.last.failures(review.last.runs))
    assert review("two", trained=["all"]) == []


def test_a_changed_file_truth_or_rule_is_scored_again(review, tmp_path):
    write_rows(tmp_path / "one/net/b.txt", [ON] * 39 + [OFF])
    assert review("one") == ["one/b"]
    mark_absent(review.truth.document(review.truth.sequences[0]), range(30, 40))
    assert review("one") == ["one/a"]
    assert review("one", zeros_absent=["all"]) == ["one/a", "one/b"]
    assert review("one", rules=ScoringRules(Protocol("card")), zeros_absent=["all"]) == [
        "one/a",
        "one/b",
    ]
