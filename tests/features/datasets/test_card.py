import json

import pytest

import skyloupe
from skyloupe import Mask, SkyloupeError, Verifier
from tests.support import (
    FRAME,
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    noise_image,
    rename,
    write_masks,
)

RIDGE = ["ridge_010.png", "ridge_020.png", "ridge_030.png"]
MOOR = ["moor_010.png", "moor_020.png"]
HALF = block(10, 10, 10, 10)


@pytest.fixture
def flights(tmp_path):
    """Kim has finished one flight, and Lee all but one frame of the other."""
    root = tmp_path / "kim-at-home"
    for seed, name in enumerate(RIDGE + MOOR):
        noise_image(root / name, seed=seed)
    annotate(root, "kim", {name: [LEFT_PERSON, RIGHT_PERSON] for name in RIDGE})
    annotate(root, "lee", {MOOR[0]: []})
    return root


@pytest.fixture
def verified(flights):
    """Pat approves two images as they are, and fixes, deletes and adds a mask in a third."""
    pat = Verifier(flights, "pat")
    pat.approve(RIDGE[0])
    pat.approve(MOOR[0])
    left, right = next(x["masks"] for x in pat.images() if x["image"] == RIDGE[1])
    pat.fix(RIDGE[1], None, block(60, 90, 8, 8))
    pat.fix(RIDGE[1], left["id"], HALF)
    pat.fix(RIDGE[1], right["id"], Mask())
    pat.approve(RIDGE[1])
    return flights


def card_of(source, out, **options):
    result = skyloupe.export(source, out, **options)
    return (out / result.card).read_text(encoding="utf-8")


def test_an_export_says_how_many_images_are_not_verified(run, verified, tmp_path):
    code, text, _ = run("convert", verified, tmp_path / "all", "--to", "png")
    assert (code, "1 of the exported images is not verified" in text) == (0, True)
    only = tmp_path / "only"
    words = "--to", "coco", "--verified-only", "--include-unfinished", "--json"
    report = json.loads(run("convert", verified, only, *words)[1])
    counts = [
        report["summary"][key] for key in ("exported", "verified", "unverified", "unfinished")
    ]
    assert counts == [3, 3, 1, 1]
    assert [x["image"] for x in report["items"] if x["outcome"] == "unverified"] == [RIDGE[2]]
    assert {x.name for x in (only / "images").iterdir()} == {*RIDGE[:2], MOOR[0]}


def test_the_limit_is_refused_where_nothing_is_verified(run, flights, tmp_path):
    with pytest.raises(SkyloupeError, match=r"no image is verified \(4 finished\)"):
        skyloupe.export(flights, tmp_path / "out", verified_only=True)
    words = "convert", flights, tmp_path / "out", "--verified-only", "--to"
    assert (run(*words, "png", "--no-verified")[0], run(*words, "skyloupe")[0]) == (2, 1)


def test_the_card_has_the_share_verified_and_the_share_changed(verified, tmp_path):
    card = card_of(verified, tmp_path / "all")
    assert "Verified: 3 of 4 images (75.0%)" in card
    assert "1 of the verified images (33.3%), and 3 of 5 masks (60.0%)" in card
    assert "1 added, 1 removed, 1 reshaped" in card
    assert "2 flights, with 1 to 3 images each" in card
    assert not any(x in card for x in ("kim", "lee", "pat ", "ridge", str(tmp_path)))
    limited = card_of(verified, tmp_path / "only", verified_only=True)
    assert "Verified: 3 of 3 images (100%)" in limited
    assert "left out: 1 not verified, 1 unfinished" in limited


def test_reopening_an_approved_image_is_no_change_by_the_verifier(verified):
    annotate(verified, "kim", {RIDGE[0]: [LEFT_PERSON, RIGHT_PERSON]}, finish=False)
    figures = skyloupe.stats(verified)["summary"]["verification"]
    assert [figures[x] for x in ("verified", "changed_images", "added", "masks")] == [3, 1, 1, 5]


def test_images_that_await_a_verdict_count_as_not_verified(run, verified, tmp_path):
    annotate(verified, "kim", {RIDGE[0]: [HALF]})  # after its verdict
    annotate(verified, "lee", {RIDGE[2]: [HALF]})  # unlike Kim's pass
    code, text, _ = run("convert", verified, tmp_path / "out", "--to", "png", "--verified-only")
    assert (code, "2 finished images are not verified" in text) == (0, True)


def test_a_script_may_give_arrays_points_and_listed_boxes(flights):
    pat = Verifier(flights, "pat")
    pat.fix(RIDGE[0], None, block(60, 90, 8, 8).within(FRAME))
    pat.send_back(RIDGE[1], "here", at=(3, 4))
    pat.send_back(RIDGE[2], "there", at=[10, 10, 20, 30])
    added, point, box = (x for x in pat.images() if x["image"] in RIDGE)
    assert added["masks"][-1]["box"] == [60, 90, 68, 98]
    assert [x["verdicts"][-1]["place"] for x in (point, box)] == [[3, 4, 4, 5], [10, 10, 20, 30]]


def test_the_card_counts_the_sizes_that_it_does_not_list(tmp_path):
    names = {f"{width}.png": width for width in range(40, 47)}
    for name, width in names.items():
        noise_image(tmp_path / "set" / name, (width, 40))
    annotate(tmp_path / "set", "kim", {name: [] for name in names})
    assert "44 × 40 (1), and 2 other sizes." in card_of(tmp_path / "set", tmp_path / "out")


def test_what_was_not_measured_is_never_zero(flights, tmp_path):
    summary = skyloupe.stats(flights)["summary"]
    assert (summary["overlap"], summary["verification"]["changed_masks_share"]) == (None, None)
    card = card_of(flights, tmp_path / "out")
    assert "Blind agreement was not measured" in card
    assert "the share that a verifier changed was not measured" in card
    assert skyloupe.stats(tmp_path / "out")["summary"]["verification"] is None


def test_overlaps_and_audits_are_given_apart(flights, tmp_path):
    annotate(flights, "lee", {RIDGE[0]: [LEFT_PERSON, RIGHT_PERSON]})
    skyloupe.start_audit(flights, "ann", annotator="kim")
    annotate(flights, "ann", {name: [RIGHT_PERSON, HALF] for name in RIDGE})
    card = card_of(flights, tmp_path / "out")
    assert "from an audit. The second pass covers 3 of its 3 images: the mean IoU is 0.632" in card
    assert "finished 1 image independently: the mean IoU is 1.000" in card


def test_a_correction_after_a_send_back_does_not_raise_the_blind_agreement(flights):
    annotate(flights, "lee", {RIDGE[0]: [RIGHT_PERSON], RIDGE[1]: [RIGHT_PERSON]})
    pat = Verifier(flights, "pat")
    pat.choose(RIDGE[0], "send back", ["lee"], note="one more")
    pat.choose(RIDGE[1], "take", ["kim"])
    annotate(flights, "lee", {name: [LEFT_PERSON, RIGHT_PERSON] for name in RIDGE[:2]})
    rename(flights, {RIDGE[0]: "ridge_005.png"})
    skyloupe.rename_class(flights, "person", "soldier", upgrade=True)
    skyloupe.rename_annotator(flights, "lee", "Lee Min")
    overlap = skyloupe.stats(flights)["summary"]["overlap"]
    assert (overlap["images"], overlap["mean_iou"], overlap["reviewed"]) == (1, 72 / 272, 1)


def test_the_card_follows_a_split_that_is_made_with_the_export(run, flights, tmp_path):
    assert run("split", flights, "--shares", "70/30", "-o", tmp_path / "out")[0] == 0
    card = (tmp_path / "out/dataset-card.md").read_text(encoding="utf-8")
    assert ("| train | 3 | 75.0% | 6 | 1 |" in card, "| test | 1 |" in card) == (True, True)


def test_a_card_replaces_neither_the_users_file_nor_another_formats_card(flights, tmp_path):
    out = tmp_path / "out"
    skyloupe.export(flights, out)
    assert skyloupe.convert(flights, out, "coco")["summary"]["card"] == "dataset-card-coco.md"
    assert skyloupe.export(flights, out, force=True).card == "dataset-card.md"
    own = write_masks(tmp_path / "own", unrelated=HALF) / "dataset-card.md"
    own.write_text("mine")
    assert (skyloupe.export(flights, own.parent).card, own.read_text()) == (
        "dataset-card-png.md",
        "mine",
    )
