from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skyloupe
from skyloupe import Box, Mask, SkyloupeError, Status, Verifier
from skyloupe.core import edits
from skyloupe.core.annotation import Annotation
from skyloupe.features.agreement import verification
from skyloupe.features.agreement.adjudication import waiting_send_backs
from skyloupe.features.agreement.audit import close_audit, score_audit, start_audit
from skyloupe.features.agreement.review_entries import entries_of
from skyloupe.project.change_sets import ChangeSet
from skyloupe.project.project import Project
from skyloupe.project.stages import ImageState, Stage, StageReader
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    files_in,
    masks,
    open_document,
    person,
    write_masks,
)

FIXED, MISSED = block(10, 10, 12, 20), block(60, 90, 8, 8)


@pytest.fixture
def pat(folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON], "b.png": []})
    return Verifier(folder, "pat")


def listed(verifier, image="a.png"):
    return next(each for each in verifier.images() if each["image"] == image)


def states(verifier, image="a.png"):
    row = listed(verifier, image)
    return row["stage"], [each["state"] for each in row["masks"]]


def ids(verifier):
    return [each["id"] for each in listed(verifier)["masks"]]


def exported(folder, name="a"):
    skyloupe.export(folder, folder.parent / "out", force=True)
    return skyloupe.read_mask(folder.parent / f"out/GT/{name}.png")


def notes(folder, name="kim"):
    return [(x.note, x.place) for x in waiting_send_backs(Project(folder, annotator=name), "a.png")]


def test_an_image_is_verified_once_all_its_masks_are(pat, folder):
    originals, (left, right) = files_in(folder / "skyloupe/annotations"), ids(pat)
    assert [x["stage"] for x in pat.images()] == ["finished", "finished", "unfinished"]
    pat.approve("a.png", [right])
    assert states(pat) == ("finished", ["open", "approved"])
    pat.approve("a.png", [left])
    pat.approve("b.png")
    assert [x["stage"] for x in pat.images()] == ["verified", "verified", "unfinished"]
    assert not listed(pat)["changed_by_verifier"]
    verified = skyloupe.read_annotations(folder, annotator="verified")
    assert [each.mask for each in verified["a.png"].instances] == [LEFT_PERSON, RIGHT_PERSON]
    assert verified["b.png"].status is Status.CONFIRMED_EMPTY
    assert files_in(folder / "skyloupe/annotations") == originals
    pat.withdraw("a.png", [left])
    assert states(pat) == ("finished", ["open", "approved"])


def test_masks_are_fixed_deleted_and_added_in_the_verified_set_only(pat, folder):
    left, right = ids(pat)
    pat.fix("a.png", left, FIXED)
    pat.fix("a.png", None, MISSED)
    assert states(pat) == ("finished", ["fixed", "open", "added"])
    pat.fix("a.png", right, Mask())
    assert states(pat) == ("verified", ["fixed", "deleted", "added"])
    assert (exported(folder), listed(pat)["changed_by_verifier"]) == (FIXED | MISSED, True)
    own = skyloupe.read_annotations(folder, annotator="kim")["a.png"]
    assert own.mask == LEFT_PERSON | RIGHT_PERSON


def test_deleting_the_last_mask_does_not_confirm_that_nobody_is_there(pat, folder):
    for each in ids(pat):
        pat.fix("a.png", each, Mask())
    assert states(pat) == ("finished", ["deleted", "deleted"])
    pat.approve("a.png")
    assert (listed(pat)["stage"], exported(folder)) == ("verified", Mask())


def test_a_later_change_brings_back_only_what_changed(pat, folder):
    pat.approve("a.png")
    annotate(folder, "kim", {"a.png": [FIXED, RIGHT_PERSON]})
    assert states(pat) == ("outdated", ["open", "approved"])
    pat.approve("a.png")
    assert exported(folder) == FIXED | RIGHT_PERSON
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    assert states(pat) == ("outdated", ["open", "open"])
    pat.approve("a.png")
    assert (states(pat), exported(folder)) == (("verified", ["approved"]), LEFT_PERSON)
    document = open_document(Project(folder, annotator="kim"), "a.png")
    own = [each.id for each in document.annotation.instances]
    document.apply("class", edits.set_class(document.annotation, own, "dog"))
    assert states(pat) == ("outdated", ["open"])


def test_a_change_made_while_the_verifier_looks_is_not_approved_unseen(pat, folder):
    project = Project(folder, annotator="pat")
    seen = StageReader(project.store).read("b.png")
    annotate(folder, "kim", {"b.png": [MISSED]})
    made = verification.edits_for(
        project.store, seen, lambda state: verification.approve(state, "pat", ["image"])
    )
    ChangeSet.plan(project, made).apply()
    assert states(pat, "b.png") == ("outdated", ["open"])


def test_pinned_notes_reach_the_annotator_and_the_correction_returns(pat, folder):
    left, right = ids(pat)
    pat.send_back("a.png", "Too thin", at=left)
    pat.send_back("a.png", "Who is this?", at=MISSED.box)
    pat.approve("a.png", [right])
    assert states(pat) == ("sent back", ["sent back", "approved", "sent back"])
    assert notes(folder) == [("Too thin", LEFT_PERSON.box), ("Who is this?", MISSED.box)]
    assert notes(folder, "lee") == []
    assert skyloupe.read_annotations(folder, annotator="kim")["a.png"].status is Status.SENT_BACK
    annotate(folder, "kim", {"a.png": [FIXED, RIGHT_PERSON]})
    assert (states(pat), notes(folder)) == (("finished", ["open", "approved", "open"]), [])
    pat.approve("a.png", ids(pat)[:1])
    assert states(pat) == ("finished", ["approved", "approved", "open"])
    pat.approve("a.png")
    assert (states(pat)[0], exported(folder)) == ("verified", FIXED | RIGHT_PERSON)


def test_withdrawing_a_send_back_gives_the_annotator_their_status_back(pat, folder):
    pat.send_back("b.png", "Look again")
    assert listed(pat, "b.png")["stage"] == "sent back"
    pat.withdraw("b.png")
    own = skyloupe.read_annotations(folder, annotator="kim")["b.png"]
    assert (listed(pat, "b.png")["stage"], own.status) == ("finished", Status.CONFIRMED_EMPTY)


def test_differing_passes_are_chosen_between(team):
    pat = Verifier(team, "pat")
    assert [x["stage"] for x in pat.images()] == ["differing", "differing", "finished"]
    with pytest.raises(SkyloupeError, match="several passes"):
        pat.approve("a.png")
    pat.choose("a.png", "take", "lee", at=(15, 15))
    assert listed(pat)["stage"] == "differing"
    pat.choose("a.png", "union", at=(101, 61))
    pat.choose("b.png", "redraw", masks=[MISSED])
    pat.approve("c.png")
    assert [x["stage"] for x in pat.images()] == ["verified"] * 3
    assert (exported(team), exported(team, "b")) == (block(12, 10, 10, 20) | RIGHT_PERSON, MISSED)
    pat.choose("a.png", "send back", "lee", at=(101, 61), note="Missed")
    assert (notes(team, "lee"), notes(team)) == ([("Missed", RIGHT_PERSON.box)], [])


def test_a_blind_audit_stays_blind(pat, folder):
    project = Project(folder, annotator="kim")
    audit = start_audit(project, "lee", count=2, seed=0)
    annotate(folder, "lee", {"a.png": [FIXED, RIGHT_PERSON], "b.png": []})
    with pytest.raises(SkyloupeError, match="blind pass"):
        Verifier(folder, "lee")
    pat = Verifier(folder, "pat")
    assert states(pat) == ("finished", ["open", "open"])
    before = score_audit(project, audit).as_json()["summary"]["mean_iou"]
    pat.send_back("a.png", "Too thin", at=ids(pat)[0])
    annotate(folder, "kim", {"a.png": [block(10, 10, 11, 20), RIGHT_PERSON]})
    close_audit(project.store, audit)
    assert score_audit(project, audit).as_json()["summary"]["mean_iou"] == before
    assert listed(Verifier(folder, "pat"))["stage"] == "differing"


def test_imported_masks_are_a_first_pass(folder, tmp_path):
    source, project = tmp_path / "published", tmp_path / "project"
    write_masks(source / "GT", a=LEFT_PERSON | RIGHT_PERSON, b=Mask(), c=MISSED)
    folder.rename(source / "Imgs")
    skyloupe.convert(source, project, "skyloupe", annotator="published")
    pat = Verifier(project, "pat")
    assert [len(each["masks"]) for each in pat.images()] == [2, 0, 1]
    for each in pat.images():
        pat.approve(each["image"])
    assert len(skyloupe.export(project, tmp_path / "out").verified) == 3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda pat: pat.approve("z.png"), "z.png: there is no such image"),
        (lambda pat: pat.approve("c.png"), "c.png: nobody has finished"),
        (lambda pat: pat.approve("a.png", ["x"]), "no mask with the id x"),
        (lambda pat: pat.fix("a.png", None, block(155, 0, 9, 9)), "outside its 160 × 120"),
        (lambda pat: pat.send_back("a.png", "?", at=Box(0, 0, 9, 999)), "outside"),
        (lambda pat: pat.choose("a.png", "best"), "choose from take"),
        (lambda pat: pat.choose("a.png", "take", "kim"), "a.png: it has only one pass"),
    ],
)
def test_bad_input_is_refused_and_saves_nothing(pat, folder, call, cause):
    with pytest.raises(SkyloupeError, match=cause):
        call(pat)
    assert not (folder / "skyloupe/verified").exists()


@given(st.lists(st.lists(masks.filter(bool), max_size=3), min_size=1, max_size=4), st.randoms())
def test_approving_everything_gives_the_last_pass_whatever_came_before(passes, random):
    state = ImageState("a", Stage.FINISHED, "kim")
    for drawn in passes:
        first = edits.finish(Annotation(instances=tuple(map(person, drawn))))
        state = replace(state, first=first)
        for _ in range(2):  # the second round has the whole image, if no mask is left
            keys = [each.key for each in entries_of(state)]
            for key in random.sample(keys, len(keys)):
                state = replace(state, verified=verification.approve(state, "pat", [key]))
        assert state.verified.status is first.status
        result = [each.mask for each in state.verified.instances]
        assert sorted(result, key=drawn.index) == sorted(drawn, key=drawn.index)
