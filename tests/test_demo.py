import numpy as np

import skyloupe
from skyloupe.workflows.demo.project import create_demo
from skyloupe.workflows.demo.scenes import generate_scene
from skyloupe.workflows.project import Project


def test_the_demo_has_tiny_people_with_true_masks_and_one_empty_frame(tmp_path):
    create_demo(tmp_path)
    project = Project(tmp_path)
    assert len(project.references) == len(project.items) == 6
    areas = sorted(skyloupe.read_mask(path).area for path in (tmp_path / "GT").iterdir())
    assert areas[0] == 0
    assert all(60 < area < 0.005 * 1920 * 1080 for area in areas[1:])


def test_a_seed_decides_the_scene():
    first, again, other = (generate_scene(seed, width=480, height=270) for seed in (1, 1, 2))
    assert np.array_equal(first.rgb, again.rgb)
    assert first.people == again.people != other.people
