"""Which masks are a team's dataset, for export, statistics, splits and scoring alike."""

import json

import numpy as np
import pytest
import yaml
from PIL import Image

import skyloupe
from skyloupe import SkyloupeError
from skyloupe.core import edits
from skyloupe.core.verdict import VerdictChoice
from skyloupe.features.agreement.audit import start_audit
from tests.foreign import FORMATS, corners, labelme, save
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    files_in,
    noise_image,
    write_masks,
)
from tests.verifier import Verifier

MISSED = block(60, 90, 6, 12)


@pytest.fixture
def shared(tmp_path):
    """Kim and Lee have each finished 10 of 20 unrelated images."""
    root, names = tmp_path / "flight", [f"{letter}.png" for letter in "abcdefghijklmnopqrst"]
    for seed, name in enumerate(names):
        noise_image(root / name, seed=seed)
    annotate(root, "kim", dict.fromkeys(names[:10], (LEFT_PERSON,)))
    annotate(root, "lee", dict.fromkeys(names[10:], (RIGHT_PERSON,)))
    return root


def export(folder, **options):
    """The exported masks by stem, and why the others were held back."""
    result = skyloupe.export(folder, out := folder.parent / "out", force=True, **options)
    masks = {path.stem: skyloupe.read_mask(path) for path in (out / "GT").iterdir()}
    return masks, result.failed


@pytest.mark.parametrize(("annotator", "count"), [(None, 20), ("Lee", 10)])
@pytest.mark.slow
def test_every_command_sees_the_same_images(shared, tmp_path, annotator, count):
    maps = write_masks(tmp_path / "net", **{x.stem: RIGHT_PERSON for x in shared.glob("*.png")})
    scores = skyloupe.score_masks(maps, shared, annotator=annotator)["summary"]
    assert (scores["images"], scores["found"]) == (count, 10)
    assert skyloupe.stats(shared, annotator=annotator)["summary"]["finished"] == count
    assert len(export(shared, annotator=annotator)[0]) == count
    sizes = [item["size"] for item in skyloupe.split(shared, annotator=annotator)["items"]]
    assert sizes.count("small") + sizes.count("larger") == count


def test_passes_that_differ_are_named_and_never_chosen_between(run, team, tmp_path):
    masks, failed = export(team)
    assert (list(masks), list(failed)) == (["c"], ["a.png", "b.png"])
    assert all(word in failed["a.png"] for word in ("kim, lee", "Agreement tab", "one annotator"))
    maps = write_masks(tmp_path / "net", a=LEFT_PERSON, b=LEFT_PERSON, c=LEFT_PERSON)
    for words in (("stats", team), ("split", team), ("score", "masks", maps, team)):
        assert "b.png: finished with different masks" in "".join(run(*words)[1:])
    verifier = Verifier(team)
    verifier.give(VerdictChoice.TAKE, verifier.lee)
    masks, failed = export(team, by_split=False)
    assert (masks["a"], list(failed)) == (block(12, 10, 10, 20), ["b.png"])


def test_the_same_masks_in_another_order_are_no_dispute(folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON]})
    annotate(folder, "lee", {"a.png": [RIGHT_PERSON, LEFT_PERSON]})
    assert export(folder) == ({"a": LEFT_PERSON | RIGHT_PERSON}, {})


def test_a_finished_pass_wins_over_a_begun_one_and_over_imported_masks(folder):
    for name in "ab":
        shape = {"shape_type": "polygon", "points": corners(50, 50, 60, 60)}
        save(folder / f"{name}.json", labelme([shape], name=f"{name}.png"))
    annotate(folder, "kim", {"c.png": [LEFT_PERSON]}, finish=False)
    annotate(folder, "lee", {"a.png": [RIGHT_PERSON], "c.png": [RIGHT_PERSON]})
    masks, failed = export(folder)
    assert (masks["a"], masks["b"].box.left, masks["c"]) == (RIGHT_PERSON, 50, RIGHT_PERSON)
    assert not failed


def test_an_audit_does_not_take_its_sample_out_of_the_dataset(folder, tmp_path):
    start_audit(annotate(folder, "kim", {"a.png": [LEFT_PERSON]}), "ann")
    annotate(folder, "ann", {"a.png": [RIGHT_PERSON], "b.png": [MISSED]})
    assert export(folder) == ({"a": LEFT_PERSON, "b": MISSED}, {})
    assert (
        "a.png: Differs from the auditor's" in skyloupe.export(folder, tmp_path / "2").warnings[0]
    )


@pytest.mark.parametrize("is_verified", [False, True])
def test_a_replaced_picture_is_held_back_everywhere(team, tmp_path, is_verified):
    if is_verified:
        (verifier := Verifier(team)).give(VerdictChoice.TAKE, verifier.kim)
    with Image.open(team / "a.png") as image:
        image.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(team / "a.png")
    masks, failed = export(team, annotator="kim")
    assert (sorted(masks), "a.png: the picture has changed" in failed["a.png"]) == (
        ["b", "c"],
        True,
    )
    maps = write_masks(tmp_path / "net", a=LEFT_PERSON, b=LEFT_PERSON, c=LEFT_PERSON)
    assert skyloupe.score_masks(maps, team, annotator="kim")["summary"]["failed"] == 1
    assert skyloupe.agree("kim", "lee", project=team)["summary"]["failed"] == 1
    assert skyloupe.stats(team, annotator="kim")["summary"]["finished"] == 2


def test_a_picture_that_was_only_saved_again_is_no_change(team):
    before = (team / "a.png").read_bytes()
    Image.fromarray(np.asarray(Image.open(team / "a.png"))).save(team / "a.png", compress_level=0)
    assert (team / "a.png").read_bytes() != before
    assert export(team, annotator="kim")[1] == {}


@pytest.mark.parametrize("records_passes", [True, False])
def test_an_outdated_verdict_never_removes_newer_work(team, records_passes):
    (verifier := Verifier(team)).give(VerdictChoice.TAKE, verifier.kim)
    if not records_passes:  # as the first release stored it
        stored = json.loads((path := team / "skyloupe/verified/a.png.json").read_text())
        del stored["verdicts"][0]["passes"]
        path.write_text(json.dumps(stored))
    assert export(team)[0]["a"] == LEFT_PERSON | RIGHT_PERSON
    annotate(team, "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON, MISSED]})
    assert "a.png: changed by kim" in export(team)[1]["a.png"]
    assert export(team, annotator="kim")[0]["a"] == LEFT_PERSON | RIGHT_PERSON | MISSED
    verifier = Verifier(team)
    assert verifier.review_status == "outdated"
    verifier.give(VerdictChoice.TAKE, verifier.kim)
    assert export(team)[0]["a"] == LEFT_PERSON | RIGHT_PERSON | MISSED


def test_a_person_whom_both_add_after_the_verdict_brings_the_image_back(team):
    (verifier := Verifier(team)).give(VerdictChoice.TAKE, verifier.kim)
    annotate(team, "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON, MISSED]})
    annotate(team, "lee", {"a.png": [block(12, 10, 10, 20), MISSED]})
    assert (Verifier(team).review_status, "a" in export(team)[0]) == ("outdated", False)


def test_an_annotator_who_adopts_the_verdict_does_not_outdate_it(team):
    (verifier := Verifier(team)).give(VerdictChoice.TAKE, verifier.kim)
    annotate(team, "lee", {"a.png": [LEFT_PERSON, RIGHT_PERSON]})
    assert export(team)[0]["a"] == LEFT_PERSON | RIGHT_PERSON


def test_redrawing_one_person_keeps_those_on_whom_all_agree(folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON]})
    annotate(folder, "lee", {"a.png": [block(12, 10, 10, 20), RIGHT_PERSON]})
    verifier = Verifier(folder)
    work, document, cases = verifier.work, verifier.document, verifier.cases
    (disputed,) = (case for case in cases if case.disputed)
    work.begin_redrawing(document, cases, disputed)
    document.apply("finish", edits.finish(document.annotation))
    work.end_redrawing(document, cases, disputed)
    assert export(folder)[0]["a"] == LEFT_PERSON | RIGHT_PERSON


@pytest.mark.parametrize("to", [name for name in FORMATS if name != "skyloupe"])
@pytest.mark.slow
def test_an_export_follows_a_split_that_exists(run, shared, tmp_path, to):
    wanted = {x["image"]: x["split"] for x in skyloupe.split(shared)["items"]}
    out = tmp_path / "out"
    assert run("convert", shared, out, "--to", to)[0] == 0
    found = {(x.name, x.relative_to(out).parts[0]) for x in out.rglob("*.png")}
    assert found == set(wanted.items())
    assert run("convert", shared, out, "--to", to, "--no-by-split", "--force")[0] == 0
    assert not (out / "test").exists()
    assert skyloupe.stats(out)["summary"]["finished"] == 20


def test_yolo_never_validates_on_the_training_images(shared, tmp_path):
    notices = skyloupe.convert(shared, tmp_path / "whole", "yolo")["summary"]["notices"]
    assert yaml.safe_load((tmp_path / "whole/data.yaml").read_text()).get("val") is None
    assert "split the dataset" in notices[0]
    skyloupe.split(shared)
    skyloupe.convert(shared, tmp_path / "split", "yolo")
    settings = yaml.safe_load((tmp_path / "split/data.yaml").read_text())
    folders = [tmp_path / "split" / settings[name] for name in ("train", "val", "test")]
    assert [len(files_in(each)) for each in folders] == [16, 2, 2]


def test_an_image_that_was_finished_after_the_split_is_not_put_anywhere(shared):
    skyloupe.split(shared)
    noise_image(shared / "late.png", seed=99)
    annotate(shared, "kim", {"late.png": [LEFT_PERSON]})
    result = skyloupe.export(shared, shared.parent / "out")
    assert (len(result.exported), "Split the dataset" in result.failed["late.png"]) == (20, True)


def test_nothing_is_exported_if_every_image_is_held_back(folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    annotate(folder, "lee", {"a.png": [RIGHT_PERSON]})
    with pytest.raises(SkyloupeError, match=r"a\.png: finished with different masks"):
        export(folder)
    assert not files_in(folder.parent / "out")
