"""The networks of the CPD-UAV paper: their sizes, their losses and how they are trained."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional

from skyloupe.inference.segmenters.backbone_weights import find_backbone
from skyloupe_models.errors import ModelError
from skyloupe_models.segmenters.blocks import DecoderOutputs
from skyloupe_models.segmenters.config import NETWORKS, PAPER_NETWORKS, NetworkConfig, Viewing
from skyloupe_models.segmenters.cost import cost_of
from skyloupe_models.segmenters.losses import deep_supervision_loss, false_alarm_loss, gap_loss
from skyloupe_models.segmenters.networks import Network, load_network
from skyloupe_models.segmenters.paper_losses import paper_loss
from skyloupe_models.segmenters.paper_task import paper_task
from skyloupe_models.segmenters.papers import PAPERS
from skyloupe_models.segmenters.samples import TrainingImage
from skyloupe_models.segmenters.sdrnet import guided_filter
from skyloupe_models.segmenters.tasks import segmenter_task
from skyloupe_models.training import TrainPlan, train

SMALL_RESNET = "test_resnet"  # of timm, with 0.4 M parameters
OUTPUTS = {  # how many maps and edges each family gives
    "sinet": (2, 0),
    "bgnet": (3, 1),
    "prnet": (4, 0),
    "c2fnet": (1, 0),
    "zoomnet": (1, 0),
    "sdrnet": (3, 3),
    "sam2-unet": (3, 0),
}


def built(name, backbone=None, side=64):
    config = NetworkConfig(name, backbone or NETWORKS[name].backbone, Viewing(None, side))
    return Network(config, find_backbone, pretrained=False)


def images(count=4):
    """Each is of one grey, which is its number, and has a person on the left."""
    truth = np.zeros((64, 64), np.uint8)
    truth[20:50, 5:25] = 255
    greys = (np.full((64, 64, 3), number, np.uint8) for number in range(count))
    return [TrainingImage(rgb, truth, np.array([[15.0, 35]])) for rgb in greys]


def task_of(net, *, as_published=False, count=4):
    options = {"batch_size": 2, "seed": 0, "pretrained": True, "as_published": as_published}
    return paper_task(net, images(count), None, **options)


def example(family):
    torch.manual_seed(0)
    truth = torch.zeros(2, 1, 40, 48)
    truth[0, :, 2:20, 10:18] = truth[1, :, 15:30, 4:20] = 1
    return DecoderOutputs(*(list(torch.randn(x, *truth.shape)) for x in OUTPUTS[family])), truth


def test_the_paper_has_thirteen_networks():
    assert (len(PAPER_NETWORKS), PAPERS.keys()) == (13, OUTPUTS.keys())


@pytest.mark.parametrize(
    ("name", "millions"), [("c2fnet", 26.36), ("zoomnet", 32.38), ("sdrnet", 124.60)]
)
def test_a_network_has_the_parameters_that_its_authors_use(name, millions):
    with torch.device("meta"):
        assert cost_of(built(name)).parameters / 1e6 == pytest.approx(millions, abs=0.01)


def test_multiply_adds_are_those_of_the_convolutions():
    net, counts = built("zoomnet", SMALL_RESNET), []
    for layer in (x for x in net.modules() if isinstance(x, torch.nn.Conv2d)):
        layer.register_forward_hook(lambda x, _, y: counts.append(x.weight[0].numel() * y.numel()))
    assert cost_of(net).multiply_adds == sum(counts)


def test_zoomnet_sees_three_scales():
    levels = built("zoomnet", SMALL_RESNET).backbone(torch.zeros(2, 3, 64, 128))
    assert [tuple(x.shape[2:]) for x in levels[::5]] == [(48, 96), (32, 64), (16, 32)]


@pytest.mark.parametrize(
    ("name", "backbone", "cause"),
    [("sam2-unet", SMALL_RESNET, "needs a SAM 2 backbone"), ("zoomnet", "pvt_v2_b0", "strides 2")],
)
def test_an_unfit_backbone_is_refused(name, backbone, cause):
    with pytest.raises(ModelError, match=cause):
        built(name, backbone)


@pytest.mark.slow
def test_sam2_unet_trains_and_saves_only_its_adapters_and_decoder(tmp_path):
    net, file = built("sam2-unet", "sam2.1-tiny"), tmp_path / "net.safetensors"
    before = {key: x.clone() for key, x in net.backbone.named_parameters()}
    train(task_of(net), TrainPlan(tmp_path / "checkpoint", "", steps=2), lambda _: None)
    changed = {key for key, x in net.backbone.named_parameters() if not x.equal(before[key])}
    assert changed == {key for key in before if key.startswith("adapters.")} != set()
    file.write_bytes(net.serialised({}))
    assert {key.partition(".")[0] for key in load_file(file)} == {"adapters", "decoder"}
    loaded, pixels = load_network(file, find_backbone), torch.randn(1, 3, 64, 64)
    levels = (x.eval().backbone(pixels)[0] for x in (loaded, net))
    torch.testing.assert_close(*levels, atol=0.02, rtol=0.02)


def test_the_guided_filter_keeps_the_edges_of_its_guide_and_smooths_the_rest():
    torch.manual_seed(0)
    step = (torch.arange(60) >= 30).float().expand(1, 1, 60, 60)
    filtered = guided_filter(step + 0.2 * torch.randn(1, 1, 60, 60), step, 7, 1e-4)
    assert (filtered - step)[..., 10:50, 10:50].abs().max() < 0.15


def plain_loss(family, outputs, truth, done):
    """Each loss as its paper writes it."""

    def total(values):
        return values.sum((2, 3))

    def gap(side):
        return (functional.avg_pool2d(truth, side, 1, side // 2) - truth).abs()

    def entropy(logits, weights):
        p = logits.sigmoid()
        return (-total(weights * torch.where(truth > 0, p, 1 - p).log()) / total(weights)).mean()

    def iou(logits, weights):
        p = logits.sigmoid()
        union = total(weights * (p + truth - p * truth))
        return (1 - (total(weights * p * truth) + 1) / (union + 1)).mean()

    def dice(logits):
        mean, p = functional.avg_pool2d(truth, 5, 1, 2, count_include_pad=False), logits.sigmoid()
        band = ((mean > 0) & (mean < 1)).float()
        return (1 - (2 * total(p * band) + 1) / (total(p**2 + band) + 1)).mean()

    (maps, edges), even, border = outputs, torch.ones_like(truth), 1 + 5 * gap(31)
    if family == "sdrnet":
        gaps = torch.stack([gap(side) + 1e-6 for side in (21, 27, 31, 51, 61)])
        shares = gaps ** (-4 / 3) / (gaps ** (-4 / 3)).sum(0)
        weights = 1 + 5 * (shares**1.75 * gaps).sum(0)
        levels = zip((0.25, 0.5, 1), maps, edges, strict=True)
        return sum(k * (entropy(x, weights) + iou(x, weights) + dice(y)) for k, x, y in levels)
    loss = sum(entropy(x, even) for x in maps) + sum(3 * dice(x) for x in edges)
    if family == "zoomnet":
        p = maps[0].sigmoid()
        return loss + math.sin(math.pi * done / 2) ** 2 * (4 * p * (1 - p)).mean()
    weights = even if family == "prnet" else border
    return loss if family == "sinet" else loss + sum(iou(x, weights) for x in maps)


@pytest.mark.parametrize("family", PAPERS)
def test_each_family_has_its_authors_loss(family):
    outputs, truth = example(family)
    loss = paper_loss(family, outputs, truth, torch.ones_like(truth), 0.3)
    torch.testing.assert_close(loss, plain_loss(family, outputs, truth, 0.3), atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", PAPERS)
def test_no_loss_learns_from_a_region_to_ignore(family):
    outputs, truth = example(family)
    logits = [x.requires_grad_() for x in (*outputs.maps, *outputs.edges)]
    known = torch.ones_like(truth)
    known[0, ..., 16:] = known[1] = 0
    loss = paper_loss(family, outputs, truth, known, 0.5)
    loss += deep_supervision_loss(outputs, truth, known)
    loss += false_alarm_loss(logits[0], truth, known) + gap_loss(logits[0], truth, known)
    for gradient in torch.autograd.grad(loss, logits):
        assert torch.equal(gradient != 0, known > 0)


@pytest.mark.parametrize(
    ("family", "epochs_done", "rate"),
    [
        ("sinet", 28.5, 1e-4),
        ("sinet", 30.5, 1e-6),
        ("bgnet", 12.5, 1e-4 * 0.5**0.9),
        ("prnet", 150, 5e-6),
        ("zoomnet", 10, 0.025),
        ("zoomnet", 20, 0.05),
        ("sdrnet", 20, 5e-6),
        ("sdrnet", 40, 1e-4),
        ("sam2-unet", 10, 5e-4),
    ],
)
def test_the_authors_schedules(family, epochs_done, rate):
    training = PAPERS[family].training
    assert training.rate * training.schedule(epochs_done / training.epochs) == pytest.approx(rate)


@pytest.mark.parametrize(
    ("name", "kind", "rates"),
    [("zoomnet", torch.optim.SGD, [0.005, 0.05]), ("prnet-light", torch.optim.Adam, [5e-5, 5e-5])],
)
def test_a_run_as_published_takes_the_authors_optimiser(tmp_path, name, kind, rates):
    task = task_of(built(name, SMALL_RESNET), as_published=True)
    train(task, TrainPlan(tmp_path / "checkpoint", "", steps=2), lambda _: None)
    groups = torch.load(tmp_path / "checkpoint")["optimiser"]["param_groups"]
    share = PAPERS[NETWORKS[name].family].training.schedule(0.5)
    assert [group["lr"] / share for group in groups] == pytest.approx(rates)
    assert type(task.optimisation.optimiser(task.net.parameters())) is kind


def test_c2fnet_as_published_learns_from_each_batch_at_three_sizes():
    task = task_of(built("c2fnet", SMALL_RESNET, 352), as_published=True)
    assert [task.batch(step).truth.shape[-1] for step in range(4)] == [256, 352, 448, 256]


def test_an_epoch_shows_each_image_once_and_some_are_mirrored():
    task = task_of(built("prnet-light", SMALL_RESNET), count=20)
    batches = [task.batch(step) for step in range(20)]
    first, second = torch.cat([x.pixels[:, 0, 0, 0] for x in batches]).view(2, 20).tolist()
    assert len(set(first)) == 20
    assert first != second
    assert sorted(first) == sorted(second)
    assert torch.cat([x.truth[:, 0, 30, 10] for x in batches]).unique().tolist() == [0, 1]


def test_the_copied_stages_of_sinet_learn_at_the_backbones_rate():
    net = built("sinet-light", SMALL_RESNET)
    inherited, new = (set(part.parameters()) for part in net.parts)
    assert inherited == {*net.backbone.parameters(), *net.decoder.stages.parameters()}
    assert new == set(net.parameters()) - inherited


def test_sdrnet_learns_at_a_tenth_of_the_rate_on_whole_images_and_on_crops():
    def rates(name):
        with torch.device("meta"):
            net = built(name, SMALL_RESNET)
        crops = segmenter_task(net, images(), None, batch_size=2, seed=0, pretrained=True)
        return np.array([list(task_of(net).rates.values())[-1], crops.rates[net.decoder]])

    assert rates("sdrnet") == pytest.approx(rates("c2fnet") / 10)


def test_the_first_batch_replaces_the_starting_statistics():
    net = built("prnet-light", SMALL_RESNET)
    task, norm, seen = task_of(net), net.decoder.projections[0][1], []
    norm.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    task.before_step(SimpleNamespace(step=0, done=0))
    task.loss(task.batch(0))
    torch.testing.assert_close(norm.running_var, seen[0].var((0, 2, 3)))
