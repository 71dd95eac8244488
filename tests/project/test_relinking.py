"""Work follows the content of an image, whatever happens to its name."""

import json
import random
import shutil
from contextlib import suppress

import pytest
from PIL import Image

import skyloupe
from skyloupe.core import edits
from skyloupe.features.agreement.audit import close_audit, find_audit, score_audit, start_audit
from skyloupe.features.agreement.audit_packages import import_masks, pack_images, pack_masks, unpack
from skyloupe.project import image_hashes, links
from skyloupe.project.project import Project
from skyloupe.project.second_versions import second_versions
from skyloupe.project.store import VERIFIED
from tests.support import annotate, block, files_in, noise_image, open_document, rename, stroke

RENAMINGS = {
    "new names": {"1.png": "x.png", "2.png": "y.png"},
    "subfolder": {f"{n}.png": f"day 1/{n}.png" for n in (1, 2, 3)},
    "swap": {"1.png": "2.png", "2.png": "1.png"},
    "shift": {"1.png": "2.png", "2.png": "3.png", "3.png": "4.png", "4.png": "1.png"},
    "overwrite": {"2.png": "1.png"},
}


def mask_of(number):
    return block(10 * number, 10, 5, 5 + number)


@pytest.fixture
def folder(tmp_path):
    """Images 1 to 3 have masks by two annotators and a verifier, and a scene. Image 4 has none."""
    root = tmp_path / "images"
    for number in range(1, 5):
        noise_image(root / f"{number}.png", seed=number)
    for number in range(1, 4):
        for name in ("kim", "lee"):
            annotate(root, name, {f"{number}.png": [mask_of(number)]}, scene=f"scene {number}")
        verified = open_document(Project(root).as_annotator(VERIFIED), f"{number}.png")
        stroke(verified, mask_of(number))
        verified.apply("finish", edits.finish(verified.annotation))
    return root


def numbers_after(names):
    """Which of the original pictures each name has."""
    kept = {f"{n}.png": n for n in range(1, 5) if f"{n}.png" not in names}
    return kept | {new: int(old[0]) for old, new in names.items()}


def assert_follows(folder, numbers):
    for annotator in ("kim", "lee", "verified"):
        found = skyloupe.read_annotations(folder, annotator=annotator)
        for name, number in numbers.items():
            expected = ([mask_of(number)], {"scene": f"scene {number}"}) if number < 4 else ([], {})
            assert ([x.mask for x in found[name].instances], found[name].attributes) == expected


def write_once(folder):
    """Any edit brings the files under their new names."""
    project = Project(folder, annotator="pat")
    document = open_document(project, project.items[0])
    document.apply("note", edits.set_note(document.annotation, "seen"))
    assert document.problem is None


@pytest.mark.parametrize("names", RENAMINGS.values(), ids=RENAMINGS)
def test_work_follows_a_renaming_and_moves_with_the_first_edit(folder, tmp_path, names):
    rename(folder, names)
    numbers, before = numbers_after(names), files_in(folder)
    assert_follows(folder, numbers)
    result = skyloupe.export(folder, tmp_path / "out")
    assert set(result.verified) == {name for name, number in numbers.items() if number < 4}
    for name in result.exported:
        assert skyloupe.read_mask(tmp_path / "out/GT" / name) == mask_of(numbers[name])
    assert files_in(folder) == before

    write_once(folder)
    assert not Project(folder).store.linker.links.moves
    assert_follows(folder, numbers)
    for name in result.exported:
        assert (folder / f"skyloupe/annotations/lee/{name}.json").exists()


def test_the_work_of_an_overwritten_image_is_kept_and_comes_back_with_it(folder):
    rename(folder, {"2.png": "1.png"})
    write_once(folder)
    assert Project(folder, annotator="kim").items == ["1.png", "3.png", "4.png", "1 (replaced).png"]
    noise_image(folder / "found.png", seed=1)
    assert_follows(folder, {"found.png": 1, "1.png": 2})
    assert "1 (replaced).png" not in Project(folder, annotator="kim").items


def test_attributes_with_no_hash_go_with_the_masks(folder):
    for path in (folder / "skyloupe/items").iterdir():
        record = json.loads(path.read_text())
        del record["sha256"]
        path.write_text(json.dumps(record))
    rename(folder, names := {"2.png": "1.png", "3.png": "2.png"})
    assert_follows(folder, numbers_after(names))


def test_attributes_follow_an_image_that_has_no_masks(folder):
    document = open_document(Project(folder), "4.png")
    document.apply("split", edits.set_attribute(document.annotation, "split", "test"))
    rename(folder, {"4.png": "z.png"})
    assert Project(folder).attributes_of("z.png") == {"split": "test"}


def test_an_image_in_another_format_is_known_by_its_pixels(folder):
    Image.open(folder / "1.png").save(folder / "1.tif")
    (folder / "1.png").unlink()
    assert_follows(folder, {"1.tif": 1})


def test_an_image_that_was_saved_again_keeps_its_work_beside_a_backup(folder):
    shutil.copy(folder / "1.png", folder / "backup.png")
    Image.open(folder / "backup.png").save(folder / "1.png", compress_level=1)
    assert_follows(folder, {"1.png": 1, "backup.png": 4})


def test_identical_images_keep_their_own_work(tmp_path):
    people = {"day/a/x.png": [mask_of(1)], "day/b/x.png": [mask_of(2)]}
    for name in people:
        noise_image(tmp_path / name)
    annotate(tmp_path, "kim", people)
    (tmp_path / "day").rename(tmp_path / "monday")
    found = skyloupe.read_annotations(tmp_path)
    assert {x: [y.mask] for x, y in found.items()} == {f"mon{x}": y for x, y in people.items()}


def test_an_open_image_takes_its_edits_along(folder):
    kim, lee = (open_document(Project(folder, annotator=x), "1.png") for x in ("kim", "lee"))
    rename(folder, RENAMINGS["swap"])
    for document in (kim, lee):  # the second finds that the files have moved already
        stroke(document, block(90, 90, 2, 2))
        assert (document.problem, document.unsaved) == (None, False)
        found = skyloupe.read_annotations(folder, annotator=document.annotator)
        assert found["2.png"].mask == mask_of(1) | block(90, 90, 2, 2)
        assert found["1.png"].mask == mask_of(2)


def test_a_reader_notices_that_another_window_has_moved_the_files(folder):
    rename(folder, RENAMINGS["swap"])
    reader = Project(folder, annotator="kim")
    write_once(folder)
    assert reader.read("1.png")[0].mask == mask_of(2)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_a_move_that_is_cut_short_mixes_nothing_up(folder, monkeypatch, seed):
    chance, old = random.Random(seed), [f"{n}.png" for n in range(1, 5)]
    new = chance.sample([*old, "sub/1.png"], 4)
    names = dict(zip(old, new, strict=True))
    audit = start_audit(Project(folder, annotator="kim"), "ann")
    rename(folder, names)
    moves, move = iter(range(chance.randrange(14))), links.move
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):

        def dying(*paths):
            if next(moves, None) is None:
                raise KeyboardInterrupt
            move(*paths)

        patch.setattr(links, "move", dying)
        write_once(folder)
    for _ in range(2):
        assert_follows(folder, numbers_after(names))
        assert find_audit(Project(folder).store, None).items == [names[x] for x in audit.items]
        write_once(folder)


@pytest.mark.parametrize("name", ["swap", "subfolder"])
def test_an_audit_and_its_frozen_passes_follow(folder, name):
    audit = start_audit(kim := Project(folder, annotator="kim"), "ann")
    annotate(folder, "ann", {x: [block(10 * int(x[0]), 10, 5, 3)] for x in audit.items})
    close_audit(kim.store, audit)
    annotate(folder, "ann", {x: [mask_of(int(x[0]))] for x in audit.items})  # corrected
    blind = score_audit(kim, find_audit(kim.store, None))
    rename(folder, names := RENAMINGS[name])
    for _ in range(2):
        kim = Project(folder, annotator="kim")
        again = score_audit(kim, renamed := find_audit(kim.store, None))
        assert renamed.items == [names.get(x, x) for x in audit.items]
        assert again.overall == blind.overall != again.after_review.overall
        frozen = kim.store.passes_file(audit.name, names["1.png"]).read()
        assert frozen.passes[0].to_annotation().mask == mask_of(1)
        write_once(folder)


def test_a_package_comes_back_to_images_that_were_renamed_meanwhile(folder, tmp_path):
    audit = start_audit(kim := Project(folder, annotator="kim"), "ann")
    pack_images(kim.store, audit, tmp_path / "job.zip")
    away = Project(unpack(tmp_path / "job.zip"))
    annotate(away.store.media, "ann", {x: [mask_of(int(x[0]))] for x in away.items})
    pack_masks(away.store, away.blind_audit, tmp_path / "back.zip")
    rename(folder, RENAMINGS["shift"])
    result = import_masks(Project(folder).store, tmp_path / "back.zip")
    assert (result.imported, result.warnings) == (["2.png", "3.png", "4.png"], [])
    assert skyloupe.read_annotations(folder, annotator="ann")["2.png"].mask == mask_of(1)


def test_an_image_is_hashed_again_only_once_it_has_changed(folder, monkeypatch):
    hashed, sha256_of = [], image_hashes.sha256_of
    monkeypatch.setattr(image_hashes, "sha256_of", lambda x: hashed.append(x.name) or sha256_of(x))
    monkeypatch.setattr(image_hashes, "has_stable_time", lambda _: True)
    monkeypatch.setattr(image_hashes, "_WORTH_SAVING_SECONDS", 0)
    Project(folder, quick=True)
    assert hashed == []
    Project(folder)
    assert hashed == ["1.png", "2.png", "3.png"]
    noise_image(folder / "2.png", (90, 90))
    for number in range(4, 9):  # too many to decode, and of another size than the lost file
        noise_image(folder / f"{number}.png", (80, 80))
    assert Project(folder).store.linker.links.changed == {"2.png"}
    assert hashed[3:] == ["2.png"]


@pytest.mark.parametrize(
    "copy",
    [
        "kim/1.png (conflicted copy 2026-12-28).json",
        "kim/1.png.sync-conflict-20261228-101010-ABCDEFG.json",
        "kim/1.png-DESKTOP-4711.json",
        "kim/1.png 2.json",
        "kim/1 (conflicted copy).png.json",
        "kim (conflicted copy)/1.png.json",
    ],
)
@pytest.mark.parametrize("choice", ["keep_mine", "take_theirs"])
def test_a_sync_programs_copy_is_a_second_version(folder, copy, choice):
    own = folder / "skyloupe/annotations/kim/1.png.json"
    (copy := own.parents[1] / copy).parent.mkdir(exist_ok=True)
    shutil.copy(own, copy)
    annotate(folder, "kim", {"1.png": [mask_of(5)]})
    versions = {"keep_mine": own.read_bytes()}
    project = Project(folder, annotator="kim")
    assert project.items == ["1.png", "2.png", "3.png", "4.png"]
    assert project.store.annotators() == ["kim", "lee"]
    assert "second version of the work on 1.png" in project.notices[0]
    assert Project(folder, annotator="lee").second_versions("1.png") == []

    (version,) = project.second_versions("1.png")
    versions["take_theirs"] = version.path.read_bytes()
    kept = getattr(version, choice)()
    assert own.read_bytes() == versions.pop(choice)
    assert [kept.read_bytes()] == list(versions.values())
    assert second_versions(project.store) == second_versions(Project(folder).store) == []


def test_a_copy_of_the_attributes_merges_by_key_and_follows_its_image(folder):
    record = {"version": 1, "attributes": {"scene": "snow", "split": "test"}}
    (folder / "skyloupe/items/1.png (conflicted copy).json").write_text(json.dumps(record))
    rename(folder, {"1.png": "z.png"})
    (version,) = Project(folder).second_versions("z.png")
    version.keep_mine()
    assert Project(folder).attributes_of("z.png") == {"scene": "scene 1", "split": "test"}
