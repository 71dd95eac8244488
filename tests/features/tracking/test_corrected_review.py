"""Suspect labels, corrected causes and the SA lost, from the edit to each output."""

import csv
import json
from functools import partial

import pytest

import skyloupe
from skyloupe.core.keyframes import TARGET
from skyloupe.features.tracking.corrected_causes import correct_cause
from skyloupe.features.tracking.diagnosis import Cause
from skyloupe.features.tracking.review import review_trackers
from skyloupe.features.tracking.runs import ScoringRules
from skyloupe.features.tracking.suspects import repair, toggle_dismissed
from skyloupe.features.tracking.trackers import trackers_in
from skyloupe.project.sequences import track_edits
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.benchmark_files import cvat, cvat_task
from tests.footage import gliding, write_rows

TRUE, ASTRAY = gliding(100), [400, 300, 20, 10]
SLIPPED = TRUE[:70] + [[x, y + 50, w, h] for x, y, w, h in TRUE[70:73]] + TRUE[73:]
LOST = TRUE[:20] + [ASTRAY] * 20 + TRUE[40:]


@pytest.fixture
def root(tmp_path):
    """The label slips on frames 71 to 73, and `net` is lost on 21 to 40."""
    write_rows(tmp_path / "set/a.txt", SLIPPED)
    write_rows(tmp_path / "net/a.txt", LOST)
    return tmp_path


@pytest.fixture
def score(run, root):
    def score(*options, tracker="net"):
        code, result, errors = run(
            "score", "tracks", root / tracker, root / "set", "--json", *options
        )
        assert code == 0, errors
        return json.loads(result)

    return score


def opened(root, annotator="kim"):
    """The review as the window has it, its one run, and a function that saves an edit."""
    videos = SequenceSet(root / "set", annotator=annotator)
    review = review_trackers(trackers_in([root / "net"]), videos, ScoringRules(corrected=True))
    (sequence,) = videos.sequences
    run = review.runs[review.trackers[0]][sequence]
    return review, run, partial(videos.document(sequence).edit, "edit")


def choose_cause(root, cause, annotator="kim", failure=0):
    _, run, edit = opened(root, annotator)
    edit(lambda x: correct_cause(x, run.failures[failure], cause))


def mark_absent(root, frames):
    opened(root)[2](lambda x: track_edits.mark_absent(x, TARGET, frames))


def corrected(result):
    episodes = result["items"][0]["episodes"]
    return [(x["first"], x["last"], x["cause"]) for x in episodes if x["corrected_from"]]


def notices(result):
    return "\n".join(result["summary"]["notices"])


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_suspect_labels_reach_every_output(score, run, root):
    expected = [{"first": 71, "last": 73, "reason": "jumps away and back", "trackers": ["net"]}]
    result = score("--csv", root / "s.csv", "--report", root / "r.html")
    assert result["items"][0]["suspect_labels"] == expected
    assert skyloupe.score_tracks(root / "net", root / "set")["items"] == result["items"]
    assert rows_of(root / "s.csv")[0]["suspect_labels"] == "71–73 jumps away and back"
    assert "jumps away and back" in (root / "r.html").read_text("utf-8")
    assert "jumps away and back" in run("score", "tracks", root / "net", root / "set")[1]


def test_the_labels_can_stand_in_for_a_tracker(score):
    (suspect,) = score(tracker="set")["items"][0]["suspect_labels"]
    assert (suspect["first"], suspect["last"], suspect["trackers"]) == (71, 73, [])


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_repair_counts_only_in_the_corrected_scores(score, root, is_imported):
    if is_imported:
        (root / "set/a.txt").unlink()
        boxes = (
            f'<box frame="{frame}" outside="0" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}"/>'
            for frame, (x, y, w, h) in enumerate(SLIPPED)
        )
        track = f'<track label="drone">{"".join(boxes)}</track>'
        (root / "set/a.xml").write_text(cvat(cvat_task(stop=99), track))
    review, run, edit = opened(root)
    edit(lambda x: repair(x, *review.suspects(run.sequence)))
    original, mended = score(), score("--corrected")
    assert (original["summary"]["sa"], mended["summary"]["sa"]) == pytest.approx((77, 80))
    assert mended["summary"]["original_labels"]["sa"] == pytest.approx(77)
    assert original["summary"]["original_labels"] is None
    assert original["items"][0]["suspect_labels"]
    assert not mended["items"][0]["suspect_labels"]


def test_a_corrected_cause_reaches_every_output(score, root):
    measured = score()["items"][0]["episodes"][0]["cause"]
    choose_cause(root, Cause.CROSSOVER)
    files = "--failures", root / "f.csv", "--report", root / "r.html", "--plots", root / "p.svg"
    result = score(*files)
    assert "thermal crossover" in (root / "p-causes.svg").read_text("utf-8")
    assert corrected(result) == [(21, 40, "thermal crossover")]
    assert corrected(skyloupe.score_tracks(root / "net", root / "set")) == corrected(result)
    row = rows_of(root / "f.csv")[0]
    assert (row["cause"], row["corrected_from"]) == ("thermal crossover", measured)
    assert "Thermal crossover" in (root / "r.html").read_text("utf-8")
    lost = result["summary"]["sa_lost"]
    assert lost["causes"]["thermal crossover"] == pytest.approx(20)
    assert (lost["total"], lost["provisional"]) == pytest.approx((23, 3))
    assert not notices(result)
    choose_cause(root, None)
    assert not corrected(score())


def test_the_sa_lost_adds_up(score, root):
    write_rows(root / "set/b.txt", TRUE[:50])
    write_rows(root / "net/b.txt", [[x + 2, y, w, h] for x, y, w, h in TRUE[:50]])
    summary = score()["summary"]
    lost = summary["sa_lost"]
    assert sum(lost["causes"].values()) == pytest.approx(23 / 2)
    assert lost["other_frames"] == pytest.approx((100 - 100 * 18 / 22) / 2)
    assert lost["total"] == pytest.approx(100 - summary["sa"])


def test_a_corrected_cause_follows_a_renamed_folder_but_not_a_new_result(score, root):
    choose_cause(root, Cause.CLUTTER)
    write_rows(root / "renamed/a.txt", LOST)
    assert corrected(score(tracker="renamed")) == [(21, 40, "clutter")]
    for name in ("net", "other"):
        write_rows(root / f"{name}/a.txt", [*LOST[:20], [300, 300, 20, 10], *LOST[21:]])
        assert not corrected(score(tracker=name))
    assert "result has changed" in notices(score())
    assert not notices(score(tracker="other"))


def test_the_parts_of_a_failure_that_is_cut_keep_its_cause(score, root):
    choose_cause(root, Cause.CLUTTER)
    mark_absent(root, range(28, 32))
    choose_cause(root, Cause.OCCLUSION, failure=1)
    parts = [(21, 28, "clutter"), (29, 32, "occlusion"), (33, 40, "clutter")]
    assert corrected(score("--corrected")) == parts
    assert "are not the benchmark's" in notices(score("--corrected"))
    assert "not used" not in notices(score("--corrected"))


def test_a_cause_whose_failure_has_gone_is_kept_and_named(score, root):
    choose_cause(root, Cause.LABEL_SIZE, failure=1)
    review, run, edit = opened(root)
    edit(lambda x: repair(x, *review.suspects(run.sequence)))
    assert '"label size" on frames 71–73 is kept, but not used' in notices(score("--corrected"))
    assert corrected(score()) == [(71, 73, "label size")]


def test_colleagues_causes_are_merged_unless_they_differ(score, root):
    choose_cause(root, Cause.CLUTTER)
    choose_cause(root, Cause.LABEL_SIZE, "lee", failure=1)
    assert corrected(score()) == [(21, 40, "clutter"), (71, 73, "label size")]
    choose_cause(root, Cause.DISTRACTOR, "lee")
    assert corrected(score()) == [(71, 73, "label size")]
    assert notices(score()).count("another one was chosen") == 2
    assert corrected(score("--annotator", "kim")) == [(21, 40, "clutter")]


def test_a_damaged_file_of_causes_is_named(score, root):
    choose_cause(root, Cause.CLUTTER)
    (file,) = (root / "set/skyloupe").rglob("tracks.json")
    file.write_text("{")
    assert "tracks.json: the file is damaged" in notices(score())


def test_a_dismissed_label_is_not_reported_and_changes_no_score(root, score):
    before = score()["items"][0]
    assert [(x["first"], x["last"]) for x in before["suspect_labels"]] == [(71, 73)]
    review, run, edit = opened(root)
    edit(lambda x: toggle_dismissed(x, *review.suspects(run.sequence)))
    assert score()["items"][0] == before | {"suspect_labels": []}
    review, run, edit = opened(root)
    assert not review.has_corrected_truth
    edit(lambda x: toggle_dismissed(x, *review.suspects(run.sequence, with_dismissed=True)))
    assert score()["items"][0] == before


def test_the_challenge_protocol_has_the_plot_of_causes(root, score):
    score("--protocol", "challenge", "--plots", root / "out/p.svg")
    assert [path.name for path in (root / "out").iterdir()] == ["p-causes.svg"]


def test_nothing_is_written_if_the_name_of_one_plot_is_taken(run, root):
    (root / "p-precision.svg").write_text("mine")
    files = "--plots", root / "p.svg", "--table", root / "t.tex"
    code, _, errors = run("score", "tracks", root / "net", root / "set", *files)
    assert (code, "p-precision.svg" in errors) == (1, True)
    assert [path.name for path in root.glob("*.*")] == ["p-precision.svg"]


def test_trackers_are_found_at_any_depth_and_the_truth_is_not_one(root, score):
    write_rows(root / "tracking_results/dimp/dimp18/a.txt", LOST)
    write_rows(root / "tracking_results/dimp/dimp50/a.txt", SLIPPED)
    assert list(score(tracker="tracking_results")["summary"]["trackers"]) == ["dimp18", "dimp50"]
    assert list(score(tracker=".")["summary"]["trackers"]) == ["net", "dimp18", "dimp50"]
