import pytest
from hypothesis import given
from hypothesis import strategies as st

import skyloupe
from skyloupe.core.annotation import Annotation, Status, now
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask, covered_by, union
from skyloupe.core.verdict import Verdict, VerdictChoice
from skyloupe.features.agreement.adjudication import note_for_annotator
from skyloupe.features.agreement.cases import find_cases
from skyloupe.features.agreement.verdicts import apply_verdict
from skyloupe.features.comparison.layers import LayerMask
from skyloupe.project.project import Project
from tests.support import FRAME, LEFT_PERSON, RIGHT_PERSON, annotate, block, files_in, masks, person
from tests.verifier import Verifier


def exported(team, **options):
    skyloupe.export(team, team.parent / "out", annotator="kim", force=True, **options)
    return skyloupe.read_mask(team.parent / "out/GT/a.png")


def status_of(team, name):
    return skyloupe.read_annotations(team, annotator=name)["a.png"].status


@given(
    st.lists(st.lists(masks.filter(bool), max_size=3), min_size=2, max_size=4),
    st.sampled_from(
        [
            VerdictChoice.TAKE,
            VerdictChoice.UNION,
            VerdictChoice.INTERSECTION,
            VerdictChoice.MAJORITY,
        ]
    ),
    st.booleans(),
)
def test_verdicts_add_up_to_the_pixelwise_result(annotators, choice, one_by_one):
    layer_masks = {
        number: LayerMask(None, FRAME, union(drawn), tuple(map(person, drawn)))
        for number, drawn in enumerate(annotators)
    }
    cases, verified = find_cases(layer_masks), Annotation()
    keys = [case.key for case in cases]
    for judged in [(key,) for key in keys] if one_by_one and keys else [tuple(keys)]:
        about = {"cases": judged, "whole_image": not one_by_one, "annotators": ()}
        verdict = Verdict(choice=choice, verifier="pat", time=now(), **about)
        verified = apply_verdict(verified, verdict, cases, [1])
    unions = [layer_mask.mask for layer_mask in layer_masks.values()]
    needed = {"union": 1, "intersection": len(unions), "majority": len(unions) // 2 + 1}
    assert verified.mask == (covered_by(unions, needed[choice]) if choice in needed else unions[1])
    assert verified.status.finished
    assert len({each.id for each in verified.instances}) == len(verified.instances)


def test_export_uses_a_verified_image_once_everyone_in_it_is_judged(team):
    originals, verifier = files_in(team / "skyloupe/annotations"), Verifier(team)
    verifier.give(VerdictChoice.TAKE, verifier.lee, case=0)
    assert (verifier.review_status, exported(team)) == ("begun", LEFT_PERSON | RIGHT_PERSON)
    assert "not complete" in skyloupe.export(team, team.parent / "2", annotator="kim").warnings[0]
    verifier.give(VerdictChoice.UNION, verifier.kim, verifier.lee, case=1)
    assert (verifier.review_status, exported(team)) == ("verified", block(10, 10, 12, 20))
    assert exported(team, use_verified=False) == LEFT_PERSON | RIGHT_PERSON
    assert files_in(team / "skyloupe/annotations") == originals
    assert "has verified masks" in note_for_annotator(Project(team, annotator="kim"), "a.png")


def test_the_verified_set_can_be_scored_against_and_exported_alone(team, tmp_path):
    verifier = Verifier(team)
    verifier.give(VerdictChoice.TAKE, verifier.lee)
    assert skyloupe.score_masks("lee", "verified", project=team)["summary"]["iou"] == 1
    assert skyloupe.export(team, tmp_path / "out", annotator="verified").exported == ["a.png"]


def test_verdicts_are_recorded_and_can_be_withdrawn_after_a_restart(team):
    verifier = Verifier(team)
    verifier.give(VerdictChoice.TAKE, verifier.kim)
    verifier = Verifier(team)
    verifier.give(VerdictChoice.WITHDRAW, case=0)
    assert (verifier.review_status, verifier.document.annotation.mask) == ("begun", LEFT_PERSON)
    verifier.give(VerdictChoice.WITHDRAW)
    assert (verifier.review_status, verifier.document.annotation.mask) == ("open", Mask())
    log = [
        (x.verifier, x.choice, x.annotators) for x in Verifier(team).document.annotation.verdicts
    ]
    assert log == [("pat", "take", ("kim",)), ("pat", "withdraw", ()), ("pat", "withdraw", ())]


def test_undo_and_redo_reach_the_disk(team):
    verifier = Verifier(team)
    verifier.give(VerdictChoice.INTERSECTION, verifier.kim, verifier.lee)
    verifier.give(VerdictChoice.TAKE, verifier.lee)
    verifier.work.undo()
    assert exported(team) == block(12, 10, 8, 20)
    verifier.work.undo()
    assert verifier.review_status == "open"
    verifier.work.redo()
    verifier.work.redo()
    assert exported(team) == block(12, 10, 10, 20)


def test_undo_does_not_wipe_out_another_verifiers_verdict(team):
    first = Verifier(team)
    first.give(VerdictChoice.TAKE, first.kim)
    second = Verifier(team)
    second.give(VerdictChoice.TAKE, second.lee)
    with pytest.raises(SkyloupeError, match="another verdict"):
        first.work.undo()
    assert exported(team) == block(12, 10, 10, 20)


def test_a_verdict_is_outdated_when_the_masks_that_it_judged_change(team):
    verifier = Verifier(team)
    verifier.give(VerdictChoice.TAKE, verifier.kim)
    annotate(team, "lee", {"a.png": [block(9, 10, 12, 20)]})
    verifier = Verifier(team)
    assert verifier.review_status == "outdated"
    verifier.give(VerdictChoice.TAKE, verifier.lee, case=1)
    assert len(verifier.document.annotation.instances) == 2
    assert (verifier.review_status, exported(team)) == (
        "verified",
        block(9, 10, 12, 20) | RIGHT_PERSON,
    )


def test_an_image_that_is_sent_back_keeps_its_masks_and_its_score(team):
    before, verifier = skyloupe.agree("kim", "lee", project=team), Verifier(team)
    verifier.give(VerdictChoice.SEND_BACK, verifier.lee, note="Look right")
    assert (status_of(team, "lee"), status_of(team, "kim")) == (Status.SENT_BACK, Status.DONE)
    assert skyloupe.agree("kim", "lee", project=team) == before
    notes = [note_for_annotator(Project(team, annotator=x), "a.png") for x in ("Lee", "kim")]
    assert notes == ["pat sent it back to lee: Look right", None]
    verifier.work.undo()
    assert (status_of(team, "lee"), verifier.review_status) == (Status.DONE, "open")


@pytest.mark.parametrize("people", [[LEFT_PERSON, RIGHT_PERSON], [block(12, 10, 10, 20)]])
def test_an_image_returns_to_the_queue_when_it_is_finished_again(team, people):
    verifier = Verifier(team)
    verifier.give(VerdictChoice.SEND_BACK, verifier.lee)
    assert Verifier(team).review_status == "sent back"
    annotate(team, "lee", {"a.png": people})
    assert Verifier(team).review_status.needs_verdict
    assert note_for_annotator(Project(team, annotator="lee"), "a.png") is None


def test_a_damaged_verified_file_is_not_passed_over_by_export(team, tmp_path):
    verifier = Verifier(team)
    verifier.give(VerdictChoice.TAKE, verifier.lee)
    (team / "skyloupe/verified/a.png.json").write_text("{")
    assert "damaged" in skyloupe.export(team, tmp_path / "out", annotator="kim").failed["a.png"]


def test_a_verified_image_is_exported_without_reading_the_annotators_file(team):
    verifier = Verifier(team)
    verifier.give(VerdictChoice.TAKE, verifier.kim)
    verifier.project.store.annotation_file("kim", "a.png").path.write_text("{")
    assert exported(team) == LEFT_PERSON | RIGHT_PERSON
