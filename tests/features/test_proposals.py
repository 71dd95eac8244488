"""A proposal is saved with the work, and is no part of the truth until it is accepted."""

import json
from dataclasses import replace

import pytest

import skyloupe
from skyloupe.core import edits
from skyloupe.features.agreement.audit import start_audit
from skyloupe.features.datasets.export.layout import WRITABLE
from skyloupe.features.training.segmenter.examples import TrainingSource, gather
from skyloupe.project.project import Project
from tests.foreign import read_all
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    noise_image,
    open_document,
    person,
    write_masks,
)


@pytest.fixture
def proposed(folder):
    """Kim has one person on a.png and has not begun b.png. Both have a mask that is left open."""
    project = annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    for item in ("a.png", "b.png"):
        document = open_document(project, item)
        document.apply("leave open", edits.propose(document.annotation, person(RIGHT_PERSON)))
    return folder


def test_it_is_saved_and_changes_no_status_until_it_is_accepted(proposed):
    saved = skyloupe.read_annotations(proposed)
    assert [(x.status, x.mask.area, len(x.proposals)) for x in saved.values()] == [
        ("done", 200, 1),
        ("todo", 0, 1),
        ("todo", 0, 0),
    ]
    (proposal,) = (annotation := saved["a.png"]).proposals
    accepted, rejected = edits.put(annotation, proposal), edits.reject(annotation, proposal)
    assert (accepted.mask, accepted.proposals) == (LEFT_PERSON | RIGHT_PERSON, ())
    assert rejected == replace(annotation, proposals=())


@pytest.mark.parametrize("to", WRITABLE)
def test_every_export_leaves_it_out_and_says_so(run, proposed, tmp_path, to):
    code, _, errors = run("convert", proposed, tmp_path / "out", "--to", to, "--include-unfinished")
    assert (code, "Left out: proposals that nobody has accepted (2)." in errors) == (0, True)
    annotations = [each.annotation for each in read_all(tmp_path / "out").values()]
    assert [x.mask for x in annotations if x.has_verdict or x.proposals] == [LEFT_PERSON]
    assert not any(each.proposals for each in annotations)


def test_no_score_statistic_or_training_set_has_it(proposed, tmp_path):
    maps = write_masks(tmp_path / "maps", a=LEFT_PERSON, b=LEFT_PERSON)
    scores = skyloupe.score_masks(maps, "kim", project=proposed)
    assert [(x["image"], x["iou"]) for x in scores["items"] if x["iou"] is not None] == [
        ("a.png", 1)
    ]
    assert skyloupe.stats(proposed)["summary"]["targets"] == 1
    for seed, name in enumerate(more := ["d.png", "e.png", "f.png"], start=5):
        noise_image(proposed / name, seed=seed)
        annotate(proposed, "kim", {name: [LEFT_PERSON]})
    examples, _ = gather(TrainingSource(proposed), lambda _: None)
    assert {x.name: x.read_mask() for x in examples} == dict.fromkeys(["a.png", *more], LEFT_PERSON)


def test_no_audit_compares_it(run, proposed):
    start_audit(Project(proposed, annotator="kim"), "lee")
    annotate(proposed, "lee", {"a.png": [LEFT_PERSON]})
    run("audit", "hand-in", proposed)
    assert json.loads(run("audit", "report", proposed, "--json")[1])["summary"]["mean_iou"] == 1
    assert skyloupe.agree("kim", "lee", project=proposed)["summary"]["mean_iou"] == 1
