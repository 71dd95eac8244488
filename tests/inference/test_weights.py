import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from transformers import Sam2Model

import skyloupe
from skyloupe import SkyloupeError
from skyloupe.core.translation import english
from skyloupe.inference.model_errors import translate_model_errors
from skyloupe.inference.sam.weights import find_weights
from skyloupe_models.device import choose_device
from skyloupe_models.errors import ModelError
from skyloupe_models.sam.sam2 import Sam2
from tests.support import middle_of

# From the names in `transformers` to those of the original checkpoints, in order.
SAM1_NAMES = [
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv(\d)", lambda m: f"neck.{2 * int(m[1]) - 2}"),
    (r"neck\.layer_norm(\d)", lambda m: f"neck.{2 * int(m[1]) - 1}"),
    (r"mask_embed\.conv(\d)", lambda m: f"mask_downscaling.{3 * int(m[1]) - 3}"),
    (r"mask_embed\.layer_norm(\d)", lambda m: f"mask_downscaling.{3 * int(m[1]) - 2}"),
    (r"upscale_conv(\d)", lambda m: f"output_upscaling.{3 * int(m[1]) - 3}"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"layer_norm", "norm"),
    (r"\.point_embed\.", ".point_embeddings."),
    (r"(head|mlps\.\d)\.layers\.0", r"\1.layers.1"),
    (r"proj_in", "layers.0"),
    (r"proj_out", "layers.2"),
    (r".*\.positional_embedding", "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix"),
]


@pytest.mark.slow
def test_a_real_sam_1_checkpoint_segments_a_person(tmp_path, dataset, scene):
    tensors = {}
    for name, tensor in load_file(
        hf_hub_download("facebook/sam-vit-base", "model.safetensors")
    ).items():
        for pattern, replacement in SAM1_NAMES:
            name = re.sub(pattern, replacement, name)
        tensors[name] = tensor
    torch.save(tensors, checkpoint := tmp_path / "any name.pth")
    sam, person = skyloupe.Sam(checkpoint), scene.people[2]
    checkpoint.unlink()
    click = middle_of(person)
    mask = sam.segment(dataset / "Imgs/a.jpg", box=person.box, points=[(click.x, click.y)])
    assert skyloupe.iou(mask, person) > 0.7


@pytest.mark.slow
def test_at_full_size_our_sam_2_gives_the_masks_of_transformers(scene):
    folder, rgb = find_weights("tiny"), np.ascontiguousarray(scene.rgb[:1024, :1024])
    point, box = np.float32([[300.5, 200.5]]), np.float32([[250.5, 150.5], [400.5, 320.5]])
    sam = Sam2(folder, "cpu")
    logits, scores = sam.decode(
        sam.encode(rgb, 1024), points=point / 1024, positive=np.array([True]), box=box / 1024
    )
    pixels = torch.tensor((rgb / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
    with torch.inference_mode():
        theirs = Sam2Model.from_pretrained(folder).eval()(
            pixel_values=pixels.permute(2, 0, 1)[None].float(),
            input_points=torch.tensor(point - 0.5)[None, None],
            input_boxes=torch.tensor(box - 0.5).reshape(1, 1, 4),
        )
    assert logits[1:] == pytest.approx(theirs.pred_masks[0, 0].numpy(), abs=0.01)
    assert scores[1:] == pytest.approx(theirs.iou_scores[0, 0].numpy(), abs=0.001)


def test_a_folder_or_a_file_in_it_names_the_same_weights():
    folder = find_weights("facebook/sam2.1-hiera-tiny")
    assert find_weights(str(folder)) == find_weights(str(folder / "model.safetensors")) == folder


class Payload:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_a_weights_file_cannot_run_code(tmp_path):
    torch.save(Payload(tmp_path / "ran"), tmp_path / "sam.pth")
    with pytest.raises(SkyloupeError, match=r"sam\.pth: holds Python objects"):
        skyloupe.Sam(tmp_path / "sam.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(torch.__version__ < "2.16", reason="this torch may still load that format")
def test_weights_in_the_old_format_are_not_called_damaged(tmp_path):
    torch.save({"a": torch.ones(1)}, tmp_path / "sam.pth", _use_new_zipfile_serialization=False)
    with pytest.raises(SkyloupeError, match=r"sam\.pth: in the format of PyTorch 1\.5"):
        skyloupe.Sam(tmp_path / "sam.pth")


def test_wrong_weights_name_the_file_and_the_cause(tmp_path):
    def refused(path, message):
        with pytest.raises(SkyloupeError, match=f"{path.name}: {message}"):
            skyloupe.Sam(path)

    refused(tmp_path / "huge", "no such model")
    refused(tmp_path, "no config.json or model.safetensors")
    torch.save({"model": {"weight": torch.ones(1)}}, tmp_path / "other.pt")
    refused(tmp_path / "other.pt", "not a SAM 1 checkpoint")
    shutil.copyfile(find_weights("tiny") / "config.json", tmp_path / "config.json")
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    refused(tmp_path, "cannot be read as SAM 2")
    save_file({"weight": torch.ones(1)}, tmp_path / "model.safetensors")
    refused(tmp_path, "not SAM 2 weights")


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_an_accelerator_is_chosen_when_present(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device().type == expected


def test_an_unusable_device_is_refused():
    with pytest.raises(SkyloupeError, match="'gpu' cannot be used"):
        skyloupe.Sam(device="gpu")


def test_a_model_error_is_translated_with_its_cause(chinese):
    cause = ModelError("its output holds values that are not numbers")
    error = ModelError("{path}: its network cannot be built ({error})", path="{a}.pt", error=cause)
    with pytest.raises(SkyloupeError) as raised, translate_model_errors():
        raise pickle.loads(pickle.dumps(error))
    assert raised.match(r"^\{a\}\.pt.无法构建.*无效数值")
    assert english(str(raised.value)) == str(error)
