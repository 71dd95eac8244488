"""The published network and loop, against the authors' outputs and the paper's rules."""

import argparse
import csv
import json
import math
import os
import sys
import types
import zlib

import numpy as np
import pytest
import torch

from skyloupe.core.tracking import TrackerSettings
from skyloupe.inference.trackers.catalogue import NANO_WEIGHTS
from skyloupe_models.errors import ModelError
from skyloupe_models.focustrack import crops
from skyloupe_models.focustrack.checkpoints import load_nano, load_published
from skyloupe_models.focustrack.heads import HeadOutputs
from skyloupe_models.focustrack.nano import Nano
from skyloupe_models.focustrack.published import FocusTrack
from skyloupe_models.focustrack.published_loop import PublishedLoop
from skyloupe_models.weight_files import serialised
from tests.flights import write_flight

pytestmark = pytest.mark.slow


def noise(name, shape):
    return 2 * np.random.default_rng(zlib.crc32(name.encode())).random(shape) - 1


def made_up(name, shape):
    u, fan_in = noise(name, shape), math.prod(shape[1:])
    if name.endswith("num_batches_tracked"):
        return np.zeros(shape)
    if name.endswith("running_var"):
        return 1 + 0.5 * u
    if len(shape) == 1:
        return 1 + 0.2 * u if name.endswith("weight") else 0.1 * u
    if name == "decoder.q.weight" or not name.endswith("weight"):
        return 0.5 * u
    spreads = {"box_head.conv5_ctr.weight": 12, "box_head.conv5_size.weight": 1}
    return u * math.sqrt(spreads.get(name, 6 if name.startswith("box_head.") else 3) / fan_in)


def noise_frame(name):
    return np.dstack([np.floor(128 * (noise(name, (512, 640)) + 1)).astype(np.uint8)] * 3)


@pytest.fixture(scope="module")
def net():
    net = FocusTrack().eval()
    for name, tensor in net.state_dict().items():
        tensor.copy_(torch.from_numpy(made_up(name, tuple(tensor.shape))))
    return net


@pytest.fixture(scope="module")
def golden(real_data):
    return np.load(real_data.parent / "specs/focustrack-golden.npz")


def test_it_has_the_tensors_of_the_authors_checkpoints(net, real_data):
    with (real_data.parent / "specs/focustrack-checkpoint-keys.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert {x["name"]: (json.loads(x["shape"]), f"torch.{x['dtype']}") for x in rows} == {
        name: (list(tensor.shape), str(tensor.dtype)) for name, tensor in net.state_dict().items()
    }


def test_each_part_has_the_published_size_and_layer_norm(net):
    sizes = {name: sum(x.numel() for x in part.parameters()) for name, part in net.named_children()}
    assert sizes == {
        "backbone": 86_046_720,
        "decoder": 22_188_674,
        "box_head": 6_474_117,
        "cls_head": 3_151_874,
    }
    for part, epsilon in ((net.backbone, 1e-6), (net.decoder, 1e-5)):
        assert {x.eps for x in part.modules() if isinstance(x, torch.nn.LayerNorm)} == {epsilon}


def test_the_network_matches_the_authors(net, golden):
    template, search = (
        torch.from_numpy(2 * noise(name, (2, 3, side, side))).float()
        for name, side in (("template", 128), ("search", 256))
    )
    with torch.inference_mode():
        maps = net(template, search)
    found = {
        "score_map": maps.score,
        "size_map": maps.size,
        "offset_map": maps.offset,
        "mask": maps.mask,
        "presence_logits": maps.presence_logits,
        "box": maps.boxes_at(maps.score.flatten(1).argmax(1, keepdim=True))[:, 0],
    }
    for name, values in found.items():
        np.testing.assert_allclose(values, golden[name], atol=1e-4, rtol=0, err_msg=name)


def test_the_steps_match_the_authors(net, golden):
    loop = PublishedLoop(net, TrackerSettings())
    loop.start(noise_frame("frame0"), np.array([300.0, 200, 24, 16]))
    for given, wanted in zip(golden["step_inputs"], golden["step_outputs"], strict=True):
        loop.box, loop.factor, loop.lost = given[:4].astype(float), given[4], not given[5]
        step = loop.update(noise_frame("frame1"))
        np.testing.assert_allclose(step.box, wanted[:4], atol=0.01, rtol=0)
        np.testing.assert_allclose([step.presence, step.peak], wanted[4:], atol=1e-4, rtol=0)


class Scripted(torch.nn.Module):
    """Says what it is told to: a peak in a corner, and a slightly lower one in the middle."""

    def __init__(self, script, size=1 / 6):
        super().__init__()
        self.unused, self.script, self.size = torch.nn.Parameter(torch.zeros(1)), iter(script), size

    def forward(self, template, search, *, atm):
        presence, peak = next(self.script)
        score = torch.full((1, 1, 16, 16), 0.01)
        score[..., 8, 8], score[..., 1, 1] = 0.9 * peak, peak
        sizes, logits = torch.full((1, 2, 16, 16), self.size), [[1 - presence, presence]]
        return HeadOutputs(score, sizes, 0 * sizes, score, torch.tensor(logits).log())


def scripted_steps(script, *, has_presence=True, **settings):
    """For each frame, the factor of its crop and whether the window chose the middle."""
    frame, steps = np.zeros((2000, 2000, 3), np.uint8), []
    loop = PublishedLoop(Scripted(script), TrackerSettings(**settings), has_presence=has_presence)
    loop.start(frame, box := np.array([990.0, 990, 20, 20]))
    for _ in script:
        loop.box = box
        step = loop.update(frame)
        steps.append((step.region[2] / 20, np.allclose(crops.centre_of(step.box), 1000)))
    return steps


LOST, SURE = (0.1, 0.3), (0.95, 0.9)


def test_while_lost_the_region_grows_to_eight_with_the_window_off_and_then_snaps_back():
    assert scripted_steps([LOST, LOST, LOST, LOST, SURE, SURE]) == [
        (6, True),
        (7, False),
        (8, False),
        (8, False),
        (8, False),
        (6, True),
    ]


@pytest.mark.parametrize(
    ("first", "lost"),
    [((0.79, 0.49), True), ((0.81, 0.1), False), ((0.1, 0.5), False), ((0.1, 0.51), False)],
)
def test_lost_takes_both_signs_and_reads_the_score_without_the_window(first, lost):
    assert scripted_steps([first, SURE])[1] == ((7, False) if lost else (6, True))


def test_the_settings_change_the_loop():
    script = [LOST] * 5
    assert scripted_steps(script, sra=False) == [(6, True)] * 5
    assert scripted_steps(script, has_presence=False) == [(6, True)] * 5
    assert [factor for factor, _ in scripted_steps(script, largest_factor=9)] == [6, 7, 8, 9, 9]
    assert scripted_steps([SURE], window=False) == [(6, False)]
    assert scripted_steps([SURE, SURE], presence_threshold=1, score_threshold=1)[1] == (7, False)


def test_no_box_is_under_ten_pixels_and_a_smaller_one_grows_right_and_down():
    loop, frame = PublishedLoop(Scripted([SURE], 1 / 30), TrackerSettings()), noise_frame("frame0")
    loop.start(frame, np.array([90.0, 90, 20, 20]))
    assert loop.update(frame).box == pytest.approx([98, 98, 10, 10])


def test_a_crop_is_black_outside_and_on_the_last_row_and_column():
    frame = np.full((20, 30, 3), 255, np.uint8)
    crop = crops.published_crop(frame, np.array([24.0, 14, 6, 6]), 2, 12)[..., 0]
    assert crop[:8, :8].all()
    assert crop.sum() == 64 * 255
    assert not crops.published_crop(frame, np.array([-90.0, 400, 6, 6]), 2, 12).any()
    corners = [crops.published_region(np.array([x, 0, 5, 5.0]), 2)[0] for x in (5, 6)]
    assert corners == [2, 4]


@pytest.fixture
def authors_classes(monkeypatch):
    """Importable while the file is saved, as on the authors' machine, and then no longer."""
    names = {"settings": "Settings", "local": "EnvironmentSettings", "stats": "AverageMeter"}
    made = {}
    for package in ("lib", "lib.train", "lib.train.admin"):
        monkeypatch.setitem(sys.modules, package, types.ModuleType(package))
    for short, name in (*names.items(), ("stats", "StatValue")):
        path = f"lib.train.admin.{short}"
        monkeypatch.setitem(sys.modules, path, sys.modules.get(path) or types.ModuleType(path))
        setattr(sys.modules[path], name, kind := type(name, (), {"__module__": path}))
        made[name] = kind()
        made[name].history = [0.5, 0.4]
    made["Settings"].env = made["EnvironmentSettings"]
    return made


def same_tensors(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[x], second[x]) for x in first)


def test_a_checkpoint_as_the_authors_save_it_loads_and_tracks(
    net, authors_classes, monkeypatch, tmp_path, run
):
    path = tmp_path / "FocusTrack_ep0030.pth.tar"
    stats = {"train": {"Loss": authors_classes["AverageMeter"], "": authors_classes["StatValue"]}}
    extras = {"epoch": 30, "net_info": None, "optimizer": {"state": {0: {"step": torch.ones(1)}}}}
    content = {"net": net.state_dict(), "stats": stats, "settings": authors_classes["Settings"]}
    torch.save(content | extras, path)
    monkeypatch.undo()
    loaded, has_presence = load_published(path)
    assert has_presence
    assert same_tensors(loaded.state_dict(), net.state_dict())

    write_flight(tmp_path / "set/a", 3)
    options = "--tracker", "focustrack", "--weights", path
    assert run("track", tmp_path / "set", "-o", tmp_path / "out", *options)[0] == 0
    boxes = np.array(json.loads((tmp_path / "out/a.txt").read_text())["res"])
    assert boxes.shape == (3, 4)
    assert not np.allclose(boxes[1], boxes[0])
    path.unlink()


def test_a_stage_one_checkpoint_has_no_presence_and_any_other_gap_is_refused(net, tmp_path):
    path = tmp_path / "stage1.pth.tar"
    # One number stands for each tensor, which keeps the file small.
    tensors = {x: torch.zeros(()).expand(y.shape) for x, y in net.state_dict().items()}
    torch.save({"net": {x: y for x, y in tensors.items() if not x.startswith("cls_head.")}}, path)
    assert not load_published(path)[1]
    del tensors["backbone.blocks.3.mlp.fc1.bias"]
    torch.save({"net": tensors}, path)
    with pytest.raises(ModelError, match=r"stage1.*not weights for focustrack.*blocks\.3\.mlp"):
        load_published(path)


def test_training_alone_may_start_from_a_bare_vit(net, tmp_path):
    path, own = tmp_path / "dropmae.pth", net.backbone.state_dict()
    vit = {x: torch.full((), 0.25).expand(y.shape) for x, y in own.items() if "pos_embed" not in x}
    vit["pos_embed"] = torch.full((1, 197, 768), 0.5)
    torch.save({"model": vit | {"mask_token": torch.ones(1)}, "args": argparse.Namespace()}, path)
    backbone = load_published(path, to_train=True)[0].backbone
    assert backbone.blocks[11].attn.qkv.weight.unique().tolist() == [0.25]
    assert torch.allclose(backbone.pos_embed_x, torch.tensor(0.5))
    with pytest.raises(ModelError, match="not weights for focustrack"):
        load_published(path)


def test_a_file_that_would_run_code_is_refused_and_runs_none(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"net": {}, "settings": MakesFolder()}, tmp_path / "weights.pth.tar")
    with pytest.raises(ModelError, match=r"weights\.pth\.tar: holds Python objects"):
        load_published(tmp_path / "weights.pth.tar")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: b"", "not a weights file"),
        (lambda whole: b"<html>Google Drive cannot scan this file</html>", "not a weights file"),
        (lambda whole: whole[:-1000], "incomplete"),
        (lambda whole: whole[:-4] + b"\xff" * 4, "values that are not numbers"),
    ],
)
def test_damaged_weights_are_refused_by_name(tmp_path, damage, cause):
    (path := tmp_path / "mine.safetensors").write_bytes(damage(serialised(Nano(), {})))
    with pytest.raises(ModelError, match=f"mine.safetensors: .*{cause}"):
        load_nano(path, NANO_WEIGHTS)


def test_weights_of_the_other_size_name_their_tracker(tmp_path):
    (path := tmp_path / "mine.safetensors").write_bytes(serialised(Nano(), {}))
    with pytest.raises(ModelError, match="for the tracker focustrack-nano"):
        load_published(path)
