"""What a segmenter learns from, and `skyloupe train segmenter`."""

import json
import os
import sys
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

import skyloupe
from skyloupe import SkyloupeError
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.features.training.segmenter.config import SegmenterTrainConfig, run_file
from skyloupe.features.training.segmenter.examples import TrainingSource, gather
from skyloupe.features.training.segmenter.scaled_images import (
    held_out_score,
    read_images,
)
from skyloupe.features.training.segmenter.training import train_segmenter
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.formats.splits import SPLITS
from skyloupe.inference.segmenters.backbone_weights import find_backbone
from skyloupe.inference.segmenters.engine import load_predictor
from skyloupe.inference.segmenters.messages import STARTER, NetworkConfig, PredictorInfo, Viewing
from skyloupe.inference.segmenters.training_record import is_unfinished, read_held_out_score
from skyloupe.media import picture
from skyloupe.media.frame_origin import FrameOrigin, exif_with
from skyloupe_models.segmenters.networks import Network
from skyloupe_models.segmenters.tasks import segmenter_task
from skyloupe_models.training import TrainPlan, train
from tests.segmenter_helpers import NAMES, SHORT, spotted, write_dataset
from tests.support import annotate, block, files_in, write_masks
from tests.surveys import line, photograph
from tests.training_helpers import Quiet

QUICK = "--steps", "2", "--batch-size", "2"

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch_threads")]


def stems(paths):
    return {Path(path).stem for path in paths}


@contextmanager
def files_opened():
    """Python reports each file that it opens to its audit hooks, which cannot be removed."""
    opened, listening = set(), True

    def note(event, arguments):
        if listening and event == "open" and not isinstance(arguments[0], int):
            opened.add(Path(os.fsdecode(arguments[0])))

    sys.addaudithook(note)
    try:
        yield opened
    finally:
        listening = False


def test_what_it_learns_finds_people_in_new_images(run, root, output, tmp_path):
    before = files_in(root)
    words = "--steps", "40", "--batch-size", "4", "--json"
    code, printed, _ = run("train", "segmenter", root, "-o", output, *words)
    result = json.loads(printed)
    best = max(result["items"][::-1], key=lambda item: item["iou"])
    assert (code, result["summary"]["kept_step"]) == (0, best["step"])
    assert len({name.split("_")[0] for name in result["summary"]["held_out"]}) == 1
    assert (len(result["summary"]["held_out"]), len(result["summary"]["trained_on"])) == (2, 4)
    assert (files_in(root), sorted(tmp_path.glob("mine*"))) == (before, [output])
    spotted(tmp_path / "new.png", {(person := block(700, 450, 14, 18)): 230}, size=(900, 600))
    found = Mask(skyloupe.Predictor(output).predict(tmp_path / "new.png") > 127)
    assert skyloupe.iou(found, person) > 0.6


def test_a_stopped_run_goes_on_to_the_same_weights(root, output, tmp_path):
    config, unbroken = (
        SegmenterTrainConfig(from_scratch=True, steps=6, batch_size=2),
        tmp_path / "unbroken",
    )
    train_segmenter(TrainingSource(root), unbroken, config, Quiet())
    with pytest.raises(KeyboardInterrupt):
        train_segmenter(TrainingSource(root), output, config, Quiet(stop_at=3))
    assert load_predictor(output).info.viewing == Viewing(1, 128)
    assert (is_unfinished(output), is_unfinished(unbroken)) == (True, False)
    with pytest.raises(SkyloupeError, match="other data or options"):
        train_segmenter(TrainingSource(root), output, replace(config, seed=1), Quiet())
    write_dataset(root, [*NAMES, "south_10"])  # finished meanwhile
    train_segmenter(TrainingSource(root), output, config, callback := Quiet())
    assert callback.steps == [3, 4, 5, 6]
    assert output.read_bytes() == unbroken.read_bytes()


def write_large_people(root, names):
    for seed, name in enumerate(names):
        person = block(*np.random.default_rng(seed).integers(4, 55, 2).tolist(), 70, 60)
        spotted(root / f"Imgs/{name}.png", {person: 230}, seed=seed)
        write_masks(root / "GT", Box.of_size(160, 120), **{name: person})
    return root


def test_large_people_are_learned_on_whole_images_with_dino(run, output, tmp_path):
    root = write_large_people(tmp_path / "set", NAMES)
    words = "--whole-image", "--side", "64", "--steps", "40", "--batch-size", "4", "--json"
    code, printed, warned = run("train", "segmenter", root, "-o", output, *words)
    summary = json.loads(printed)["summary"]
    assert (code, summary["network"], summary["scale"]) == (0, "rgam-dino", None)
    assert "covers 22% of its image. Training rgam-dino on whole images." in warned
    assert output.stat().st_size < 10**6  # the decoder alone
    spotted(tmp_path / "new.png", {(person := block(150, 30, 130, 130)): 230}, size=(320, 240))
    found = Mask(skyloupe.Predictor(output).predict(tmp_path / "new.png") > 127)
    assert skyloupe.iou(found, person) > 0.6

    further = skyloupe.train_segmenter(root, tmp_path / "b", weights=output, steps=1, batch_size=2)
    assert (further["summary"]["network"], further["summary"]["scale"]) == ("rgam-dino", None)


def test_a_stopped_run_keeps_its_network_though_new_masks_suggest_another(output, tmp_path):
    source = TrainingSource(root := write_large_people(tmp_path / "set", NAMES))
    config = SegmenterTrainConfig(whole_image=True, side=64, steps=6, batch_size=2)
    train_segmenter(source, unbroken := tmp_path / "unbroken", config, Quiet())
    with pytest.raises(KeyboardInterrupt):
        train_segmenter(source, output, config, Quiet(stop_at=3))
    write_dataset(root, [f"south_{frame}" for frame in range(8)])
    assert train_segmenter(source, output, config, Quiet()).network == "rgam-dino"
    assert output.read_bytes() == unbroken.read_bytes()


def test_a_run_that_is_resumed_with_no_time_left_reports_its_score(root, output):
    config = replace(SHORT, steps=100)
    with pytest.raises(KeyboardInterrupt):
        train_segmenter(TrainingSource(root), output, config, Quiet(stop_at=1))
    callback, reported = Quiet(), []
    callback.training = lambda state: reported.extend(state.scores)
    train_segmenter(TrainingSource(root), output, replace(config, minutes=1e-9), callback)
    assert reported == [1]


def test_the_time_budget_ends_a_run(root, output):
    trained = train_segmenter(
        TrainingSource(root), output, SegmenterTrainConfig(minutes=1e-6, batch_size=2), Quiet()
    )
    assert (trained.steps, trained.kept_step) == (1, 1)


@pytest.mark.parametrize(
    ("words", "viewing"),
    [
        (("--whole-image", "--network", "PRNet-RGAM"), Viewing(None, 384)),
        (("--network", "rgam-sam", "--scale", "1.5"), Viewing(1.5, 128)),
        (("--weights", STARTER), Viewing(1, 128)),
    ],
)
def test_the_way_of_looking_is_stored_with_the_weights(run, root, output, words, viewing):
    assert run("train", "segmenter", root / "Imgs", "-o", output, *QUICK, *words)[0] == 0
    assert load_predictor(output).info.viewing == viewing


def test_nothing_is_replaced_unasked(run, root, output):
    output.write_bytes(STARTER.read_bytes())
    code, _, warned = run("train", "segmenter", root, "-o", output, *QUICK)
    assert (code, "--force" in warned) == (1, True)
    warned = run("train", "segmenter", root, "-o", output, *QUICK, "--weights", output, "--force")[
        2
    ]
    assert ("an input" in warned, output.read_bytes()) == (True, STARTER.read_bytes())
    image = root / "Imgs/east_10.png"
    code, _, warned = run("train", "segmenter", root, "-o", image, *QUICK, "--force")
    assert (code, "another name" in warned) == (1, True)


def test_an_exported_model_cannot_be_trained(run, root, output, tmp_path):
    (exported := tmp_path / "mine.pt2").touch()
    code, _, warned = run("train", "segmenter", root, "-o", output, "--weights", exported)
    assert (code, "not be trained" in warned) == (1, True)


def test_only_finished_images_are_used_and_too_few_are_explained(run, tmp_path, output):
    root = tmp_path / "set"
    people = write_dataset(root, NAMES)
    names = sorted(people)
    annotate(root, "kim", people, finish=False)
    annotate(root, "kim", {name: people[name] for name in names[:3]} | {names[3]: []})
    code, _, warned = run("train", "segmenter", root, "-o", output)
    assert (code, "3 usable images with somebody marked, of 6" in warned) == (1, True)
    annotate(root, "kim", {names[4]: people[names[4]][:1]})
    examples = gather(TrainingSource(root), print)[0]
    assert [(x.name, len(x.areas)) for x in examples] == list(
        zip(names, [2, 2, 2, 0, 1], strict=False)
    )


def test_bad_files_are_left_out_by_name(root):
    (root / "Imgs/east_10.png").write_bytes(b"no image")
    (root / "GT/west_10.png").unlink()
    notices = []
    assert len(gather(TrainingSource(root), notices.append)[0]) == 4
    assert "east_10.png" in notices[0]
    assert "1 image that has no mask" in notices[-1]


def test_renamed_frames_are_held_out_by_the_video_that_they_remember(root, output):
    paths = sorted((root / "Imgs").iterdir())
    for number, path in enumerate(paths):
        origin = FrameOrigin("DJI_0001.MP4", number, digest=f"card {number % 3}")
        with Image.open(path) as image:
            image.copy().save(path, exif=exif_with(origin))
    held_out = train_segmenter(TrainingSource(root), output, SHORT, Quiet()).held_out
    assert held_out in [[f"Imgs/{path.name}" for path in paths[card::3]] for card in range(3)]


def test_one_view_is_learned_whole_and_gets_no_score(run, tmp_path, output):
    root = tmp_path / "set"
    corners = photograph(root, line(4, 20))
    annotate(root, "kim", {name: [block(5, 5, 12, 20)] for name in corners})
    code, printed, warned = run("train", "segmenter", root, "-o", output, *QUICK)
    assert (code, "on 4 images" in printed, "IoU" in printed) == (0, True, False)
    assert "no score" in warned
    assert load_predictor(output).info.viewing == Viewing(1, 128)


@pytest.mark.parametrize("is_exported", [False, True])
def test_it_learns_on_train_chooses_on_val_and_never_opens_test(
    run, tmp_path, output, monkeypatch, is_exported
):
    # Opening a project hashes every file that is too new for its date to be trusted.
    monkeypatch.setattr(picture, "_COARSEST_CLOCK_NS", 0)
    root, names = tmp_path / "set", [f"{flight}_{frame}" for flight in "abcd" for frame in (10, 20)]
    annotate(root, "kim", write_dataset(root, names))
    items = skyloupe.split(root, shares="2/1/1")["items"]
    train, val, test = (stems(x["image"] for x in items if x["split"] == side) for side in SPLITS)
    if is_exported:
        skyloupe.convert(root, root := tmp_path / "export", "png")
    command = "train", "segmenter", root, "-o", output, *QUICK, "--json", "--force"
    scan_folder(root)  # it samples every folder to tell masks from photos, and keeps the answers
    with files_opened() as opened:
        summary = json.loads(run(*command)[1])["summary"]
    assert (stems(summary["trained_on"]), stems(summary["held_out"])) == (train, val)
    assert stems(path for path in opened if path.suffix == ".png") == train | val

    summary = json.loads(run(*command, "--no-by-split")[1])["summary"]
    assert stems(summary["trained_on"] + summary["held_out"]) == train | val | test == set(names)


def test_it_learns_from_the_whole_team(tmp_path, output):
    people = write_dataset(root := tmp_path / "set", NAMES)
    names = sorted(people)
    for annotator, own in (("kim", names[:4]), ("lee", names[4:])):
        annotate(root, annotator, {name: people[name] for name in own})
    trained = train_segmenter(TrainingSource(root), output, SHORT, Quiet())
    assert sorted(trained.trained_on + trained.held_out) == names
    assert read_held_out_score(output) == max(trained.scores.values())
    assert [each.name for each in gather(TrainingSource(root, annotator="kim"), print)[0]] == names[
        :4
    ]


@pytest.mark.parametrize(
    ("source", "part", "change"),
    [
        ("GT", "train", "flipped"),
        ("project", "train", "flipped"),
        ("project", "train", "val"),
        ("project", "train", "test"),
        ("project", "held_out", "test"),
    ],
)
def test_a_run_does_not_resume_on_other_images(tmp_path, output, source, part, change):
    people = write_dataset(root := tmp_path / "set", [*NAMES, "south_10", "south_20"])
    if source == "project":
        annotate(root, "kim", people)
    with pytest.raises(KeyboardInterrupt):
        train_segmenter(TrainingSource(root), output, SHORT, Quiet(stop_at=1))
    name = getattr(run_file(output).read(), part)[0]
    if change == "flipped":
        ImageOps.mirror(Image.open(root / name)).save(root / name)
    else:
        annotate(root, "kim", {name: people[name]}, split=change)
    with pytest.raises(SkyloupeError, match="other data or options"):
        train_segmenter(TrainingSource(root), output, SHORT, Quiet())


@pytest.mark.parametrize(("network", "skipped"), [("rgam-lite", "gather"), ("auto", "hold_out")])
def test_a_blocked_hub_is_reported_as_soon_as_the_backbone_is_known(
    hub, root, output, monkeypatch, network, skipped
):
    monkeypatch.delattr(f"skyloupe.features.training.segmenter.training.{skipped}")
    hub.blocked = 403
    with pytest.raises(SkyloupeError, match=r"resnet18\.a1_in1k could not be downloaded"):
        skyloupe.train_segmenter(root, output, network=network, steps=1)


def small_task(root, network, backbone, batch_size=4):
    net = Network(
        NetworkConfig(network, backbone, Viewing(1, 64), True), find_backbone, pretrained=False
    )
    images = read_images(
        gather(TrainingSource(root), print)[0][:1], net.config.viewing, 10**6, print
    )
    return net, segmenter_task(net, images, None, batch_size=batch_size, seed=0, pretrained=False)


def test_a_frozen_encoder_sees_each_crop_once(root, tmp_path):
    net, task = small_task(root, "rgam-sam", "sam2.1-tiny", batch_size=2)
    encoded = []
    net.backbone.net.register_forward_hook(lambda _, given, __: encoded.append(len(given[0])))
    train(task, TrainPlan(tmp_path / "checkpoint", "", steps=30), print)
    crops = {x.numpy().tobytes() for step in range(30) for x in task.batch(step).pixels}
    assert sum(encoded) == len(crops) < 40  # of 60


@pytest.fixture
def partly_labelled(root, tmp_path):
    """COCO labels with a mask, a region to ignore around it, and a person who is only a box."""
    shapes = [
        {"bbox": [20, 20, 10, 20], "segmentation": [[20, 20, 30, 20, 30, 40, 20, 40]]},
        {"bbox": [0, 0, 60, 120], "ignore": True},
        {"bbox": [100, 50, 20, 30]},
    ]
    images = [
        {"id": number, "file_name": f"{name}.png", "width": 160, "height": 120}
        for number, name in enumerate(NAMES)
    ]
    annotations = [
        {"id": number, "image_id": image["id"], "category_id": 1, **shape}
        for number, (image, shape) in enumerate(product(images, shapes))
    ]
    labels = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "a"}]}
    folder = (root / "Imgs").rename(tmp_path / "coco")
    (folder / "instances.json").write_text(json.dumps(labels))
    return folder


def test_regions_to_ignore_and_boxes_count_in_no_score(partly_labelled):
    notices = []
    examples = gather(TrainingSource(partly_labelled), notices.append)[0]
    (image,) = read_images(examples[:1], Viewing(1, 128), 10**6, print)
    unknown = (block(0, 0, 60, 120) - block(20, 20, 10, 20)) | block(100, 50, 20, 30)
    assert (Mask(image.known == 0), notices) == (unknown, [])

    def score(marked):
        values = marked.within(Box.of_size(160, 128)) * np.uint8(255)
        info = PredictorInfo("", "", "", Viewing(1, 128))
        return held_out_score(SimpleNamespace(info=info, predict=lambda *_: values), [image])

    assert score(block(0, 0, 60, 120)) == 1
    assert score(block(0, 0, 60, 120) | block(70, 0, 10, 20)) == 0.5


@pytest.mark.parametrize("pixels", [10**6, 1])  # the latter leaves only patches
def test_nothing_is_learned_in_a_region_to_ignore(partly_labelled, pixels):
    config = NetworkConfig("rgam-lite", "resnet10t", Viewing(4, 128), True)
    net, outputs = Network(config, find_backbone, pretrained=False), []
    net.decoder.register_forward_hook(lambda _, __, given: outputs.append(given.maps[-1]))
    examples = gather(TrainingSource(partly_labelled), print)[0]
    images = read_images(examples, config.viewing, pixels, print)
    task = segmenter_task(net, images, None, batch_size=4, seed=0, pretrained=False)
    (gradient,) = torch.autograd.grad(task.loss(batch := task.batch(0)), outputs)
    assert (batch.known == 0).any()
    assert not gradient[batch.known == 0].any()
    assert gradient[batch.known == 1].all()


def test_half_precision_learns_with_a_scaled_loss(root, tmp_path):
    """As on a GPU without bfloat16."""
    _, task = small_task(root, "rgam-lite", "resnet10t")
    task = replace(task, precision=torch.float16)
    state = train(task, TrainPlan(tmp_path / "checkpoint", "", steps=12), print)
    losses = [loss for _, loss in state.marks.values()]
    assert np.isfinite(losses).all()
    assert losses[-1] < losses[0]


def test_a_checkpoint_names_its_options_as_earlier_versions_did(root, output):
    with pytest.raises(KeyboardInterrupt):
        train_segmenter(TrainingSource(root), output, SHORT, Quiet(stop_at=0))
    assert torch.load(f"{output}.checkpoint")["identity"] == (
        "(Recipe(network='rgam-lite', backbone=None, weights=None, from_scratch=True, scale=None, "
        "whole_image=False, minutes=None, steps=None, batch_size=2, seed=0), "
        f"{run_file(output).read().train!r})"
    )
