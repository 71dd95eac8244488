"""The real detector: its export, and its process."""

import shutil
from contextlib import closing
from threading import Event

import pytest
import transformers

from skyloupe.core.errors import CancelledError
from skyloupe.features.detection.finder import Finder
from skyloupe.features.detection.remote import RemoteFinder
from skyloupe.features.detection.search import SearchJob
from skyloupe.inference.detectors import engine
from skyloupe.inference.detectors.weights import find_detector
from skyloupe.media.decoding import ImageError
from skyloupe.metrics.detection import box_ious
from tests.detectors import WALKERS, lawn, write_lawn

pytestmark = pytest.mark.slow


def test_the_export_gives_the_boxes_of_torch_which_stands_in_if_it_is_damaged(
    tmp_path, monkeypatch
):
    weights, rgb = find_detector(None), lawn(size=(480, 352))
    export = engine.make_export(weights, "cpu")
    monkeypatch.setattr(engine, "user_cache_folder", lambda: tmp_path)
    copy = shutil.copytree(export, tmp_path / "detectors" / export.name)
    quick = engine.load_detector(weights, "cpu").detect(rgb)
    (copy / "head.onnx").write_bytes(b"cut short")
    detector = engine.load_detector(weights, "cpu")
    assert not copy.exists()
    exact = detector.detect(rgb)
    people = exact.corners[exact.scores > 0.8]
    assert len(people) == len(WALKERS)
    assert all(box_ious(box, quick.corners[quick.scores > 0.5]).max() > 0.85 for box in people)


def test_the_windows_process_finds_the_same_after_a_cancelled_and_a_bad_picture(tmp_path):
    photo, stop = write_lawn(tmp_path / "a.jpg"), Event()
    with closing(RemoteFinder(None, "cpu")) as remote:
        assert remote.wait_until_ready().identity == Finder().identity
        stop.set()
        with pytest.raises(CancelledError):
            remote.find(SearchJob(photo, "a.jpg"), stop)
        with pytest.raises(ImageError, match=r"missing\.jpg"):
            remote.find(SearchJob(tmp_path / "missing.jpg", "missing.jpg"))
        there = remote.find(SearchJob(photo, "a.jpg")).proposed
    here = Finder(device="cpu").find(photo).proposed
    assert [(x.item, x.box) for x in there] == [("a.jpg", x.box) for x in here]
    assert len(here) == len(WALKERS)


def test_a_detector_of_one_input_size_gets_tiles_of_that_size(tmp_path):
    backbone = transformers.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
    )
    config = transformers.RTDetrConfig(
        backbone_config=backbone,
        encoder_in_channels=[8] * 3,
        decoder_layers=1,
        num_queries=5,
        anchor_image_size=[128, 128],
        id2label={0: "person", 1: "car"},
    )
    transformers.RTDetrForObjectDetection(config).save_pretrained(tmp_path)
    transformers.RTDetrImageProcessor(size={"height": 128, "width": 128}).save_pretrained(tmp_path)
    detector = engine.load_detector(find_detector(tmp_path), "cpu")
    found = detector.detect(lawn((), size=(96, 64)))
    assert (detector.tile_side, found.corners.shape, found.scores.shape) == (128, (5, 4), (5,))
