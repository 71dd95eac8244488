import json
import shutil
import zipfile
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

import skyloupe
from skyloupe import Box, SkyloupeError, Status
from skyloupe.core import edits
from skyloupe.core.versions import Arrival, Versions
from skyloupe.features.agreement.adjudication import waiting_send_backs
from skyloupe.features.team.opening import place_for
from skyloupe.features.team.team import Team
from skyloupe.media.location import has_position
from skyloupe.project import records
from skyloupe.project.project import Project
from tests.features.agreement.test_audits import rewritten
from tests.support import (
    LEFT_PERSON,
    RIGHT_PERSON,
    annotate,
    block,
    files_in,
    noise_image,
    open_document,
    person,
    rename,
)
from tests.teams import add_frames, assign, frames, write_flights

FIRST, SECOND = RIDGE = frames("ridge", 10, 20)
MANIFEST = "skyloupe/packages/copy.json"


class Mail:
    """A project in which Kim has the ridge, her copy of it, and the packages between them."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, count()
        self.home, self.away = write_flights(folder / "home", ridge=2, valley=2), folder / "away"
        assign(self.home, RIDGE, "Kim")
        assign(self.home, frames("valley", 10, 20), "lee")

    def pack(self, root, **options):
        path = self.folder / f"{next(self._numbers)}.zip"
        skyloupe.pack_team_work(root, path, annotator="kim", **options)
        return path

    def out(self):
        return skyloupe.import_team_work(self.away, self.pack(self.home))["summary"]

    def back(self):
        return skyloupe.import_team_work(self.home, self.pack(self.away))["summary"]

    def send_back(self, item, note="the left arm"):
        skyloupe.Verifier(self.home, "pat").send_back(item, note, at=Box(5, 5, 20, 30))


@pytest.fixture
def mail(tmp_path):
    return Mail(tmp_path)


def work(root, item):
    return Project(root, annotator="kim").read(item)[0]


def notes(root, item):
    return [(x.note, x.place) for x in waiting_send_backs(Project(root, annotator="kim"), item)]


def share(root):
    project = Project(root, annotator="kim")
    return Team(project, project.flights.read()).share_of("kim")


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def masks_kept(*roots):
    """In any file of Kim's, whether that is in use, a second version or set aside."""
    files = (x for root in roots for x in root.glob("skyloupe/annotations/kim/*"))
    stored = (records.decode(x.read_bytes(), records.AnnotationRecord, x) for x in files)
    return [each.to_annotation().mask for each in stored]


def test_work_and_send_backs_go_out_and_come_back(mail):
    assert mail.out()["added"] == 2
    assert (Project(mail.away, annotator="whoever").annotator, share(mail.away).items) == (
        "Kim",
        (FIRST, SECOND),
    )
    annotate(mail.away, "kim", {FIRST: [], SECOND: [LEFT_PERSON]}, scene="forest")
    assert mail.back()["imported"] == 2
    assert work(mail.home, SECOND).attributes == {"scene": "forest"}

    mail.send_back(SECOND)
    later = mail.pack(mail.home)
    assert [name for name in members(later) if name.endswith(".png")] == [SECOND]
    assert place_for(later, []) == (mail.away, None)
    assert skyloupe.import_team_work(mail.away, later)["summary"]["sent_back"] == 1
    assert (share(mail.away).items, work(mail.away, SECOND).status) == (
        (SECOND, FIRST),
        Status.SENT_BACK,
    )
    assert notes(mail.away, SECOND) == [("the left arm", Box(5, 5, 20, 30))]
    mail.back()
    assert work(mail.home, SECOND).status is Status.SENT_BACK

    document = open_document(Project(mail.away), SECOND)  # she finds the mask right as it is
    document.apply("finish", edits.finish(document.annotation))
    skyloupe.import_team_work(mail.away, later)
    mail.back()
    assert [work(x, SECOND).status for x in (mail.home, mail.away)] == [Status.DONE] * 2


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 2, 1)])
def test_the_parts_of_a_package_may_come_one_by_one_in_any_order(mail, order):
    add_frames(mail.home, "ridge", 30, 40, 50, 60)
    limit = 2.9 * (mail.home / FIRST).stat().st_size + 20_000
    pack = partial(skyloupe.pack_team_work, mail.home, mail.folder / "a.zip", annotator="kim")
    parts = list(map(Path, pack(part_mb=limit / 10**6)["summary"]["files"]))
    assert [x.name for x in parts] == [f"a-part-{x}-of-3.zip" for x in (1, 2, 3)]
    assert max(x.stat().st_size for x in parts) <= limit
    with pytest.raises(SkyloupeError, match="--force"):
        pack(part_mb=limit / 10**6)
    notices = []
    for step, number in enumerate(order):
        (inbox := mail.folder / f"mail {step}").mkdir()
        result = skyloupe.import_team_work(mail.away, shutil.copy(parts[number], inbox))
        notices.append(" ".join(result["summary"]["notices"]))
        assert len(share(mail.away).items) == 2 * len(set(order[: step + 1]))
    assert (f"Part {order[-1] + 1} of" in notices[-2], notices[-1]) == (True, "")
    together = skyloupe.import_team_work(mail.folder / "together", parts[1])["summary"]
    assert (together["added"], together["notices"]) == (6, [])
    annotate(mail.away, "kim", dict.fromkeys(share(mail.away).items, (LEFT_PERSON,)))
    assert mail.back()["imported"] == 6


def test_a_note_reaches_an_annotator_who_has_edited_meanwhile(mail):
    mail.out()
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON]})
    mail.back()
    mail.send_back(FIRST)
    annotate(mail.away, "kim", {FIRST: [RIGHT_PERSON]})
    assert (mail.back()["conflicting"], mail.out()["conflicting"]) == (0, 0)
    for root in (mail.home, mail.away):
        assert (work(root, FIRST).mask, len(notes(root, FIRST))) == (RIGHT_PERSON, 1)
    skyloupe.Verifier(mail.home, "pat").withdraw(FIRST)
    mail.out()
    assert (work(mail.away, FIRST).status, notes(mail.away, FIRST)) == (Status.DONE, [])


def test_a_package_has_one_share_and_nothing_of_an_overlap_or_a_location(mail):
    tags = Image.Exif()
    tags.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = 51.0, 30.0, 0.0
    noise_image(mail.home / (item := "ridge_030.jpg"), exif=tags)
    assign(mail.home, [item], "kim", "lee")
    annotate(mail.home, "lee", {item: [RIGHT_PERSON]})
    packed = members(package := mail.pack(mail.home))
    assert set(packed) == {*RIDGE, item, "skyloupe/project.json", MANIFEST}
    assert b"lee" not in packed[MANIFEST]
    skyloupe.import_team_work(mail.away, package)
    assert [has_position(root / item) for root in (mail.home, mail.away)] == [True, False]
    kept = members(mail.pack(mail.home, strip_location=False))
    assert kept[item] == (mail.home / item).read_bytes()

    annotate(mail.away, "kim", {item: [LEFT_PERSON]})
    mail.back()
    mine, theirs = (Project(mail.home, annotator=x).read(item)[1] for x in ("kim", "lee"))
    assert mine == theirs
    assert skyloupe.agree("kim", "lee", project=mail.home)["summary"]["images"] == 1


def test_tracks_and_classes_come_back_once_the_upgrade_is_agreed(run, mail):
    annotate(mail.home, "lee", {"valley_010.png": []}).store.declare(class_name="dog")
    mail.out()
    (away := Project(mail.away)).store.declare(class_name="tent")
    document, tent = open_document(away, FIRST), replace(person(LEFT_PERSON, "tent"), track="1-ab")
    document.apply("draw", edits.put(document.annotation, tent))
    package = mail.pack(mail.away)
    assert "Add --upgrade" in run("team", "import", mail.home, package)[2]
    assert not work(mail.home, FIRST).instances
    assert run("team", "import", mail.home, package, "--upgrade")[0] == 0
    assert work(mail.home, FIRST).instances == (tent,)
    assert Project(mail.home).store.classes == away.store.classes == ["person", "dog", "tent"]


def test_packages_follow_renamings_new_frames_and_new_assignments(mail):
    mail.out()
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON], SECOND: [RIGHT_PERSON]})
    rename(mail.home, {FIRST: "ridge_015.png"})
    add_frames(mail.home, "ridge", 5)
    noise_image(mail.home / FIRST, seed=7)
    assign(mail.home, [SECOND], "lee")
    assert mail.out()["added"] == 2
    assert set(share(mail.away).items) == {"ridge_005.png", FIRST, "ridge_010 (2).png"}
    mail.back()
    assert [work(mail.home, x).instances != () for x in (FIRST, "ridge_015.png", SECOND)] == [
        False,
        True,
        True,
    ]


def test_work_that_changed_on_both_sides_becomes_a_second_version_once(mail):
    mail.out()
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON]}, scene="forest")
    annotate(mail.home, "kim", {FIRST: [RIGHT_PERSON]}, scene="karst", split="val")
    first, again = mail.back(), mail.back()
    assert (first["conflicting"], len(first["notices"]), again["notices"]) == (1, 2, [])
    assert work(mail.home, FIRST).mask == RIGHT_PERSON
    (version,) = Project(mail.home, annotator="kim").second_versions(FIRST)
    version.take_theirs()
    assert mail.out()["conflicting"] == 0
    assert work(mail.home, FIRST).mask == work(mail.away, FIRST).mask == LEFT_PERSON
    assert work(mail.away, FIRST).attributes == {"scene": "karst", "split": "val"}


def test_a_copy_that_is_zipped_by_hand_or_a_lost_record_loses_no_work(mail):
    mail.out()
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON]})
    shutil.rmtree(mail.home / "skyloupe/packages")
    by_hand = shutil.make_archive(mail.folder / "by hand", "zip", mail.folder, "away")
    assert skyloupe.import_team_work(mail.home, by_hand)["summary"]["imported"] == 1
    assert mail.out()["unchanged"] == 2


def test_a_lost_copy_needs_a_package_with_all_images(mail):
    mail.out()
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON]})
    mail.back()
    shutil.rmtree(mail.away)
    with pytest.raises(SkyloupeError, match="a package with all images"):
        mail.out()
    skyloupe.import_team_work(mail.away, mail.pack(mail.home, all_images=True))
    assert work(mail.away, FIRST).mask == LEFT_PERSON


def test_the_pictures_that_a_copy_lacks_come_with_the_next_package(mail):
    mail.out()
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON]})
    mail.back()
    mail.send_back(FIRST)
    shutil.rmtree(mail.away)
    assert mail.out()["added"] == 1
    mail.back()
    assert (mail.out()["notices"], share(mail.away).items) == ([], (FIRST, SECOND))


def test_somebody_whose_share_is_taken_back_is_told_once_and_their_work_returns(mail):
    mail.out()
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON]})
    assign(mail.home, RIDGE, "lee")
    (notice,) = mail.out()["notices"]
    assert notice.startswith(f"No longer in your queue: {FIRST}")
    assert (share(mail.away).items, mail.out()["notices"]) == ((), [])
    assert (mail.back()["imported"], work(mail.home, FIRST).mask) == (1, LEFT_PERSON)


def test_work_returns_after_its_annotator_was_merged_into_another_by_mail(mail):
    mail.out()
    skyloupe.pack_team_work(mail.home, mail.folder / "lee.zip", annotator="lee")
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON]})
    skyloupe.rename_annotator(mail.home, "kim", "lee", merge=True, upgrade=True)
    assert mail.back()["annotator"] == "lee"
    assert Project(mail.home, annotator="lee").read(FIRST)[0].mask == LEFT_PERSON


def test_bad_packages_are_refused_and_leave_nothing(mail, folder):
    def misplace(files):
        manifest = json.loads(files[MANIFEST])
        next(iter(manifest["images"].values()))["name"] = "../outside.png"
        return files | {MANIFEST: json.dumps(manifest), "../outside.png": b"x"}

    def bloat(files):
        return files | {MANIFEST: bytes(200_000_001)}

    mail.out()
    skyloupe.assign(folder, "kim")
    cut, new = mail.pack(mail.home), mail.folder / "new"
    cut.write_bytes(cut.read_bytes()[:-200])
    cases = [
        (new, rewritten(mail.pack(mail.home), misplace), "not the path of an image inside"),
        (new, rewritten(mail.pack(mail.home), bloat), "above the limit of 200 MB"),
        (new, cut, "cannot be unpacked"),
        (new, mail.pack(mail.away), "Open its project first"),
        (folder, mail.pack(mail.away), "none of its images is in"),
        (mail.away, mail.pack(folder), "from another project"),
    ]
    before = files_in(mail.folder)
    for destination, package, cause in cases:
        with pytest.raises(SkyloupeError, match=cause):
            skyloupe.import_team_work(destination, package)
    assert files_in(mail.folder) == before


def test_one_damaged_record_is_named_and_the_rest_comes_in(run, mail):
    mail.out()
    annotate(mail.away, "kim", dict.fromkeys(RIDGE, (LEFT_PERSON,)))
    damage = {f"skyloupe/annotations/kim/{FIRST}.json": b"[" * 10**5}
    package = rewritten(mail.pack(mail.away), lambda files: files | damage)
    code, out, errors = run("team", "import", mail.home, package)
    assert (code, "on 1 image" in out, f"{FIRST}.json: the file is damaged" in errors) == (1, 1, 1)
    assert mail.back()["imported"] == 1


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=8), st.data())
def test_versions_end_at_the_latest_value_in_any_order(values, data):
    sent = [Versions().at(values[0])]
    for value in values[1:]:
        sent.append(sent[-1].at(value))
    ours = Versions()
    for theirs in data.draw(st.permutations(sent * 2)):
        arrival, ours = ours.receive(theirs, decides=False)
        assert arrival is not Arrival.CONFLICTING
    assert ours == sent[-1]


STEPS = "draw", "draw", "back", "back", "out", "send back", "draw at home"


@pytest.mark.slow
@settings(max_examples=12, deadline=None, phases=[Phase.generate])
@given(st.lists(st.sampled_from(STEPS), min_size=4, max_size=9), st.randoms(use_true_random=False))
def test_no_order_of_imports_loses_work(tmp_path_factory, steps, random):
    """After each step, any earlier package may arrive. At the end, all arrive in any order."""
    mail, posted = Mail(tmp_path_factory.mktemp("mail")), []
    mail.out()
    latest, unanswered = {}, False
    for number, step in enumerate(steps):
        if step.startswith("draw"):
            root = mail.home if step == "draw at home" else mail.away
            unanswered &= root == mail.away and not notes(root, FIRST)
            latest[root] = block(number, 0, 5, 5)
            annotate(root, "kim", {FIRST: [latest[root]]})
        elif step == "send back" and work(mail.home, FIRST).status.finished:
            mail.send_back(FIRST)
            unanswered = True
        elif step != "send back":
            ends = (mail.home, mail.away) if step == "out" else (mail.away, mail.home)
            posted.append((ends[1], mail.pack(ends[0])))
        for delivery in random.sample(posted, min(len(posted), random.randrange(3))):
            skyloupe.import_team_work(*delivery)
    for delivery in random.sample(posted, len(posted)):
        skyloupe.import_team_work(*delivery)
    mail.out()
    mail.back()
    home, away = (work(root, FIRST) for root in (mail.home, mail.away))
    assert (home.mask, home.status) == (away.mask, away.status)
    assert all(mask in masks_kept(mail.home, mail.away) for mask in latest.values())
    if mail.home not in latest and latest:
        assert (home.mask, home.status is Status.SENT_BACK) == (latest[mail.away], unanswered)
        assert not Project(mail.home, annotator="kim").second_versions(FIRST)


def test_renamings_reach_a_copy_and_are_no_conflict_with_its_work(mail):
    mail.out()
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON]})
    mail.back()
    skyloupe.rename_class(mail.home, "person", "soldier", upgrade=True)
    skyloupe.rename_annotator(mail.home, "kim", "Kim Lee")
    Project(mail.home).store.declare(class_name="person")  # which now means something else
    annotate(mail.away, "kim", {FIRST: [RIGHT_PERSON], SECOND: [LEFT_PERSON]})
    back = mail.back()
    assert (back["annotator"], back["imported"], back["conflicting"]) == ("Kim Lee", 2, 0)
    assert {x for item in RIDGE for x in work(mail.home, item).class_names} == {"soldier"}

    mail.send_back(SECOND)
    out, copy = mail.out(), Project(mail.away)
    assert (out["sent_back"], out["unchanged"], out["conflicting"]) == (1, 1, 0)
    assert (copy.annotator, copy.store.classes) == ("Kim Lee", ["soldier", "person"])
    assert (len(notes(mail.away, SECOND)), work(mail.away, SECOND).class_names) == (1, ["soldier"])
    with pytest.raises(SkyloupeError, match="Ask your lead"):
        skyloupe.rename_class(mail.away, "soldier", "dog")
    annotate(mail.away, "kim", {SECOND: [RIGHT_PERSON]})
    assert mail.back()["imported"] == 1
    assert [work(mail.home, item).class_names for item in RIDGE] == [["soldier"], ["person"]]


def test_a_copy_can_add_a_class_under_a_name_that_was_given_up(mail):
    skyloupe.rename_class(mail.home, "person", "soldier", upgrade=True)
    mail.out()
    Project(mail.away).store.declare(class_name="person")
    annotate(mail.away, "kim", {FIRST: [LEFT_PERSON]})
    mail.back()
    assert work(mail.home, FIRST).class_names == ["person"]
    assert Project(mail.home).store.classes == ["soldier", "person"]


def test_a_copy_has_the_guideline_of_the_latest_package(mail):
    skyloupe.write_guideline(mail.home, "Include backpacks.")
    skyloupe.import_team_work(mail.away, first := mail.pack(mail.home))
    assert skyloupe.read_guideline(mail.away) == "Include backpacks."
    skyloupe.write_guideline(mail.home, "No shadows.")
    mail.out()
    skyloupe.import_team_work(mail.away, first)
    skyloupe.write_guideline(mail.home, "No shadows, and no rifles.")
    mail.back()
    assert skyloupe.read_guideline(mail.away) == "No shadows."
    assert skyloupe.read_guideline(mail.home) == "No shadows, and no rifles."
