"""Users' exported models, and files that are wrong, damaged or hostile."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch

import skyloupe
from skyloupe import Mask, SkyloupeError
from skyloupe.inference.segmenters.messages import STARTER
from skyloupe.inference.trackers.catalogue import NANO, set_up, weights_of
from skyloupe_models.rgam import RGAM, resized
from skyloupe_models.segmenters.export_graph import ExportedGraph
from tests.segmenter_helpers import Redness, export, spotted
from tests.support import block

PERSON = block(500, 300, 40, 60)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


class Usual(torch.nn.Module):
    """As users write them: a timm backbone, several outputs, and sizes taken from the input."""

    def __init__(self, backbone):
        super().__init__()
        self.body = timm.create_model(backbone, features_only=True, out_indices=(1, 2))
        self.join = RGAM(*self.body.feature_info.channels()[::-1], 8)

    def forward(self, pixels):
        feature, side = self.join(*self.body(pixels)[::-1])
        return resized(side, pixels.shape[2:]), feature


@pytest.fixture
def image(tmp_path):
    spotted(tmp_path / "a.png", {PERSON: 230}, size=(900, 600))
    return tmp_path / "a.png"


def found(weights, image, **options):
    return Mask(skyloupe.Predictor(weights).predict(image, **options) > 127)


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, change(name, data))
    return path


@pytest.mark.parametrize("ending", [torch.nn.Identity, torch.nn.Sigmoid])
def test_an_export_may_give_logits_or_probabilities(tmp_path, image, ending):
    weights = export(torch.nn.Sequential(Redness(), ending()), tmp_path / "Mine.pt2")
    values = skyloupe.Predictor(weights).predict(image)
    assert Mask(values > 127) == PERSON
    assert (values[0, 0] < 3, values.max() > 245) == (True, True)


def test_an_export_of_one_size_sees_the_whole_image_unless_given_a_scale(tmp_path, image):
    weights = export(Redness(), tmp_path / "mine.pt2", (128, 192))
    assert 0.7 < skyloupe.iou(found(weights, image), PERSON) < 1
    assert found(weights, image, scale=1) == PERSON


@pytest.mark.parametrize(("backbone", "size"), [("resnet10t", None), ("pvt_v2_b0", (96, 128))])
@pytest.mark.slow
def test_an_export_gives_what_torch_gives(tmp_path, backbone, size):
    model, pixels = Usual(backbone), torch.randn(1, 3, 96, 128)
    graph = ExportedGraph(export(model, tmp_path / "mine.pt2", size), torch.device("cpu"))
    torch.testing.assert_close(graph(pixels), model(pixels)[0])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_onnx_model_is_used_in_the_same_way(tmp_path, image):
    weights, free = tmp_path / "mine.ONNX", {"image": {2: "height", 3: "width"}}
    example = (torch.zeros(1, 3, 64, 64),)
    torch.onnx.export(
        Redness(), example, weights, input_names=["image"], dynamic_axes=free, dynamo=False
    )
    assert found(weights, image) == PERSON


def test_an_export_that_is_no_segmenter_is_refused(tmp_path):
    weights = export(torch.nn.Conv2d(3, 5, 1), tmp_path / "classes.pt2")
    with pytest.raises(SkyloupeError, match=r"classes.pt2: .*output is \[1, 5, 256, 256\]"):
        skyloupe.Predictor(weights)


@pytest.mark.parametrize("suffix", [".safetensors", ".pt", ".pt2", ".onnx"])
@pytest.mark.parametrize("save", [torch.save, lambda x, path: path.write_bytes(pickle.dumps(x))])
def test_a_pickle_is_refused_unopened(tmp_path, suffix, save):
    save({"weights": Trap(tmp_path / "ran")}, weights := tmp_path / f"trap{suffix}")
    with pytest.raises(SkyloupeError, match=f"trap{suffix}: not "):
        skyloupe.Predictor(weights)
    assert not (tmp_path / "ran").exists()


def test_pickles_inside_an_export_are_never_opened(tmp_path, image):
    trap = pickle.dumps(Trap(tmp_path / "ran"))
    weights = export(Redness(), tmp_path / "mine.pt2")
    rewritten(weights, lambda name, data: trap if "sample_inputs" in name else data)
    assert found(weights, image) == PERSON

    def pickled(name, data):
        flagged = data.replace(b'"use_pickle": false', b'"use_pickle": true')
        return trap if "weights/weight_" in name else flagged

    with pytest.raises(SkyloupeError, match="could run code"):
        skyloupe.Predictor(rewritten(weights, pickled))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "target", [b"torch.load", b"torch.ops.aten.from_file.default", b"torch.ops.aten.add.__class__"]
)
def test_an_export_may_call_only_tensor_operators(tmp_path, target):
    weights = export(Redness(), tmp_path / "mine.pt2")
    rewritten(weights, lambda _, data: data.replace(b"torch.ops.aten.conv2d.default", target))
    with pytest.raises(SkyloupeError, match="not a plain tensor operator"):
        skyloupe.Predictor(weights)


@pytest.mark.parametrize("length", [0, 7, 3000, -100])
def test_an_incomplete_download_is_named(tmp_path, length):
    (weights := tmp_path / "cut.safetensors").write_bytes(STARTER.read_bytes()[:length])
    with pytest.raises(SkyloupeError, match=r"cut.safetensors: .*incomplete download"):
        skyloupe.Predictor(weights)


def test_a_trackers_weights_are_named_as_such():
    with pytest.raises(SkyloupeError, match="not a segmenter"):
        skyloupe.Predictor(weights_of(set_up(NANO)))


@pytest.mark.parametrize(
    ("facts", "spoil", "cause"),
    [
        ({"backbone": "hf-hub:somebody/something"}, False, "not a timm model"),
        ({"viewing": {"scale": 1e9, "side": 128}}, False, "cannot be built"),
        ({"network": "plain-lite"}, False, "tensors are missing"),
        ({}, True, "not numbers"),
    ],
)
def test_weights_that_do_not_fit_their_facts_are_refused(tmp_path, facts, spoil, cause):
    tensors = safetensors.torch.load_file(STARTER)
    with safetensors.safe_open(STARTER, "pt") as file:
        stated = json.loads(file.metadata()["skyloupe"]) | facts
    if spoil:
        tensors["decoder.joins.0.head.bias"] = torch.tensor([np.nan])
    safetensors.torch.save_file(tensors, tmp_path / "odd", {"skyloupe": json.dumps(stated)})
    with pytest.raises(SkyloupeError, match=f"odd: .*{cause}"):
        skyloupe.Predictor(tmp_path / "odd")
