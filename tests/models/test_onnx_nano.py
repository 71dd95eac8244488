"""The small network in ONNX Runtime, and its weight files."""

import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch

from skyloupe.inference.trackers.catalogue import NANO_WEIGHTS
from skyloupe_models.focustrack.checkpoints import load_nano
from skyloupe_models.focustrack.nano_export import export
from skyloupe_models.focustrack.nano_weights import read_weights
from skyloupe_models.focustrack.onnx_nano import OnnxNano, Templates


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


TEMPLATES = Templates(noise(0, 3, 48, 48), noise(1, 3, 48, 48), np.float32([20, 13]))


@pytest.mark.parametrize("graphs", ["shipped", "exported now"])
def test_the_graphs_give_what_torch_gives(graphs, tmp_path):
    if graphs == "exported now":
        export(tmp_path)
    folder = NANO_WEIGHTS.parent if graphs == "shipped" else tmp_path
    fast = OnnxNano(folder, read_weights(NANO_WEIGHTS, NANO_WEIGHTS))
    net = load_nano(NANO_WEIGHTS, NANO_WEIGHTS).eval().requires_grad_(False)
    template = net.encode_template(*(torch.tensor(each)[None] for each in TEMPLATES))
    crop, region = noise(2, 3, 96, 96), noise(3, 3, 160, 232)
    ours, theirs = fast.search(TEMPLATES, crop), net(template, torch.tensor(crop)[None], atm=False)
    for found, expected in (
        (ours.scores, theirs.score),
        (ours.mask, theirs.mask),
        (ours.boxes, theirs.boxes_at(torch.arange(144)[None])),
        (ours.presence, theirs.presence),
        (fast.scan(TEMPLATES, region), net.scan(template, torch.tensor(region)[None])),
    ):
        assert np.ravel(found) == pytest.approx(expected.numpy().ravel(), abs=1e-4)


def test_weights_of_the_first_release_keep_their_values_and_ignore_the_new_inputs(tmp_path):
    old = safetensors.numpy.load_file(NANO_WEIGHTS)
    del old["describe_recent.weight"], old["describe_recent.bias"]
    for name, inputs in (("backbone.0.0.weight", 2), ("compare.0.weight", 128)):
        old[name] = old[name][:, :inputs].copy()
    safetensors.numpy.save_file(old, tmp_path / "old.safetensors")
    weights = read_weights(tmp_path / "old.safetensors", NANO_WEIGHTS)
    assert all((weights[name][*map(slice, x.shape)] == x).all() for name, x in old.items())
    net, crop = OnnxNano(NANO_WEIGHTS.parent, weights), noise(2, 3, 96, 96)
    before = net.search(TEMPLATES, crop).scores
    crop[2] = 0
    after = net.search(TEMPLATES._replace(recent=noise(4, 3, 48, 48)), crop).scores
    assert np.array_equal(before, after)


def test_tracking_loads_no_torch_and_no_other_command():
    code = (
        "import sys; from skyloupe.cli.main import create_app; create_app(['track']);"
        "from skyloupe.inference.trackers import adapters, catalogue;"
        "adapters.create_tracker(catalogue.set_up(catalogue.NANO));"
        "print(*{'torch', 'scipy.optimize', 'matplotlib', 'onnxruntime'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["onnxruntime"]
