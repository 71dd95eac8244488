import json
import shutil
import zipfile
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import skyloupe
from skyloupe.core.errors import SkyloupeError
from skyloupe.features.agreement.audit import draw_sample, start_audit
from skyloupe.features.agreement.audit_packages import import_masks, pack_images, pack_masks, unpack
from skyloupe.project.project import Project
from tests.support import LEFT_PERSON, annotate, block, files_in, noise_image, write_masks

MANIFEST = "skyloupe/audits/audit-1/audit.json"


@pytest.fixture
def project(tmp_path):
    """Kim has finished ten images, two of them in a forest, and begun another."""
    names = [f"vol é/{index}.png" for index in range(11)]
    for index, name in enumerate(names):
        noise_image(tmp_path / "flight" / name, seed=index)
    annotate(tmp_path / "flight", "kim", dict.fromkeys(names[:2], ()), scene="forest")
    annotate(tmp_path / "flight", "kim", dict.fromkeys(names[2:10], (LEFT_PERSON,)), scene="karst")
    return annotate(tmp_path / "flight", "kim", {names[10]: [LEFT_PERSON]}, finish=False)


@pytest.fixture
def package(project, tmp_path):
    audit = start_audit(project, "Lee", count=3, seed=1)
    pack_images(project.store, audit, path := tmp_path / "away/job.zip")
    return path


@pytest.fixture
def returned(package, tmp_path):
    away = Project(unpack(package))
    annotate(away.store.media, "anyone", dict.fromkeys(away.items, (block(10, 10, 10, 10),)))
    pack_masks(away.store, away.blind_audit, path := tmp_path / "back.zip")
    return path


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = change({name: archive.read(name) for name in archive.namelist()})
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=60), st.integers(0, 99), st.data())
def test_a_sample_is_seeded_whole_and_in_proportion(kinds, seed, data):
    strata = {f"{index}.png": kind for index, kind in enumerate(kinds)}
    count = data.draw(st.integers(1, len(kinds)))
    sample = draw_sample(strata, count, seed)
    assert sample == draw_sample(dict(reversed(strata.items())), count, seed)
    assert len(set(sample)) == count
    drawn, sizes = Counter(map(strata.get, sample)), Counter(kinds)
    for kind, size in sizes.items():
        assert abs(drawn[kind] - count * size / len(kinds)) < len(sizes)
        assert drawn[kind] or count < len(sizes)


def test_every_image_is_about_equally_likely():
    strata = dict.fromkeys(map(str, range(10)), "")
    counts = Counter(item for seed in range(1000) for item in draw_sample(strata, 3, seed))
    assert 250 < min(counts.values()) < max(counts.values()) < 350


@pytest.mark.parametrize("stratify", ["Scene", "size"])
def test_a_stratified_share_takes_from_each_stratum(run, project, stratify):
    words = "--auditor", "lee", "--share", "50 %", "--stratify", stratify, "--seed", 5, "--json"
    result = json.loads(run("audit", "start", project.store.media, *words)[1])
    numbers = [int(item["image"][6:-4]) for item in result["items"]]
    assert (result["summary"]["population"], len(numbers), sum(x < 2 for x in numbers)) == (
        10,
        5,
        1,
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"auditor": " KIM "}, "someone other than kim"),
        ({"auditor": "lee", "count": 11}, "choose from 1 to 10"),
        ({"auditor": "lee", "share": 10}, "up to 100%"),
        ({"auditor": "lee", "stratify": "weather"}, "Choose from size, scene"),
        ({"auditor": "lee", "name": "Audit-1"}, "already an audit"),
    ],
)
def test_an_impossible_audit_is_refused(project, options, cause):
    start_audit(project, "pat")
    with pytest.raises(SkyloupeError, match=cause):
        start_audit(project, **options)


def test_the_auditor_is_blind_until_the_pass_is_handed_in(run, tmp_path):
    noise_image(tmp_path / "Imgs/a.png")
    write_masks(tmp_path / "GT", a=LEFT_PERSON)
    start_audit(annotate(tmp_path, "kim", {"Imgs/a.png": [LEFT_PERSON]}), "Lee")
    blind = Project(tmp_path, annotator="lee")
    assert (blind.blind_audit.items, len(blind.references), blind.notices) == (
        ["Imgs/a.png"],
        0,
        [],
    )
    assert Project(tmp_path, annotator="kim").blind_audit is None
    assert run("audit", "hand-in", tmp_path)[::2] == (0, "Imgs/a.png: not finished\n")
    assert len(Project(tmp_path, annotator="lee").references) == 1


def test_a_package_holds_the_sample_and_no_trace_of_the_first_pass(project, package):
    with zipfile.ZipFile(package) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    items = json.loads(members[MANIFEST])["items"]
    assert set(members) == {"skyloupe/project.json", MANIFEST, *items}
    assert all(members[item] == project.path_of(item).read_bytes() for item in items)
    assert b"karst" not in members[MANIFEST] + members["skyloupe/project.json"]


def test_the_whole_protocol_from_the_command_line(run, project, tmp_path):
    early = tmp_path / "early.zip"
    home, job, back = project.store.media, tmp_path / "job.zip", tmp_path / "back.zip"
    run("audit", "start", home, "--auditor", "lee", "--count", 10, "--seed", 7)
    run("audit", "pack", home, "-o", job)
    run("audit", "unpack", job)
    away = Project(tmp_path / "job")
    annotate(away.store.media, "lee", dict.fromkeys(away.items[2:], (block(10, 10, 10, 10),)))
    annotate(away.store.media, "lee", {away.items[0]: [LEFT_PERSON]}, finish=False)
    run("audit", "hand-in", away.store.media, "-o", early)
    assert "9 imported from lee, 2 unfinished" in run("audit", "import", home, early)[1]
    assert "8 finished, open" in run("audit", "list", home)[1]

    annotate(away.store.media, "lee", dict.fromkeys(away.items[:2], ()))
    run("audit", "hand-in", away.store.media, "-o", back, "--force")
    assert run("audit", "import", home, back)[0] == 0
    assert "the finished one stays" in run("audit", "import", home, early)[2]
    assert "10 finished, closed" in run("audit", "list", home)[1]
    report = run("audit", "report", home, "--json", "--report", tmp_path / "audit.html")[1]
    summary = json.loads(report)["summary"]
    assert [summary[key] for key in ("mean_iou", "images", "both_empty", "seed")] == [0.5, 8, 2, 7]
    assert "drawn with seed 7" in (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert len(skyloupe.export(home, tmp_path / "out").exported) == 10  # the auditor is no rival


def test_unpacking_again_keeps_the_auditors_work(package, returned):
    before = files_in(package.parent)
    assert unpack(package) == package.with_suffix("")
    assert files_in(package.parent) == before


def test_a_folder_that_was_zipped_by_hand_can_be_imported(project, package, returned, tmp_path):
    by_hand = shutil.make_archive(tmp_path / "by hand", "zip", package.parent, "job")
    result = import_masks(project.store, tmp_path / by_hand)
    assert (len(result.imported), result.warnings) == (3, [])


def test_an_import_sets_earlier_masks_aside(project, returned):
    item = project.store.audits()[0][0].items[0]
    annotate(project.store.media, "lee", {item: [block(1, 1, 2, 2)]})
    earlier = project.store.annotation_file("lee", item).path.read_bytes()
    (warning,) = import_masks(project.store, returned).warnings
    assert "kept as" in warning
    assert earlier in files_in(project.store.folder).values()


def test_an_import_takes_only_the_auditors_masks_of_the_sample(project, returned, tmp_path):
    def add_other_files(members):
        record = next(data for name, data in members.items() if "annotations" in name)
        names = (
            "../outside.json",
            f"{tmp_path}/outside.json",
            "skyloupe/annotations/kim/vol é/5.png.json",
        )
        manifest = json.loads(members[MANIFEST]) | {"items": ["vol é/10.png"]}
        extra = dict.fromkeys((*names, "skyloupe/annotations/lee/vol é/10.png.json"), record)
        return members | extra | {MANIFEST: json.dumps(manifest)}

    rewritten(returned, add_other_files)
    before = files_in(tmp_path)
    result = import_masks(project.store, returned)
    changed = {path for path, data in files_in(tmp_path).items() if before.get(path) != data}
    expected = {project.store.annotation_file("lee", item).path for item in result.audit.items}
    assert {path for path in changed if "audit-1" not in path.parts} == expected
    assert "../outside.json" in result.warnings[0]


@pytest.mark.parametrize(
    "item",
    [
        "../x.png",
        "a/../../x.png",
        "/x.png",
        r"..\x.png",
        "C:x.png",
        "a/C:x.png",
        "skyloupe/x.png",
        "run.bat",
    ],
)
def test_a_package_cannot_write_outside_its_folder(package, tmp_path, item):
    def redirect(members):
        manifest = json.loads(members[MANIFEST]) | {"items": [item]}
        return members | {MANIFEST: json.dumps(manifest), item: b"x"}

    before = files_in(rewritten(package, redirect).parents[1])
    with pytest.raises(SkyloupeError, match="not the path of an image inside a project"):
        unpack(package)
    assert files_in(tmp_path) == before


def test_a_package_cannot_point_its_project_at_other_folders(package, tmp_path):
    def redirect(members):
        record = json.loads(members["skyloupe/project.json"]) | {"media": str(tmp_path)}
        return members | {"skyloupe/project.json": json.dumps(record)}

    folder = unpack(rewritten(package, redirect))
    assert Project(folder).store.media == folder


def test_a_nameless_member_is_ignored_and_an_unbounded_compression_refused(package, tmp_path):
    with zipfile.ZipFile(package, "a") as archive:
        archive.writestr(zipfile.ZipInfo(""), b"x")
    assert len(Project(unpack(package)).items) == 3
    with zipfile.ZipFile(package, "a") as archive:
        archive.writestr("notes.txt", b"x", zipfile.ZIP_LZMA)
    with pytest.raises(SkyloupeError, match="unusual compression"):
        unpack(package, tmp_path / "again")


def test_one_bad_record_does_not_lose_the_others(project, returned):
    def corrupt(members):
        damaged, huge = [name for name in members if "annotations" in name][:2]
        return members | {damaged: b"[" * 10**5, huge: bytes(200_000_001)}

    result = import_masks(project.store, rewritten(returned, corrupt))
    damaged, huge = result.failed.values()
    assert ("damaged" in damaged, "above the limit" in huge, len(result.imported)) == (
        True,
        True,
        1,
    )
    assert not project.store.audits()[0][0].closed


def test_the_wrong_file_is_explained(project, package, returned, team, tmp_path):
    (text := tmp_path / "text.zip").write_text("hello")
    for attempt, cause in (
        (lambda: import_masks(project.store, package), "holds no masks by Lee"),
        (lambda: import_masks(Project(team).store, returned), "not an audit of this project"),
        (lambda: unpack(returned), "holds masks and no images"),
        (lambda: unpack(text), "not a zip file"),
        (lambda: unpack(package, team), "already exists"),
    ):
        with pytest.raises(SkyloupeError, match=cause):
            attempt()
