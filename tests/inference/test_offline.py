"""`skyloupe models`, and what reaches the network, against a hub of our own on loopback."""

import json

import pytest

from skyloupe.inference.hub import TENSORS
from skyloupe.inference.inventory import known_models
from skyloupe.inference.segmenters.messages import NETWORKS, SAM_BACKBONES
from tests.hub_server import weights
from tests.processes import python, skyloupe
from tests.support import LEFT_PERSON, noise_image, write_masks

pytestmark = pytest.mark.slow


@pytest.fixture
def command(default_models, hub, tmp_path):
    for model, folder in default_models.items():
        hub.serve(model, folder)

    def command(*words, code=0, **variables):
        variables |= {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_kim"}
        result = skyloupe(tmp_path / "home", *words, "--json", **variables)
        assert result.returncode == code, result.stderr
        return json.loads(result.stdout)

    return command


def test_one_download_says_nothing_of_the_user_and_then_no_network_is_needed(
    command, default_models, hub, tmp_path
):
    assert not command("models")["summary"]["ready_offline"]
    assert not hub.requests
    assert command("models", "--download")["summary"]["ready_offline"]
    assert len(hub.starts) == len(default_models)  # each one's weights are sent once
    for method, path, headers in hub.requests:
        assert (method in ("HEAD", "GET"), "/resolve/" in path) == (True, True)
        assert not any(word in headers for word in ("hf_kim", "torch", "agent/"))

    hub.requests.clear()
    data = tmp_path / "data"
    for seed, name in enumerate("abcd"):
        noise_image(data / f"Imgs/{name}.png", seed=seed)
        write_masks(data / "GT", **{name: LEFT_PERSON})
    (table := data / "p.csv").write_text("image,x,y\nImgs/a.png,15,20")
    command("models", "--download")
    assert command("segment", table, "-o", tmp_path / "masks")["summary"]["written"] == 1
    assert command("predict", data / "Imgs", "-o", tmp_path / "maps")["summary"]["written"] == 4
    training = "train", "segmenter", data, "-o", tmp_path / "m.safetensors", "--steps", 1
    assert command(*training, "--batch-size", 2)["summary"]["steps"] == 1
    assert not hub.requests


def test_a_script_does_not_send_its_users_login_either(hub, tmp_path):
    variables = {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_kim"}
    result = python(tmp_path, "-c", "import skyloupe; skyloupe.Sam()", **variables)
    assert "could not be downloaded" in result.stderr
    assert "--mirror" in result.stderr
    assert hub.requests
    assert not any("hf_kim" in headers for _, _, headers in hub.requests)


def test_an_unknown_name_is_refused_with_the_choices(run):
    code, _, errors = run("models", "--download", "tiny", "huge")
    assert (code, "huge: no such model. Choose from tiny, small" in errors) == (1, True)


def test_every_backbone_is_listed_and_the_sizes_are_true(default_models):
    backbones = {network.backbone for network in NETWORKS.values()} - set(SAM_BACKBONES)
    assert backbones <= {model.name for model in known_models()}
    for model, folder in default_models.items():
        assert round((folder / "model.safetensors").stat().st_size / 1e6) == model.megabytes


def test_the_api_switches_telemetry_off_too(tmp_path):
    code = (
        "import os, skyloupe; from huggingface_hub import constants;"
        "print(constants.HF_HUB_DISABLE_TELEMETRY, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert python(tmp_path, "-c", code).stdout.split() == ["True", "1"]


def test_training_gets_its_backbone_in_the_same_way(hub, run, tmp_path, torch_threads):
    for seed, name in enumerate("abcd"):
        noise_image(tmp_path / f"data/Imgs/{name}.png", seed=seed)
        write_masks(tmp_path / "data/GT", **{name: LEFT_PERSON})
    words = "train", "segmenter", tmp_path / "data", "-o", tmp_path / "m.safetensors"
    words += "--network", "rgam-lite", "--backbone", "resnet18", "--steps", 1
    code, _, errors = run(*words)
    assert (code, "--mirror" in errors, "--from-scratch" in errors) == (1, True, True)
    assert [x for _, x, _ in hub.requests] == [f"/timm/resnet18.a1_in1k/resolve/main/{TENSORS}"]
    hub.files["timm/resnet18.a1_in1k", TENSORS] = weights(1)
    code, _, errors = run(*words)
    assert (code, "not the weights of resnet18" in errors) == (1, True)
