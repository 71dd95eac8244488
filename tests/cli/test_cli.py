import json
import os
import subprocess
import sys

import pytest

import skyloupe
from skyloupe.core.mask import union
from tests.support import files_in, noise_image


def write_boxes(path, image, people):
    boxes = [each.box for each in people]
    rows = [f"{image},{box.left},{box.top},{box.width},{box.height}" for box in boxes]
    path.write_text("\n".join(["image,x,y,w,h", *rows]))
    return path


@pytest.mark.slow
def test_boxes_become_one_mask_per_image_and_a_rerun_resumes(run, dataset, scene, tmp_path):
    table, out = write_boxes(dataset / "p.csv", "Imgs/a.jpg", scene.people), tmp_path / "out"
    assert run("segment", table, "-o", out)[0] == 0
    assert skyloupe.iou(skyloupe.read_mask(out / "a.png"), union(scene.people)) > 0.75

    code, report, _ = run("segment", table, "-o", out, "--json")
    assert (code, json.loads(report)["summary"]) == (0, {"written": 0, "kept": 1, "failed": 0})

    before = files_in(out)
    write_boxes(table, "Imgs/a.jpg", scene.people[:1])
    code, _, errors = run("segment", table, "-o", out)
    assert (code, "--force" in errors, files_in(out)) == (1, True, before)
    assert run("segment", table, "-o", out, "--force")[0] == 0
    assert skyloupe.iou(skyloupe.read_mask(out / "a.png"), scene.people[0]) > 0.75


@pytest.mark.slow
def test_a_bad_row_does_not_lose_the_other_images(run, tmp_path):
    for name in ("1/a.png", "2/a.png"):
        noise_image(tmp_path / name)
    (table := tmp_path / "p.csv").write_text("image,x,y\ngone.jpg,1,1\n1/a.png,999,1\n2/a.png,9,9")
    code, _, errors = run("segment", table, "-o", tmp_path / "out")
    assert code == 1
    assert "line 2: " in errors
    assert "line 3: x=999, y=1 is outside" in errors
    assert list(files_in(tmp_path / "out")) == [tmp_path / "out/2/a.png"]


def test_a_mask_never_replaces_its_image(run, folder):
    (table := folder / "p.csv").write_text("image,x,y\na.png,9,9")
    before = files_in(folder)
    code, _, errors = run("segment", table, "-o", folder, "--force")
    assert (code, "an input, so it is never replaced" in errors, files_in(folder)) == (
        1,
        True,
        before,
    )


def test_a_mistyped_command_is_not_taken_for_a_folder(run):
    assert run("segmnet")[::2] == (
        1,
        "Error: segmnet: no such file, folder or command. See skyloupe --help.\n",
    )


def test_without_a_network_the_error_offers_local_weights(folder, tmp_path):
    (table := folder / "p.csv").write_text("image,x,y\na.png,9,9")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    command = [sys.executable, "-m", "skyloupe", "segment", table, "-o", tmp_path / "out"]
    result = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("Error: SAM 2.1 tiny could not be downloaded")
    assert "choose a folder or file" in result.stderr


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("skyloupe.cli.main", {"torch", "PySide6", "matplotlib"}),
        ("skyloupe.gui.window.application", {"torch", "pyqtgraph", "matplotlib"}),
    ],
)
@pytest.mark.slow
def test_heavy_libraries_load_only_when_needed(module, heavy):
    command = [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"]
    assert not heavy & set(subprocess.check_output(command, text=True).split())


@pytest.mark.slow
def test_real_people_are_segmented_from_their_boxes(run, real_data, tmp_path):
    root = real_data / "tiny-people/train"
    header, *rows = (root / "boxes.csv").read_text().splitlines()
    (table := tmp_path / "p.csv").write_text(
        "\n".join([header, *(f"{root}/{r}" for r in rows[3:7])])
    )
    assert run("segment", table, "-o", tmp_path / "out")[0] == 0
    scores = [
        skyloupe.iou(skyloupe.read_mask(path), skyloupe.read_mask(root / "GT" / path.name))
        for path in files_in(tmp_path / "out")
    ]
    assert sum(scores) / 4 > 0.7
