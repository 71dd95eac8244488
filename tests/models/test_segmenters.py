"""RGAM, the networks, their loss and their crops."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from skyloupe.inference.segmenters.backbone_weights import find_backbone
from skyloupe_models.errors import ModelError
from skyloupe_models.rgam import RGAM
from skyloupe_models.segmenters.config import NETWORKS, NetworkConfig, Viewing
from skyloupe_models.segmenters.dino import DinoBackbone
from skyloupe_models.segmenters.losses import (
    border_weights,
    deep_supervision_loss,
    false_alarm_loss,
    gap_loss,
    structure_loss,
)
from skyloupe_models.segmenters.networks import Network, load_network
from skyloupe_models.segmenters.predictor import NetworkPredictor, suppress_weak_peaks
from skyloupe_models.segmenters.samples import CropSampler, TrainingImage, plain_view


def built(name, backbone=None, crop=128, **options):
    network_config = NetworkConfig(
        name, backbone or NETWORKS[name].backbone, Viewing(1, crop), **options
    )
    return Network(network_config, find_backbone, pretrained=False)


def count(module):
    return sum(each.numel() for each in module.parameters())


def test_rgam_has_the_papers_parameters():
    assert count(RGAM(512, 256, 128)) == 134_017


def test_rgam_follows_the_papers_equations():
    torch.manual_seed(0)
    module, deep, shallow = RGAM(6, 4, 3), torch.randn(2, 6, 3, 4), torch.randn(2, 4, 6, 8)

    def projected(maps, part):
        mixed = torch.einsum("oi,bihw->bohw", part[0].weight[..., 0, 0], maps)
        variance, mean = torch.var_mean(mixed, (0, 2, 3), correction=0, keepdim=True)
        normal = (mixed - mean) / (variance + 1e-5).sqrt()
        return normal * (1 + torch.erf(normal / math.sqrt(2))) / 2

    guide = functional.interpolate(projected(deep, module.deep), scale_factor=2, mode="bilinear")
    joined = torch.cat([guide, projected(shallow, module.shallow) * (1 + guide.sigmoid())], 1)
    spread = functional.conv2d(joined, module.depthwise.weight, padding=1, groups=6)
    wanted = functional.conv2d(spread, module.pointwise.weight)
    feature, side = module(deep, shallow, (24, 32))
    torch.testing.assert_close(feature, wanted)
    torch.testing.assert_close(
        side, functional.interpolate(module.head(wanted), scale_factor=4, mode="bilinear")
    )


@given(st.integers(1, 23), st.integers(1, 23))
def test_rgam_takes_odd_sizes(height, width):
    deep = torch.zeros(1, 4, -(-height // 2), -(-width // 2))
    feature, side = RGAM(4, 2, 3).eval()(deep, torch.zeros(1, 2, height, width))
    assert (feature.shape, side.shape) == ((1, 3, height, width), (1, 1, height, width))


@pytest.mark.parametrize(("name", "millions"), [("sinet-base", 48.95), ("bgnet-base", 77.80)])
def test_the_base_networks_are_as_large_as_their_authors(name, millions):
    with torch.device("meta"):
        assert count(built(name)) / 1e6 == pytest.approx(millions, abs=0.02)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.slow
def test_every_weight_of_every_network_learns_on_an_odd_size(name):
    frozen = "sam2.1-tiny" if "sam" in name else "dinov2-small" if "dino" in name else None
    net = built(name, frozen or "resnet10t")
    truth = torch.zeros(2, 1, *((64, 96) if frozen else (70, 90)))
    truth[..., 20:40, 30:45] = 1
    deep_supervision_loss(net(torch.randn(2, 3, *truth.shape[2:])), truth).backward()
    assert [key for key, x in net.trainable.named_parameters() if x.grad is None] == []
    assert all(each.grad is None for each in net.backbone.net.parameters()) == bool(frozen)
    assert any(isinstance(each, RGAM) for each in net.modules()) == ("rgam" in name)


@pytest.mark.parametrize("backbone", ["mobilenetv3_small_050", "pvt_v2_b0", "convnext_atto"])
def test_the_backbone_can_be_swapped(backbone):
    assert built("rgam-lite", backbone)(torch.zeros(2, 3, 64, 96)).maps[-1].shape == (2, 1, 64, 96)


@pytest.mark.parametrize(
    ("name", "backbone", "cause"),
    [
        ("rgam-lite", "hf-hub:somebody/something", "not a timm model"),
        ("rgam-lite", "vit_tiny_patch16_224", "no features of it at strides"),
        ("sinet-rgam", "mobilenetv3_small_050", "needs a ResNet"),
        ("bgnet-rgam", "dinov2-small", "one stride only"),
    ],
)
def test_an_unfit_backbone_is_refused(name, backbone, cause):
    with pytest.raises(ModelError, match=cause):
        built(name, backbone)


@pytest.mark.parametrize("shallow", [False, True])
@pytest.mark.slow
def test_dinos_levels_show_a_target_where_it_is(shallow):
    backbone, pixels = built("rgam-dino", shallow=shallow).backbone, torch.zeros(2, 3, 96, 160)
    pixels[1, :, 16:48, 112:144] = 2 * torch.rand(3, 32, 32, generator=torch.manual_seed(0))
    levels = backbone(pixels)
    assert [x.shape[1] for x in levels] == backbone.channels
    assert [160 // x.shape[-1] for x in levels] == [4, 8, 16, 16][: 4 - shallow]
    for blank, marked in levels:
        change, stride = (marked - blank).norm(dim=0), 160 // blank.shape[-1]
        target = change[16 // stride : 48 // stride, 112 // stride : 144 // stride]
        assert target.mean() > 1.2 * change.mean()


def test_a_damaged_dino_is_refused_with_its_folder(tmp_path):
    (tmp_path / "config.json").write_text('{"num_hidden_layers": 1}')
    (tmp_path / "model.safetensors").write_text("<html>")
    with pytest.raises(ModelError, match=f"{tmp_path.name}: not the weights of DINOv2"):
        DinoBackbone(tmp_path, [4, 8, 16])


def test_the_structure_loss_weighs_both_its_terms():
    torch.manual_seed(0)
    truth, logits = torch.zeros(1, 1, 40, 50), torch.randn(1, 1, 40, 50)
    truth[..., 2:20, 10:18] = 1
    weights = 1 + 5 * (functional.avg_pool2d(truth, 31, 1, 15) - truth).abs()
    p = logits.sigmoid()
    entropy = -(weights * torch.where(truth > 0, p, 1 - p).log()).sum() / weights.sum()
    shared, both = (weights * p * truth).sum(), (weights * (p + truth)).sum()
    wanted = entropy + 1 - (shared + 1) / (both - shared + 1)
    torch.testing.assert_close(structure_loss(logits, truth, border_weights(truth)), wanted)


def test_a_false_person_costs_more_than_a_loose_outline():
    truth = torch.zeros(1, 1, 64, 64)
    truth[..., 10:20, 10:16] = 1
    loose, false = 20 * functional.max_pool2d(truth, 5, 1, 2) - 10, 20 * truth - 10
    false[..., 50, 50] = 10
    assert false_alarm_loss(loose, truth) < 0.001 < 1 < false_alarm_loss(false, truth)


def test_joining_two_people_costs_more_than_a_loose_outline():
    truth = torch.zeros(1, 1, 64, 64)
    truth[..., 10:20, 10:16] = truth[..., 10:20, 19:25] = 1
    loose, joined = 20 * truth - 10, 20 * truth - 10
    loose[..., 10:20, 7:10] = joined[..., 10:20, 16:19] = 10
    assert gap_loss(loose, truth) < 0.001 < 0.5 < gap_loss(joined, truth)


def test_crops_keep_the_mask_on_its_target_and_some_show_only_ground():
    truth = np.zeros((900, 1200), np.uint8)
    truth[100:120, 700:710] = 255
    image = TrainingImage(np.dstack([truth] * 3), truth, np.array([[705.0, 110]]))
    crops, random = CropSampler([image], Viewing(1, 128)), np.random.default_rng(0)
    drawn = [crops.draw(random) for _ in range(200)]
    with_people = [(rgb, mask) for rgb, mask, _ in drawn if mask.any()]
    assert len(with_people) / 200 == pytest.approx(0.7, abs=0.1)
    assert np.median([mask.sum() / 255 for _, mask in with_people]) == pytest.approx(200, rel=0.15)
    assert all(rgb[mask == 255].min(initial=255) > 150 for rgb, mask in with_people)


@given(st.integers(0, 2**32), st.sampled_from([1, None]))
def test_crops_keep_a_region_to_ignore_on_its_pixels(seed, scale):
    known = np.full((128, 128), 255, np.uint8)
    known[40:90, 30:70] = 0
    image = TrainingImage(np.dstack([known] * 3), ~known, np.array([[50.0, 65]]), known)
    crop = CropSampler([image], Viewing(scale, 128)).draw(np.random.default_rng(seed))
    assert crop.truth.any()
    assert np.abs(255 - crop.known.astype(int) - crop.truth).max() <= 1


@given(st.integers(1, 9), st.integers(0, 2**32))
def test_plain_views_show_each_image_once_and_then_once_mirrored(count, seed):
    rows = [np.array([[number, 99]], np.uint8) for number in range(count)]
    images = [TrainingImage(np.dstack([x] * 3), x, np.zeros((0, 2)), x) for x in rows]
    views = [plain_view(images, seed, number) for number in range(2 * count)]
    assert sorted(x.truth[0, 0] for x in views[:count]) == list(range(count))
    assert sorted(x.truth[0, 1] for x in views[count:]) == list(range(count))
    assert all((x.rgb[..., 0] == x.truth).all() and (x.known == x.truth).all() for x in views)


def test_a_file_gives_back_the_network_with_its_scale(tmp_path):
    net, pixels = built("rgam-lite", shallow=True).eval(), torch.randn(1, 3, 64, 64)
    (tmp_path / "net").write_bytes(net.serialised({}))
    loaded = load_network(tmp_path / "net", find_backbone).eval()
    assert loaded.config == net.config
    torch.testing.assert_close(loaded(pixels).maps[-1], net(pixels).maps[-1], atol=0.01, rtol=0)


def test_each_gate_and_side_prediction_can_be_seen():
    predictor = NetworkPredictor(built("rgam-lite", crop=224).eval())
    rgb = np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8)
    views = {layer: predictor.predict(rgb, layer) for layer in predictor.layers}
    assert len({view.tobytes() for view in views.values()}) == 6
    last = views["RGAM 3: side prediction"]  # the untrained detail adds nothing to it
    assert np.abs(last.astype(int) - predictor.predict(rgb)).max() <= 1
    assert views["RGAM 1: gate"].min() >= 255 * 0.457  # the sigmoid of GELU's least value


def test_a_weak_mark_is_dropped_and_a_sure_one_keeps_its_weak_rim():
    logits = torch.full((1, 1, 40, 80), -5.0)
    logits[..., 10:20, 10:16] = logits[..., 10:20, 50:56] = 1
    logits[..., 14, 12] = 4
    kept = suppress_weak_peaks(logits) > 0
    assert kept[..., 10:20, 10:16].all()
    assert kept.sum() == 60
