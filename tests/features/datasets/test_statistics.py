import json

import pytest

import skyloupe
from skyloupe.features.agreement.audit import start_audit
from skyloupe.features.datasets.statistics.figures import charts
from skyloupe.features.datasets.statistics.statistics import describe
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import open_dataset
from tests.support import LEFT_PERSON, annotate, block, noise_image, write_masks

TINY, SMALL = block(38, 28, 4, 4), block(116, 85, 8, 10)  # of 19,200 px, with bounds at 19 and 96


@pytest.fixture
def project(folder):
    noise_image(folder / "d.png")
    annotate(folder, "kim", {"a.png": [TINY, SMALL], "b.png": []}, scene="forest")
    annotate(folder, "kim", {"c.png": [LEFT_PERSON]}, scene="<snow>")
    annotate(folder, "kim", {"d.png": [LEFT_PERSON]}, finish=False)
    return folder


def checks(path, **options):
    items = skyloupe.stats(path, **options)["items"]
    return {x["image"]: [y.partition(":")[0] for y in x["checks"]] for x in items if x["checks"]}


def test_the_figures_are_of_the_finished_images(project):
    summary = skyloupe.stats(project)["summary"]
    assert [summary[key] for key in ("images", "finished", "empty", "targets")] == [4, 3, 1, 3]
    assert {name: x["count"] for name, x in summary["scenes"].items()} == {"forest": 2, "<snow>": 1}
    assert [each["count"] for each in summary["sizes"].values()] == [1, 1, 1]
    assert (summary["median_pixels"], summary["audit"], summary["checks"]) == (80, None, {})
    (kim,) = summary["annotators"]
    assert (kim["done"], kim["confirmed_empty"], kim["in_progress"], kim["finished_share"]) == (
        2,
        1,
        1,
        0.75,
    )


def test_the_plots_place_each_target_and_know_its_image(project):
    scenes, centres, areas = charts(describe(open_dataset(project)))
    assert [(bar.name, round(bar.height)) for bar in scenes.bars] == [
        ("forest", 67),
        ("<snow>", 33),
    ]
    points = [(x.name, *x.x, *x.y, *x.images) for x in centres.series]
    assert points[:2] == [
        ("< 0.1% (tiny)", 0.25, 0.25, "a.png"),
        ("< 0.5% (small)", 0.75, 0.75, "a.png"),
    ]
    for bar, area in zip(areas.bars, (16, 80, 200), strict=True):
        assert (bar.start <= area / 192 < bar.stop, bar.height) == (True, 1)
    assert areas.marks == (0.1, 0.5)


def test_an_export_gives_the_figures_of_its_project(project, tmp_path):
    skyloupe.convert(project, tmp_path / "out", "png")
    ours, exported = (skyloupe.stats(path)["summary"] for path in (project, tmp_path / "out"))
    assert all(ours[key] == exported[key] for key in ("scenes", "sizes", "median_share", "empty"))


def test_each_likely_mistake_is_found_and_nothing_else(folder):
    for seed, name in enumerate("defg", start=20):  # work would follow to an identical image
        noise_image(folder / f"{name}.png", seed=seed)
    usual = [block(12 * n, 60, 10, 18 + n) for n in range(8)]
    drawn = {
        "a.png": usual,
        "b.png": [LEFT_PERSON | block(90, 90, 1, 2)],
        "c.png": [LEFT_PERSON, block(10, 11, 10, 20)],
        "d.png": [block(0, 0, 100, 100)],
        **{f"{name}.png": [LEFT_PERSON] for name in "efg"},
    }
    annotate(folder, "kim", drawn)
    noise_image(folder / "e.png", seed=9)
    noise_image(folder / "f.png", size=(80, 60))
    (folder / "g.png").unlink()
    assert checks(folder) == {
        "b.png": ["speck"],
        "c.png": ["near-identical instances"],
        "d.png": ["size outlier"],
        "e.png": ["changed image"],
        "f.png": ["changed image"],
        "g.png": ["missing image"],
    }


def test_the_card_has_the_latest_audits_agreement_and_names_nobody(run, project, tmp_path):
    start_audit(Project(project, annotator="kim"), "lee", count=3)
    annotate(project, "lee", {"a.png": [TINY, SMALL], "c.png": [block(10, 10, 10, 10)]})
    card, report, plots = (tmp_path / name for name in ("card.md", "card.html", "plots.svg"))
    code, text, _ = run(
        "stats", project, "--card", card, "--report", report, "--plots", plots, "--json"
    )
    assert (code, json.loads(text)["summary"]["audit"]["mean_iou"]) == (0, 0.75)
    markdown, html = card.read_text(), report.read_text()
    assert "covers 2 of its 3 images: the mean IoU is 0.750" in markdown
    assert "| \\<snow\\> | 1 | 33.3% |" in markdown
    assert not any(word in markdown for word in ("kim", "lee", str(tmp_path)))
    assert ("0.750" in html, "<snow>" in html, html.count("image/svg+xml")) == (True, False, 3)
    assert "Relative area" in plots.read_text()
    assert run("stats", project, "--card", card)[0] == 1


def test_images_that_nobody_has_annotated_have_no_figures(run, folder):
    code, text, _ = run("stats", folder, "--json")
    summary = json.loads(text)["summary"]
    assert (code, summary["finished"], summary["median_share"]) == (0, 0, None)


def test_a_team_needs_no_name_and_its_gt_folder_is_a_dataset_of_its_own(project):
    annotate(project, "ann", {"a.png": [TINY]})
    summary = skyloupe.stats(project)["summary"]
    assert (summary["finished"], summary["failed"]) == (2, 1)  # their a.png differ
    assert [each["finished_share"] for each in summary["annotators"]] == [0.25, 0.75]
    assert skyloupe.stats(write_masks(project / "GT", a=SMALL))["summary"]["targets"] == 1
