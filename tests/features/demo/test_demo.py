import numpy as np
import pytest

import skyloupe
from skyloupe.features.demo.project import create_demo
from skyloupe.features.demo.scenes import generate_scene
from skyloupe.project.project import Project
from tests.support import files_in


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    create_demo(folder := tmp_path_factory.mktemp("demo"))
    return folder


@pytest.mark.slow
def test_the_demo_has_tiny_people_with_true_masks_and_one_empty_frame(demo):
    project = Project(demo)
    assert len(project.references) == 6
    assert [(len(x.items), x.is_flight) for x in project.flights.read()] == [(6, False), (12, True)]
    areas = sorted(skyloupe.read_mask(path).area for path in (demo / "GT").iterdir())
    assert areas[0] == 0
    assert all(60 < area < 0.005 * 1920 * 1080 for area in areas[1:])


def test_the_demo_has_simulated_disputes_and_the_metric_paradox(demo):
    store = Project(demo).store
    models = sorted(store.predictions.iterdir())
    assert all(x.startswith("Simulated") for x in [*store.annotators(), *(y.name for y in models)])
    agreement = skyloupe.agree(*store.annotators(), project=demo)["summary"]
    assert 0.5 < agreement["mean_iou"] < 0.9
    assert min(agreement["only_first"], agreement["only_second"]) > 0
    scores = skyloupe.score_masks(models, demo / "GT")["summary"]
    assert scores["models"]["Simulated lost"]["flagged"] > 0
    assert set(scores["by"]["scene"]) == {"forest", "karst", "meadow", "scrub"}


def test_the_demo_is_a_whole_dataset_with_an_audit(demo):
    summary = skyloupe.stats(demo)["summary"]
    assert (summary["finished"], summary["failed"], summary["targets"]) == (6, 0, 11)
    assert 0.5 < summary["audit"]["mean_iou"] < 0.95


def test_the_demo_has_every_failure_and_finds_each_planted_cause(demo):
    runs = sorted(Project(demo).store.runs.iterdir())
    items = skyloupe.score_tracks(runs, demo / "thermal")["items"]
    local = [item for item in items if item["tracker"] == "Simulated local"]
    found = {(x["failure"], x["first"]): x["cause"] for item in local for x in item["episodes"]}
    assert found == {
        ("lost", 61): "camera motion",
        ("drifted", 171): "fast target",
        ("lost", 206): "distractor",
        ("false absence", 261): "clutter",
        ("false absence", 331): "occlusion",
        ("wrong scale", 376): "label size",
        ("lost", 43): "thermal crossover",
        ("wrong scale", 113): "tiny target",
        ("false presence", 236): "left the view",
        ("late recovery", 267): "left the view",
    }
    assert not any(x["provisional"] for item in items for x in item["episodes"])


def test_making_the_demo_again_keeps_what_is_there(demo):
    before = files_in(demo)
    (demo / "skyloupe/predictions/Simulated lost/05_forest.png").unlink()
    create_demo(demo)
    assert files_in(demo) == before


def test_a_seed_decides_the_scene():
    first, again, other = (generate_scene(seed, width=480, height=270) for seed in (1, 1, 2))
    assert np.array_equal(first.rgb, again.rgb)
    assert first.people == again.people != other.people
