"""Training on two real CPU processes."""

import json
import sys
from dataclasses import replace

import pytest
import torch

from skyloupe.features.training import driver
from skyloupe_models.training import train
from tests.flights import write_flight
from tests.segmenter_helpers import write_dataset
from tests.torchrun_helpers import torchrun

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("torch_threads"),
    pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals"),
]


def in_pairs(task, *others):
    """The plain loop on two batches' mean gradient. The first gives the running statistics."""
    parameters = [x for x in task.net.parameters() if x.requires_grad]

    def gradients(number):
        torch.manual_seed(number)
        value = task.loss(task.batch(number))
        with torch.autocast("cpu", enabled=False):
            return torch.autograd.grad(value, parameters, allow_unused=True)

    def loss(step):
        statistics = [x.clone() for x in task.net.buffers()]
        second = gradients(2 * step + 1)
        for buffer, before in zip(task.net.buffers(), statistics, strict=True):
            buffer.copy_(before)
        both = zip(parameters, gradients(2 * step), second, strict=True)
        return sum((x * ((a + b) / 2)).sum() for x, a, b in both if a is not None)

    return train(replace(task, batch=int, loss=loss), *others)


@pytest.fixture
def alone(run, tmp_path, monkeypatch):
    def alone(*command):
        monkeypatch.setattr(driver, "train", in_pairs)
        torch.set_num_threads(1)
        code, printed, _ = run(*command, "-o", weights := tmp_path / "alone.safetensors")
        assert code == 0
        return weights.read_bytes(), json.loads(printed)["items"]

    return alone


def test_two_ranks_train_the_segmenter_that_one_would_on_their_batches(alone, tmp_path):
    write_dataset(tmp_path / "set", ["east_1", "east_2", "west_1", "north_1"])
    options = "--steps", 3, "--batch-size", 2, "--from-scratch", "--device", "cpu", "--json"
    command, output = ("train", "segmenter", tmp_path / "set", *options), tmp_path / "out/w"
    result = torchrun("-m", "skyloupe", *command, "-o", output)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Step 3: IoU") == result.stderr.count("images of people") == 1
    assert list(output.parent.iterdir()) == [output]
    assert (output.read_bytes(), json.loads(result.stdout)["items"]) == alone(*command)


def test_a_stopped_team_goes_on_to_the_tracker_that_one_would_train(alone, tmp_path):
    for seed, name in enumerate("ab"):
        write_flight(tmp_path / "set" / name, 24, seed=seed)
    options = "--steps", 4, "--batch-size", 2, "--from-scratch", "--device", "cpu", "--json"
    command, output = ("train", "tracker", tmp_path / "set", *options), tmp_path / "out/w"
    stopped = torchrun("-m", "tests.torchrun_helpers", "interrupted", *command, "-o", output)
    assert (stopped.stderr.count("Stopped. Run the same"), stopped.stdout) == (1, "")
    assert stopped.returncode
    result = torchrun("-m", "skyloupe", *command, "-o", output)
    assert result.stderr.count("Going on from step 2.") == 1
    assert list(output.parent.iterdir()) == [output]
    assert (output.read_bytes(), json.loads(result.stdout)["items"]) == alone(*command)


@pytest.mark.parametrize(
    ("fault", "cause"), [("raise", "Rank 1: the disk is on fire"), ("kill", "Rank 0 lost touch")]
)
def test_ranks_keep_in_step_and_one_that_fails_hangs_no_other(tmp_path, fault, cause):
    assert torchrun("-m", "tests.torchrun_helpers", "toy", tmp_path, fault).returncode
    leader, other = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert (leader["done"], leader["weights"]) == (other["done"], other["weights"])
    assert leader["done"][-1] == 1
    moved = [a != b for a, b in zip(leader["weights"][0], leader["weights"][-1], strict=True)]
    assert moved == [True, True, False]
    assert [x + 1 for x in leader["batches"]] == other["batches"]
    assert not {*leader["batches"]} & {*other["batches"]}
    assert (leader["scored"], other["scored"]) == (1, 0)
    assert (tmp_path / "0.txt").read_text().startswith(cause)
    assert torch.load(tmp_path / "faulty")["state"]["step"] == 3
