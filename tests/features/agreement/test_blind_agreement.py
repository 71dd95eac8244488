"""An audit's figure is that of the two passes as they were handed in."""

import json
import shutil

import pytest

import skyloupe
from skyloupe.core.verdict import VerdictChoice
from skyloupe.features.agreement.audit import start_audit
from tests.support import LEFT_PERSON, annotate, block
from tests.verifier import Verifier


@pytest.fixture
def audited(folder):
    """Lee's blind pass has an IoU of 0.5 with Kim's, and is not handed in yet."""
    start_audit(annotate(folder, "kim", {"a.png": [LEFT_PERSON]}), "lee")
    annotate(folder, "lee", {"a.png": [block(10, 10, 10, 10)]})
    return folder


def figures(run, folder):
    """The blind and the later mean IoU, on which the report and the statistics must agree."""
    report = json.loads(run("audit", "report", folder, "--json")[1])["summary"]
    first, second = (
        (each["mean_iou"], (each["after_review"] or {}).get("mean_iou"))
        for each in (report, skyloupe.stats(folder)["summary"]["audit"])
    )
    assert first == second
    return first


@pytest.mark.parametrize("corrector", ["kim", "lee"])
def test_corrections_after_hand_in_are_reported_apart(run, audited, tmp_path, corrector):
    run("audit", "hand-in", audited)
    assert figures(run, audited) == (0.5, None)
    same = LEFT_PERSON if corrector == "lee" else block(10, 10, 10, 10)
    annotate(audited, corrector, {"a.png": [same]})
    assert figures(run, audited) == (0.5, 1)
    run("stats", audited, "--card", card := tmp_path / "card.md")
    blind, _, later = card.read_text("utf-8").partition("After review, which is not blind")
    assert ("0.500" in blind, "1.000" in blind, "1.000" in later) == (True, False, True)


def test_sending_back_before_hand_in_freezes_the_image(run, audited):
    (verifier := Verifier(audited)).give(VerdictChoice.SEND_BACK, verifier.lee)
    annotate(audited, "lee", {"a.png": [LEFT_PERSON]})
    run("audit", "hand-in", audited)
    assert figures(run, audited) == (0.5, 1)


def test_an_audit_with_no_frozen_passes_has_no_blind_figure_once_corrected(run, audited):
    run("audit", "hand-in", audited)
    shutil.rmtree(audited / "skyloupe/audits/audit-1/passes")  # the first release kept none
    assert figures(run, audited) == (0.5, None)
    manifest = audited / "skyloupe/audits/audit-1/audit.json"
    stored = json.loads(manifest.read_text())
    manifest.write_text(json.dumps(stored | {"closed": "2026-01-01T00:00:00Z"}))
    assert figures(run, audited) == (None, 0.5)
    assert "no blind figure" in run("audit", "report", audited)[1]


def test_a_second_import_does_not_change_a_frozen_pass(run, folder, tmp_path):
    start_audit(annotate(folder, "kim", {"a.png": [LEFT_PERSON]}), "lee")
    run("audit", "pack", folder, "-o", tmp_path / "job.zip")
    run("audit", "unpack", tmp_path / "job.zip")
    for mask in (block(10, 10, 10, 10), LEFT_PERSON):
        annotate(tmp_path / "job", "lee", {"a.png": [mask]})
        run("audit", "hand-in", tmp_path / "job", "-o", tmp_path / "back.zip", "--force")
        run("audit", "import", folder, tmp_path / "back.zip")
    assert figures(run, folder) == (0.5, 1)
