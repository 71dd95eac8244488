"""A team may mix languages, so what it saves and sends is the same in all of them."""

import json
import zipfile

import skyloupe
from skyloupe.core.translation import ENGLISH, in_english, set_language
from skyloupe.features.agreement import presentation
from skyloupe.features.agreement.audit import score_audit, start_audit
from skyloupe.features.agreement.tracks import presentation as track_presentation
from skyloupe.features.agreement.tracks.passes import passes_in
from skyloupe.features.agreement.tracks.results import compare_tracks
from skyloupe.formats.tables import to_csv, to_latex
from skyloupe.project.project import Project
from skyloupe.project.sequences.sequence_set import SequenceSet
from tests.support import LEFT_PERSON, annotate, block
from tests.videos import annotate_twice


def test_an_audit_is_shown_in_chinese_and_saved_in_english(chinese, folder):
    people = dict.fromkeys(("a.png", "b.png", "c.png"), (LEFT_PERSON,))
    audit = start_audit(project := annotate(folder, "kim", people), "lee", stratify="size")
    annotate(folder, "lee", {"a.png": [block(10, 10, 10, 10)], "b.png": [LEFT_PERSON]})
    skyloupe.Verifier(folder, "pat").choose("a.png", "union", note="Both are right.")
    damaged = project.store.annotation_file("lee", "b.png").path
    record = json.loads(damaged.read_bytes())
    damaged.write_text(json.dumps(record | {"instances": record["instances"] * 2}))

    def saved(result):
        tables = [*presentation.tables(result), presentation.image_table(result)]
        with in_english():
            report = presentation.html_report(result, project)
        return report, [write(table) for table in tables for write in (to_csv, to_latex)]

    result = score_audit(project, audit)
    assert "平均 IoU 为 0.500" in presentation.headline(result)
    assert "两个实例的 ID 相同" in result.problems[0]
    from_chinese = saved(result)
    set_language(ENGLISH)
    assert from_chinese == saved(score_audit(project, audit))


def test_the_report_on_tracks_is_the_same_in_both_languages(chinese, tmp_path):
    videos = annotate_twice(tmp_path / "videos")

    def report():
        result = compare_tracks(passes_in(SequenceSet(videos)))
        with in_english():
            return track_presentation.html_report(result)

    from_chinese = report()
    set_language(ENGLISH)
    assert from_chinese == report()


def test_projects_and_packages_hold_no_translated_text(chinese, folder, tmp_path):
    share, work, copy = tmp_path / "share.zip", tmp_path / "work.zip", tmp_path / "copy"
    skyloupe.assign(folder, "kim", lead="pat")
    message = skyloupe.pack_team_work(folder, share)["summary"]["message"]
    assert message.startswith(f"请将 {share}")
    skyloupe.import_team_work(copy, share)
    annotate(copy, "kim", {"a.png": [LEFT_PERSON]})
    skyloupe.pack_team_work(copy, work)
    skyloupe.import_team_work(folder, work)
    skyloupe.Verifier(folder, "pat").approve("a.png")
    records = [path.read_bytes() for x in (folder, copy) for path in x.rglob("*.json")]
    for package in (share, work):
        with zipfile.ZipFile(package) as archive:
            records += [archive.read(x) for x in archive.namelist() if x.endswith(".json")]
    assert len(records) > 10
    assert all(each.isascii() for each in records)


def test_a_row_gives_the_cause_of_its_problem_without_the_file(chinese, folder):
    store = annotate(folder, "kim", {"a.png": [LEFT_PERSON]}).store
    store.annotation_file("kim", "a.png").path.write_text("{}")
    assert Project(folder, annotator="kim").summarise("a.png").problem.startswith("文件已损坏")
