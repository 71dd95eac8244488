"""`skyloupe models`, and what reaches the network, against a hub of our own on loopback."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from skyloupe.inference.inventory import DEFAULT_DOWNLOADS, choose_models, known_models
from skyloupe.inference.segmenters.messages import NETWORKS, SAM_BACKBONES
from tests.processes import python, skyloupe
from tests.support import LEFT_PERSON, noise_image, write_masks

pytestmark = pytest.mark.slow


class Hub(ThreadingHTTPServer):
    """Serves the real default models, and keeps every request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.files = [], {}
        for model in choose_models(DEFAULT_DOWNLOADS):
            model.download()
            self.files |= {(model.source, name): model.path / name for name in model.hub.files}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.server.requests.append((self.command, self.path, str(self.headers).lower()))
        repository, _, rest = self.path[1:].partition("/resolve/")
        file = self.server.files.get((repository, rest.partition("/")[2]))
        self.send_response(200 if file else 404)
        self.send_header("Content-Length", str(file.stat().st_size if file else 0))
        self.send_header("ETag", hashlib.sha256(str(file).encode()).hexdigest())
        self.send_header("X-Repo-Commit", "a" * 40)
        self.end_headers()
        if file and self.command == "GET":
            self.wfile.write(file.read_bytes())

    do_GET = do_HEAD = do_POST = answer  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with Hub() as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def command(hub, tmp_path):
    def command(*words, code=0, **variables):
        variables |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_TOKEN": "hf_kim"}
        result = skyloupe(tmp_path / "home", *words, "--json", **variables)
        assert result.returncode == code, result.stderr
        return json.loads(result.stdout)

    return command


def test_one_download_says_nothing_of_the_user_and_then_no_network_is_needed(
    command, hub, tmp_path
):
    assert not command("models")["summary"]["ready_offline"]
    assert not hub.requests
    assert command("models", "--download")["summary"]["ready_offline"]
    assert len(hub.requests) == 2 * len(hub.files)  # for each: is it there, and send it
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
    variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_TOKEN": "hf_kim"}
    assert python(tmp_path, "-c", "import skyloupe; skyloupe.Sam()", **variables).returncode == 0
    assert hub.requests
    assert not any("hf_kim" in headers for _, _, headers in hub.requests)


def test_a_failed_download_stops_no_other(command):
    report = command("models", "--download", "timm/nonesuch.in1k", "resnet18.a1_in1k", code=1)
    failed, fetched = report["items"]
    assert "nonesuch.in1k could not be downloaded" in failed["problem"]
    assert (fetched["state"], report["summary"]["failed"]) == ("downloaded", 1)


def test_a_folder_that_cannot_hold_the_weights_is_not_blamed_on_the_network(command, tmp_path):
    (blocked := tmp_path / "a file").touch()
    report = command("models", "--download", "tiny", code=1, HF_HOME=blocked)
    assert "Set HF_HOME" in report["items"][0]["problem"]


def test_an_unknown_name_is_refused_with_the_choices(run):
    code, _, errors = run("models", "--download", "tiny", "huge")
    assert (code, "huge: no such model. Choose from tiny, small" in errors) == (1, True)


def test_every_backbone_is_listed_and_the_sizes_are_true():
    backbones = {network.backbone for network in NETWORKS.values()} - set(SAM_BACKBONES)
    assert backbones <= {model.name for model in known_models()}
    for model in choose_models(DEFAULT_DOWNLOADS):
        model.download()
        assert round((model.path / "model.safetensors").stat().st_size / 1e6) == model.megabytes


def test_the_api_switches_telemetry_off_too(tmp_path):
    code = (
        "import os, skyloupe; from huggingface_hub import constants;"
        "print(constants.HF_HUB_DISABLE_TELEMETRY, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert python(tmp_path, "-c", code).stdout.split() == ["True", "1"]
