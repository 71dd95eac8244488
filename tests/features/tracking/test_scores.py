import json

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

import skyloupe
from skyloupe.formats import track_files
from skyloupe.metrics.tracks import Comparison, Protocol, score_track
from tests.footage import gliding, track_of, write_label_json, write_rows, write_video
from tests.support import command_in

BOX = [100, 100, 20, 10]
TRUTH = [BOX, BOX, BOX, BOX, [], [], [0, 50, 20, 10], [200, 200, 20, 10]]
RESULT = [
    [102, 100, 20, 10],
    [103, 100, 20, 10],
    [107, 100, 20, 10],
    [],
    [],
    [300, 300, 20, 10],
    [1, 50, 20, 10],
    [212, 216, 20, 10],
]
ZEROS = [0, 0, 0, 0]


def zeroed(rows):
    return [row or ZEROS for row in rows]


def figures(summary):
    return {
        key: summary[key] for key in ("auc", "p", "pnorm", "sa", "acc") if summary[key] is not None
    }


@pytest.fixture
def score(run, tmp_path):
    """Scores one sequence with the command: its exit code, summary and messages."""

    def score(result, truth, *options):
        write_rows(tmp_path / "net/a.txt", result)
        write_rows(tmp_path / "truth/a.txt", zeroed(truth))
        code, report, errors = run(
            "score", "tracks", tmp_path / "net", tmp_path / "truth", "--json", *options
        )
        return code, json.loads(report, parse_constant=pytest.fail)["summary"], errors

    return score


@pytest.mark.parametrize(
    ("protocol", "published"),
    [
        ("focustrack", {"auc": 44.0476, "p": 100, "pnorm": 62.5, "sa": 49.2944}),
        ("antiuav410", {"auc": 26.7857, "p": 87.5, "sa": 49.2944}),
        ("challenge", {"sa": 49.2944, "acc": 34.9099}),
        ("card", {"auc": 36.7944, "p": 62.5, "pnorm": 50, "sa": 49.2944}),
    ],
)
def test_each_protocol_gives_its_own_values(score, protocol, published):
    code, summary, _ = score(RESULT, TRUTH, "--protocol", protocol)
    assert (code, summary["protocol"]) == (0, protocol)
    assert figures(summary) == pytest.approx(published, abs=1e-4)


def test_zeros_earn_no_absence_credit_and_that_is_said(score):
    _, summary, warnings = score(zeroed(RESULT), TRUTH)
    assert summary["sa"] == pytest.approx(36.7944, abs=1e-4)
    assert "a.txt: 0,0,0,0 on absent frames earns no credit" in warnings
    assert score(zeroed(RESULT), TRUTH, "--zeros-absent", "net")[1]["sa"] == pytest.approx(
        49.2944, abs=1e-4
    )


@pytest.mark.parametrize("protocol", ["focustrack", "antiuav410"])
def test_real_trackers_get_the_toolkits_scores(real_data, expected, protocol):
    root, wanted = real_data / "tracker-results", expected["tracker-results"]
    folders = [root / "results" / name for name in wanted]
    summary = skyloupe.score_tracks(folders, root / "truth", protocol=protocol)["summary"]
    for name, published in wanted.items():
        assert figures(summary["trackers"][name]) == pytest.approx(published[protocol], abs=0.006)
    assert not [notice for notice in summary["notices"] if "0,0,0,0" not in notice]


def test_a_real_json_result(real_data, expected):
    root = real_data / "tracking-label-files/json-result"
    summary = skyloupe.score_tracks(root / "SiamDT", root / "truth")["summary"]
    wanted = expected["tracking-label-files/json-result"]["focustrack"]
    assert figures(summary) == pytest.approx(wanted, abs=0.006)


@pytest.mark.parametrize(
    ("frozen", "protocol", "published"),
    [
        (False, "focustrack", {"auc": 93.27, "p": 100, "pnorm": 100, "sa": 100}),
        (False, "antiuav410", {"auc": 92.90, "p": 100, "sa": 100}),
        (True, "focustrack", {"auc": 4.81, "p": 9.98, "pnorm": 4.09, "sa": 4.57}),
        (True, "antiuav410", {"auc": 4.81, "p": 10.36, "sa": 4.57}),
    ],
)
def test_perfect_and_frozen_trackers_on_the_real_test_labels(
    real_data, frozen, protocol, published
):
    scores = []
    for path in (real_data / "antiuav410-test-labels").glob("*.txt"):
        truth = track_files.read_labels(path).track
        result = track_of([truth.boxes[0].tolist()] * len(truth)) if frozen else truth
        scores.append(score_track(Comparison(result, truth), Protocol(protocol), truth).figures)
    assert {key: np.mean([x[key] for x in scores]) for key in published} == pytest.approx(
        published, abs=0.006
    )


@pytest.mark.parametrize(
    ("name", "absent"),
    [("absent-as-empty-list", 281), ("absent-three-ways", 37), ("with-attributes", 0)],
)
def test_real_labels_with_each_spelling_of_absence(real_data, name, absent):
    labels = track_files.read_labels(real_data / "tracking-label-files" / name / "IR_label.json")
    assert (
        np.count_nonzero(~labels.track.present)
        == np.count_nonzero(~labels.track.has_area)
        == absent
    )
    assert ("DBC" in labels.attributes) == (name == "with-attributes")


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,3,4\n[]\n5,6,7,8",
        "1.5\t2\t3\t4\r\n0\r\n5\t6\t7\t8\r\n",
        "\ufeff  1.5  2 3 4\n\n[0]\n5 6 7 8\n\n",
        "Run 7\n\nX;Y;Width;Height\n1,5;2;3;4\n[]\n;;;\n5;6;7;8;\n",
        '"1,5",2,3,4,\nnull\n5, 6, 7, 8',
        "# a comment\n,1.5,2,,3,4\n[]\n,5,6,,7,8",
        "1,5 2 3 4\n[]\n5 6 7 8",
        "[1.5, 2, 3, 4]\n[]\n[5, 6, 7, 8]",
        "frame,x,y,w,h,score\n1,1.5,2,3,4,0.9\n2,,,,,0.1\n3,5,6,7,8,0.8",
        '{"res": [[1.5, 2, 3, 4], [0], [5, 6, 7, 8]]}',
        "[[1.5, 2, 3, 4], null, [5, 6, 7, 8]]",
        '{"exist": [1, 0, 1], "gt_rect": [[1.5, 2, 3, 4], [9, 9, 9, 9], [5, 6, 7, 8]]}',
    ],
)
def test_every_form_of_a_result_reads_the_same(tmp_path, text):
    (path := tmp_path / "a.txt").write_bytes(text.encode())
    track = track_files.read_result(path)
    assert (track.boxes.tolist(), track.present.tolist()) == (
        [[1.5, 2, 3, 4], ZEROS, [5, 6, 7, 8]],
        [1, 0, 1],
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n1,2,nan,nan", "frame 2: NaN"),
        ('{"res": [[1, 2, 3, 4], [1, 2, NaN, 4]]}', "frame 2: NaN"),
        ("1,2,3,4\n1,2,-1,-1", "frame 2: a negative width"),
        ("1,2,3,4O\n1,2,3,4", "line 1: '4O' is not a number"),
        ("1,2,3,4\n#N/A,2,3,4\n1,2,3,4", "line 2: '#N/A' is not a number"),
        ("n/a,n/a,n/a,n/a\n1,2,3,4", "line 1: 'n/a' is not a number"),
        ("0,1,2,3,4\n1,1,2,3,4", "line 1: 5 numbers"),
        ('{"res": [[1, 2, 3]]}', "frame 1: not a box"),
        ('{"boxes": []}', "no boxes"),
        ("", "no boxes"),
        (f"1,2,3,4\n1;2;3;{'9' * 10**6}x", "line 2: '9{40}' is not a number"),  # once took hours
        (f"1,2,3,4\n1;2;3;4{' ' * 10**6}x", "line 2: '4 {39}' is not a number"),
        ("[" * 10**5, "damaged JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_result_is_named_with_its_place(tmp_path, text, cause):
    (path := tmp_path / "a.txt").write_text(text)
    with pytest.raises(skyloupe.SkyloupeError, match=rf"a\.txt.*{cause}"):
        track_files.read_result(path)


@given(
    st.lists(
        st.one_of(st.just([]), st.lists(st.integers(1, 600), min_size=4, max_size=4)), min_size=1
    )
)
def test_labels_and_results_survive_a_round_trip(tmp_path_factory, rows):
    path, track = tmp_path_factory.getbasetemp() / "round.txt", track_of(rows)
    for write in (
        lambda: track_files.write_labels(path, track, {}),
        lambda: track_files.write_result(path, track),
        lambda: write_rows(path, rows),
    ):
        write()
        again = track_files.read_labels(path).track
        assert (again.boxes.tolist(), again.present.tolist()) == (
            track.boxes.tolist(),
            track.present.tolist(),
        )


@pytest.mark.parametrize(
    ("protocol", "auc"), [("focustrack", 50 * 20 / 21), ("antiuav410", 100 * 20 / 21)]
)
def test_a_wrong_length_is_refused_unless_the_protocol_is_to_handle_it(score, protocol, auc):
    code, summary, errors = score(gliding(10), gliding(20), "--protocol", protocol)
    assert (code, summary["auc"], "a.txt: 10 frames, but the truth has 20" in errors) == (
        1,
        None,
        True,
    )
    code, summary, _ = score(gliding(10), gliding(20), "--protocol", protocol, "--any-length")
    assert (code, summary["auc"], summary["sa"]) == (0, pytest.approx(auc), 100)


def test_corners_are_caught_and_can_be_converted(score):
    corners = [[x, y, x + w - 1, y + h - 1] for x, y, w, h in gliding(20)]
    code, _, errors = score(corners, gliding(20))
    assert (code, "a.txt: its boxes are corners" in errors) == (1, True)
    assert score(corners, gliding(20), "--corners", "all")[1]["sa"] == 100


@pytest.mark.parametrize(("shift", "word"), [(1, "after"), (-1, "before"), (0, None)])
def test_an_offset_of_one_frame_is_pointed_out(score, shift, word):
    path = np.array(gliding(42, speed=3), float)
    result = path[1 + shift :][:40] + np.random.default_rng(0).normal(0, 0.6, (40, 4))
    code, _, warnings = score(result.tolist(), path[1:41].tolist())
    assert (code, f"the frame {word} " in warnings if word else not warnings) == (0, True)


def test_visible_light_boxes_against_thermal_truth_are_refused(score):
    visible = [[3 * x + 700, 2.1 * y, 3 * w, 2.1 * h] for x, y, w, h in gliding(20)]
    code, _, errors = score(visible, gliding(20))
    assert (code, "seem to be from the visible camera" in errors) == (1, True)


def test_a_tracker_that_is_simply_bad_is_scored(score):
    code, summary, errors = score([[300, 300, 20, 10]] * 20, gliding(20))
    assert (code, summary["sa"], "off the target from the start" in errors) == (0, 0, True)


def test_a_tracker_that_smooths_a_jerky_path_is_not_called_offset(score):
    path = np.array(gliding(300), float)
    path[:, :2] += 200 + np.random.default_rng(0).normal(0, 3, (300, 2))
    smoothed = scipy.signal.lfilter([0.5], [1, -0.5], path - path[0], axis=0) + path[0]
    assert score(smoothed.tolist(), path.tolist())[::2] == (0, "")


def test_a_tracker_that_skipped_a_sequence_ranks_last(run, score, tmp_path):
    score(gliding(9), gliding(9))
    for name, rows in (
        ("whole/a", gliding(9)),
        ("whole/b", gliding(1) + [[]] * 8),
        ("truth/b", gliding(9)),
    ):
        write_rows(tmp_path / f"{name}.txt", rows)
    shown = run("score", "tracks", *(tmp_path / x for x in ("net", "whole", "truth")))[1]
    assert shown.index("whole") < shown.index("net")


def test_the_first_box_alone_is_not_scored_against(run, tmp_path):
    write_label_json(tmp_path / "set/a/IR_label.json", gliding(1))
    results = write_rows(tmp_path / "net/a.txt", gliding(9)).parent
    code, _, errors = run("score", "tracks", results, tmp_path / "set", "--any-length")
    assert (code, "no sequence is labelled on every frame" in errors) == (1, True)


def test_a_missing_sequence_is_named_and_the_rest_is_scored(score, tmp_path):
    write_rows(tmp_path / "truth/b.txt", gliding(5))
    write_rows(tmp_path / "net/a_time.txt", [[0.01]])
    code, summary, errors = score(gliding(9), gliding(9))
    assert (code, summary["sequences"], summary["sa"], summary["notices"]) == (1, 1, 100, [])
    assert "b.txt is missing" in errors


def test_sequences_count_equally_however_long(score, tmp_path):
    write_rows(tmp_path / "truth/b.txt", gliding(90))
    write_rows(tmp_path / "net/B_IR.txt", gliding(1) + [[]] * 89)
    assert score(gliding(10), gliding(10))[1]["sa"] == pytest.approx((100 + 100 / 90) / 2)


@pytest.mark.parametrize(
    ("thermal", "visible"),
    [("infrared.json", "visible.json"), ("IR_label.json", "RGB_label.json")],
)
def test_thermal_is_the_default_and_the_other_camera_can_be_chosen(run, tmp_path, thermal, visible):
    far = [[x + 90, y + 90, w, h] for x, y, w, h in gliding(9)]
    write_label_json(tmp_path / "test/seq" / thermal, gliding(9))
    write_label_json(tmp_path / "test/seq" / visible, far)
    (tmp_path / "label_new").mkdir()
    (tmp_path / "label_new/test.json").write_text('{"seq": ["FM"]}')
    write_rows(tmp_path / "net/seq.txt", far)
    code, shown, errors = run("score", "tracks", tmp_path / "net", tmp_path / "test")
    assert (code, "1 thermal sequence" in shown, "--channel visible" in errors) == (1, True, True)
    summary = skyloupe.score_tracks(tmp_path / "net", tmp_path / "test", channel="visible")[
        "summary"
    ]
    assert (summary["channel"], summary["attributes"]["FM"]["sa"]) == ("visible", 100)


def test_the_tag_warns_only_where_a_table_mixes_both_kinds(run, tmp_path):
    folders = [
        write_rows(tmp_path / name / "a.txt", gliding(9)).parent for name in ("one", "two", "truth")
    ]
    assert "not like for like" in run("score", "tracks", *folders, "--trained", "one")[2]
    assert run("score", "tracks", *folders, "--trained", "all")[2] == ""
    assert (
        "three: not one of the trackers"
        in run("score", "tracks", *folders, "--trained", "three")[2]
    )


def test_every_output_names_the_protocol_and_the_report_can_be_made_again(
    run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for number in range(3):
        write_label_json(tmp_path / f"set/{number}/IR_label.json", gliding(30))
        write_video(tmp_path / f"set/{number}/IR.mp4", 30)
        write_rows(tmp_path / f"good/{number}.txt", gliding(30))
        write_rows(tmp_path / f"=poor/{number}.txt", gliding(20 - number) + [[]] * (10 + number))
    outputs = {
        "--csv": "s.csv",
        "--table": "t.tex",
        "--failures": "f.csv",
        "--plots": "p.svg",
        "--report": "r.html",
    }
    options = [word for pair in outputs.items() for word in pair]
    shown = run(
        "score",
        "tracks",
        "good",
        "=poor",
        "set",
        "--protocol",
        "card",
        "--trained",
        "good",
        *options,
    )[1]
    texts = [(tmp_path / name).read_text(encoding="utf-8") for name in outputs.values()]
    assert all("card" in text for text in (shown, *texts))
    assert "+36.67  +33.33  +40.00  too few sequences" in shown
    assert ",'=poor," in texts[2]
    assert texts[-1].count("data:image/png") == 3
    run(*command_in(texts[-1]))
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == texts[-1]
