"""An unused GPU, and a full one. torch's and the driver's answers about the card are made up."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import skyloupe
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.events import CpuFallback, watching
from skyloupe.core.tracking import TrackerConfig, TrackerSettings
from skyloupe.inference import probes
from skyloupe.inference.devices import FallbackModel, find_unused_gpu
from skyloupe.inference.sam.engine import SamEngine
from skyloupe.inference.sam.messages import SamRequest
from skyloupe.inference.trackers.adapters import create_tracker
from skyloupe_models import gpus, training
from skyloupe_models.device import choose_device
from skyloupe_models.focustrack.published import FocusTrack
from skyloupe_models.sam import sam2
from skyloupe_models.segmenters.predictor import NetworkPredictor
from tests.flights import write_flight
from tests.gpus import CARD, fake_driver, run_out_of_memory
from tests.processes import linux_only
from tests.support import LEFT_PERSON, noise_image, write_masks

BUILT_FOR = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "compute_100"]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def machine(cuda=None, capability=None, **driver):
        """Without a `capability`, CUDA does not start."""
        monkeypatch.setenv("PATH", fake_driver(tmp_path, **driver))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr("skyloupe.inference.workload.may_have_gpu", lambda: True)
        monkeypatch.setattr(gpus, "PCI_DEVICES", tmp_path / "pci")
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(capability))
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: BUILT_FOR)

    return machine


@linux_only
@pytest.mark.parametrize(
    ("cuda", "capability", "reason"),
    [
        (None, None, "its torch has no CUDA"),
        ("13.0", None, "needs CUDA 13.0, and that does not start with driver 551.23"),
        ("13.0", (6, 1), "was not built for"),
    ],
)
def test_an_unused_card_is_explained_with_the_command_that_fixes_it(
    machine, cuda, capability, reason
):
    machine(cuda, capability)
    note = probes._try_device(None)
    assert (note.detail.startswith("CPU"), reason in note.detail, CARD in note.detail) == (
        True,
    ) * 3
    assert note.fix.endswith("-m skyloupe_models.install_torch --replace")
    assert find_unused_gpu("cpu") is None


@linux_only
@pytest.mark.parametrize("capability", [(7, 5), (8, 9), (12, 0)])
def test_a_card_that_torch_was_built_for_is_used(machine, capability):
    machine("13.0", capability)
    assert (choose_device().type, find_unused_gpu(None)) == ("cuda", None)


@linux_only
def test_a_hidden_card_is_not_blamed_on_torch(machine, monkeypatch):
    machine("13.0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    unused = find_unused_gpu(None)
    assert ("CUDA_VISIBLE_DEVICES hides" in unused.reason, unused.command) == (True, None)


@linux_only
def test_a_card_with_no_driver_is_noticed(machine, tmp_path):
    machine(answer="echo 'NVIDIA-SMI has failed, sorry'; exit 9")
    assert find_unused_gpu(None) is None
    (card := tmp_path / "pci/0000:01:00.0").mkdir(parents=True)
    (card / "vendor").write_text("0x10de\n")
    (card / "class").write_text("0x030000\n")
    assert "Install NVIDIA's driver" in find_unused_gpu(None).fix


@pytest.mark.parametrize(
    "text",
    [
        "CUDA error: out of memory",
        "MPS backend out of memory (MPS allocated: 9 GB)",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    ],
)
def test_a_model_that_does_not_fit_is_loaded_on_the_cpu(text):
    def load(device):
        if device != "cpu":
            raise SkyloupeError("It cannot be loaded.") from RuntimeError(text)
        return device

    with pytest.warns(UserWarning, match="so the net goes on with the CPU"):
        assert FallbackModel("the net", load, "cuda").run(str) == "cpu"


def test_another_error_is_not_taken_for_a_full_gpu():
    with pytest.raises(RuntimeError, match="invalid for input"):
        FallbackModel("the net", lambda _: torch.ones(3).view(2), "cuda")


@pytest.fixture
def events():
    with watching((seen := []).append):
        yield seen


@pytest.mark.slow
@pytest.mark.parametrize("part", ["_features", "_masks"])
def test_sam_still_answers_the_prompt(monkeypatch, events, scene, part):
    sam, points = SamEngine(int8=False), np.array([[0.5, 0.5]], np.float32)
    request = SamRequest(scene.rgb[:224, :224].copy(), 224, points, np.array([True]), None, None)
    run_out_of_memory(monkeypatch, sam2.Sam2, part)
    asked = []
    monkeypatch.setattr(sam2, "choose_device", lambda x: asked.append(x) or choose_device(x))
    answer = sam.segment(request)
    assert (events, asked) == ([CpuFallback("SAM 2.1 tiny")], ["cpu"])
    assert np.array_equal(answer.logits, sam.segment(request).logits)


@pytest.mark.slow
def test_a_command_says_so_and_writes_every_map(run, folder, tmp_path, monkeypatch, torch_threads):
    run_out_of_memory(monkeypatch, NetworkPredictor, "predict", call=2)
    code, text, errors = run("predict", folder, "-o", tmp_path / "maps", "--workers", 1, "--json")
    assert (code, json.loads(text)["summary"]["written"]) == (0, 3)
    assert errors.count("The GPU ran out of memory") == 1


@pytest.mark.slow
def test_the_published_tracker_keeps_its_target(monkeypatch, events, scene, tmp_path):
    net = FocusTrack()
    monkeypatch.setattr(
        "skyloupe_models.focustrack.checkpoints.load_published", lambda _: (net, True)
    )
    (weights := tmp_path / "any.pth.tar").touch()
    tracker = create_tracker(TrackerConfig("focustrack", str(weights), TrackerSettings()), "cpu")
    tracker.start(scene.rgb, (500, 400, 30, 20))
    expected = tracker.update(scene.rgb).box
    tracker.start(scene.rgb, (500, 400, 30, 20))
    run_out_of_memory(monkeypatch, FocusTrack, "forward")
    assert (tracker.update(scene.rgb).box, events) == (expected, [CpuFallback("focustrack")])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["segmenter", "tracker"])
def test_training_goes_on_from_its_last_step(monkeypatch, events, tmp_path, torch_threads, kind):
    monkeypatch.chdir(tmp_path)
    options = {"steps": 3, "batch_size": 2, "from_scratch": True, "force": True}
    if kind == "tracker":
        write_flight(Path("data/a"), 24)
    else:
        options["network"] = "rgam-lite"
        for seed, name in enumerate("abcd"):
            noise_image(Path(f"data/Imgs/{name}.png"), seed=seed)
            write_masks(Path("data/GT"), **{name: LEFT_PERSON})
    steps, step = [], training._Trainer._step
    monkeypatch.setattr(
        training._Trainer, "_step", lambda x, y: steps.append(x.state.step) or step(x, y)
    )
    run_out_of_memory(monkeypatch, training._Trainer, "_step", call=3)
    report = getattr(skyloupe, f"train_{kind}")("data", "m.safetensors", **options)
    assert (report["summary"]["steps"], steps) == (3, [0, 1, 2])
    assert events == [CpuFallback("the training")]
