"""Pairs, losses, and `skyloupe train tracker`."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from skyloupe.features.demo.thermal import ThermalScenario
from skyloupe.features.training.config import checkpoint_of
from skyloupe.features.training.tracker import data as material
from skyloupe.features.training.tracker.split import background_files
from skyloupe.features.training.tracker.training import TrackerTrainConfig, train_tracker
from skyloupe.inference.trackers.catalogue import NANO, NANO_WEIGHTS, set_up, weights_of
from skyloupe.project.records import ItemRecord
from skyloupe.project.sequences.sequence_set import SequenceSet
from skyloupe.project.store import Store
from skyloupe_models.focustrack import tasks
from skyloupe_models.focustrack.checkpoints import load_nano
from skyloupe_models.focustrack.heads import HeadOutputs
from skyloupe_models.focustrack.losses import published_terms
from skyloupe_models.focustrack.published import FocusTrack
from skyloupe_models.focustrack.samples.pairs import Clip, published_pair, two_indices
from skyloupe_models.focustrack.samples.scenes import SceneGenerator
from skyloupe_models.training import TrainPlan, TrainTask, train
from tests.flights import write_flight
from tests.footage import write_label_json
from tests.support import link, noise_image
from tests.training_helpers import Quiet
from tests.videos import draw, interpolate, open_video, propose

QUICK = "--steps", "4", "--batch-size", "4"


pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch_threads")]


@pytest.fixture
def root(tmp_path):
    for seed, name in enumerate("abc"):
        write_flight(tmp_path / "set" / name, 24, seed=seed)
    return tmp_path / "set"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "mine.safetensors"


def lit_clip(level):
    """A box of one grey level on black, which fills its label exactly."""
    frame = np.zeros((400, 400, 3), np.uint8)
    frame[190:210, 180:210] = level
    return Clip(np.arange(2), [frame] * 2, np.array([[180.0, 190, 30, 20]] * 2))


def flight_clip(*, grey):
    frames = [x[..., 0] if grey else x for x in ThermalScenario(6, (320, 256)).frames()]
    return Clip(np.arange(6), frames, ThermalScenario(6, (320, 256)).truth().boxes)


def test_the_search_frame_is_up_to_199_frames_after_the_template():
    numbers = np.array([*range(0, 600, 3), 5000])
    clip, random = Clip(numbers, list(numbers), np.zeros((201, 4))), np.random.default_rng(0)
    pairs = [numbers[list(two_indices(random, clip))] for _ in range(2000)]
    gaps = {later - first for first, later in pairs if first != 597}
    assert (min(gaps), max(gaps)) == (3, 198)
    assert {later for first, later in pairs if first == 597} == {5000}


def test_a_published_pair_shows_its_box_and_a_negative_shows_another_sequence():
    random, clips = np.random.default_rng(0), [lit_clip(90), lit_clip(200)]
    pairs = [published_pair(random, clips) for _ in range(120)]
    assert np.mean([pair.present for pair in pairs]) == pytest.approx(0.7, abs=0.1)
    for pair in pairs:
        template, search = ((x[0] * 0.229 + 0.485) * 255 for x in (pair.template, pair.search))
        assert ((template.max() > 140) == (search.max() > 140)) == pair.present
        rows, columns = np.nonzero(search > search.max() / 2)
        if min(rows.min(), columns.min()) > 0 and max(rows.max(), columns.max()) < 255:
            shown = columns.mean(), rows.mean(), np.ptp(columns) + 1, np.ptp(rows) + 1
            assert pair.box * 256 == pytest.approx(shown, abs=3)


def test_generated_pairs_are_sound_and_follow_from_their_seed():
    def pairs(count):
        stills = [np.random.default_rng(1).integers(0, 255, (9, 300), np.uint8)]
        scenes = SceneGenerator(np.random.default_rng(5), [flight_clip(grey=True)], stills)
        return [scenes.pair() for _ in range(count)]

    made = pairs(200)
    assert all(np.isfinite(x.search).all() and np.isfinite(x.template).all() for x in made)
    assert np.mean([x.present for x in made]) == pytest.approx(0.7, abs=0.1)
    assert np.array_equal(pairs(3)[2].search, made[2].search)

    def detail(pair, x, y):
        return np.abs(pair.search[0, max(0, int(y) - 4) :, max(0, int(x) - 4) :][:8, :8]).max()

    present = [x for x in made if x.present]
    assert np.mean([detail(x, *x.box[:2] * 96) > 0.3 for x in present]) > 0.9


def test_the_loss_is_the_papers():
    """A box of 4 x 4 cells has a radius of 1, and so a deviation of a half."""
    score, sizes = torch.full((2, 1, 16, 16), 0.1), torch.full((2, 2, 16, 16), 0.25)
    score[:, 0, 8, 9] = 0.6
    maps = HeadOutputs(
        score, sizes, 0 * sizes, torch.zeros(2, 1, 16, 16), torch.tensor([[0, 1.0]] * 2)
    )
    boxes = torch.tensor([[0.5, 0.5, 0.25, 0.25]] * 2)
    terms = published_terms(maps, boxes, torch.tensor([True, False]))

    def miss(p, g=0):
        return -((1 - g) ** 4) * p**2 * math.log(1 - p)

    beside, corner = math.exp(-2), math.exp(-4)
    positive = -(0.9**2) * math.log(0.1) + miss(0.6, beside) + 3 * miss(0.1, beside)
    positive += 4 * miss(0.1, corner) + 247 * miss(0.1)
    assert {name: value.item() for name, value in terms.items()} == pytest.approx(
        {
            "giou": 2 * (1 - 3 / 5),
            "l1": 5 * 2 / 16,
            "centre": positive + miss(0.6) + 255 * miss(0.1),
            "mask": 0.25 * math.log(2) / 16,
            "presence": (math.log(1 + math.e) + math.log(1 + 1 / math.e)) / 2,
        },
        rel=1e-4,
    )


def test_the_small_network_learns(tmp_path):
    samples, losses = tasks.PairSource(lambda _: [flight_clip(grey=True)], [], 8, 0), []
    task = tasks.tracker_task(tasks.fresh_nano(0), samples, None, fresh=True)
    unseen = [task.batch(step) for step in range(1000, 1004)]
    for steps in (1, 40):
        train(task, TrainPlan(tmp_path / "run", "", steps), lambda _: None)
        losses.append(sum(task.loss(batch).item() for batch in unseen))
    assert losses[1] < 0.75 * losses[0]


def test_every_part_of_the_published_network_gets_a_gradient():
    net, clips = FocusTrack(), [flight_clip(grey=False)]
    task = tasks.tracker_task(net, tasks.PairSource(lambda _: clips, [], 1, 0), None, fresh=False)
    task.loss(task.batch(0)).backward()
    assert [name for name, x in net.named_parameters() if x.grad is None] == ["backbone.pos_embed"]
    assert list(task.rates.values()) == [4e-5, 4e-4, 4e-4, 4e-4]


def test_fine_tuned_weights_track(run, root, output, tmp_path):
    write_label_json(root / "c/IR_label.json", [[10, 10, 20, 20]])
    code, text, errors = run("train", "tracker", root, "-o", output, *QUICK, "--json")
    assert code == 0
    summary, scores = json.loads(text).values()
    assert (summary["trained_on"], summary["held_out"], summary["steps"]) == (["a"], ["b"], 4)
    assert [x["step"] for x in scores] == [0, 4]
    assert summary["kept_step"] == max(reversed(scores), key=lambda x: x["sa"])["step"]
    assert "Left out: c: has boxes on 1 of 24 frames" in errors
    assert not checkpoint_of(output).exists()
    assert run("track", root / "a", "-o", tmp_path / "out", "--weights", output)[0] == 0
    assert "Use --force" in run("train", "tracker", root, "-o", output, *QUICK)[2]
    assert run("train", "tracker", root / "a", "-o", output, "--minutes", "0.01", "--force")[0] == 0
    before, after = (load_nano(x, NANO_WEIGHTS).describe.weight for x in (NANO_WEIGHTS, output))
    assert 0 < (before - after).abs().max() < 0.02


def test_a_stopped_run_goes_on_to_the_same_weights(root, output, tmp_path):
    config, sequences = (
        TrackerTrainConfig(set_up(NANO), from_scratch=True, steps=6, batch_size=4),
        SequenceSet(root),
    )
    train_tracker(sequences, whole := tmp_path / "whole.safetensors", config, Quiet())
    with pytest.raises(KeyboardInterrupt):
        train_tracker(sequences, output, config, Quiet(stop_at=3))
    assert not output.exists()
    train_tracker(sequences, output, config, callback := Quiet())
    assert callback.steps == [3, 4, 5, 6]
    assert output.read_bytes() == whole.read_bytes()


def test_another_runs_checkpoint_is_not_taken_up(run, root, output):
    with pytest.raises(KeyboardInterrupt):
        train_tracker(
            SequenceSet(root), output, TrackerTrainConfig(set_up(NANO), steps=4), Quiet(stop_at=0)
        )
    assert "other data or options" in run("train", "tracker", root, "-o", output, *QUICK)[2]
    assert run("train", "tracker", root, "-o", output, *QUICK, "--force")[0] == 0


def test_the_best_checkpoint_is_kept_and_not_the_last(tmp_path):
    net, scores, seen = torch.nn.Linear(1, 1), iter([1, 5, 3, 2]), []

    def score():
        seen.append(net.weight.item())
        return next(scores)

    task = TrainTask(net, {net: 0.1}, lambda _: torch.ones(1), lambda x: net(x).sum(), score)
    state = train(
        task, TrainPlan(tmp_path / "run", "", 9, checks=3, score_start=True), lambda _: None
    )
    assert (state.scores, state.best_step) == ({0: 1, 3: 5, 6: 3, 9: 2}, 3)
    assert net.weight.item() == seen[1] != seen[-1]


def test_boxes_drawn_in_the_window_are_trained_on(root):
    (root / "a/IR_label.json").unlink()
    document = open_video(root)
    draw(document, 2, (9, 9, 8, 8))
    draw(document, 9, (16, 9, 8, 8))
    interpolate(document, 9)
    propose(document, 12, (20, 9, 8, 8))
    labelled = material.LabelledSequence.of(open_video(root, annotator=None))
    assert labelled.visible.tolist() == list(range(2, 10))


def test_a_set_too_large_for_memory_is_read_in_turns(root, monkeypatch):
    monkeypatch.setattr(material, "FRAME_BYTES", 9 * 320 * 256)
    labelled = [material.LabelledSequence.of(open_video(root, name)) for name in "abc"]
    pool = material.ClipPool(labelled, 0, grey=True, on_progress=None)
    turns = [[clip.numbers.tolist() for clip in pool.clips(step)] for step in (0, 999, 1000)]
    assert turns[0] == turns[1] != turns[2]
    assert [len(numbers) for numbers in turns[2]] == [3, 3, 3]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tracker", "focustrack"], "needs a weights file"),
        (["--tracker", "csrt"], "csrt cannot be trained"),
        (["--minutes", "0"], "minutes must be more than 0"),
        (["--backgrounds", "nowhere"], "nowhere: no images here"),
    ],
)
def test_what_cannot_be_trained_is_refused(run, root, output, options, cause):
    code, _, errors = run("train", "tracker", root, "-o", output, *options)
    assert code == 1
    assert cause in errors


def test_training_never_replaces_anything_but_its_own_weights(run, root):
    video = root / "a/IR.mp4"
    before = video.read_bytes()
    assert "Choose another name" in run("train", "tracker", root, "-o", video, "--force")[2]
    assert video.read_bytes() == before


def test_training_replaces_neither_its_starting_weights_nor_a_file_in_the_checkpoints_place(
    run, root, output
):
    shutil.copy(weights_of(set_up(NANO)), output)
    command = "train", "tracker", root, "-o", output, *QUICK, "--force"
    assert "an input" in run(*command, "--weights", output)[2]
    checkpoint_of(output).write_text("notes")
    assert "not a result" in run(*command)[2]
    assert checkpoint_of(output).read_text() == "notes"


def test_a_checkpoint_of_other_footage_with_the_same_labels_is_not_taken_up(run, root, output):
    config = TrackerTrainConfig(set_up(NANO), steps=4, batch_size=4)
    with pytest.raises(KeyboardInterrupt):
        train_tracker(SequenceSet(root), output, config, Quiet(stop_at=0))
    shutil.copy(root / "b/IR.mp4", root / "a/IR.mp4")
    assert "other data or options" in run("train", "tracker", root, "-o", output, *QUICK)[2]


@pytest.fixture
def train_on(run, output):
    def train_on(data, *options):
        """The sequences that it learnt from and chose on, and its notices."""
        quickest = "--steps", 1, "--batch-size", 2, "--force", "--json"
        code, text, notices = run("train", "tracker", data, "-o", output, *quickest, *options)
        assert code == 0, notices
        summary = json.loads(text)["summary"]
        return summary["trained_on"], summary["held_out"], notices

    return train_on


def lay_out(root, names):
    for name in names.split():
        shutil.copytree(root / "a", root.parent / "split" / name)
    return root.parent / "split"


def test_it_learns_from_train_chooses_on_val_and_never_opens_test(
    train_on, root, output, monkeypatch
):
    data = lay_out(root, "train/a train/b Validation/c test/d loose")
    link(data / "linked", data / "test/d")
    for side in ("train", "test"):
        noise_image(root.parent / f"stills/{side}/a.png")
    opened, plain_open = [], Path.open
    monkeypatch.setattr(Path, "open", lambda x, *a, **k: opened.append(x) or plain_open(x, *a, **k))
    *used, notices = train_on(data, "--backgrounds", root.parent / "stills")
    assert used == [["train/a", "train/b"], ["Validation/c"]]
    assert "Left out, being in no split: loose." in notices
    folders = {x.resolve().parent for x in opened}
    assert {data / "train/a", root.parent / "stills/train"} <= folders
    assert not {data / "test/d", root.parent / "stills/test"} & folders
    assert root.parent.name.encode() not in output.read_bytes()


@pytest.mark.parametrize(
    ("names", "below", "options", "used"),
    [
        ("train/a train/b test/c", "", [], [["train/a"], ["train/b"]]),
        ("a b test/c", "", [], [["a"], ["b"]]),
        ("training_data/train/a training_data/test/b", "", [], [["training_data/train/a"], []]),
        ("train/a test/b test/c", "test", [], [["b"], ["c"]]),
        ("test/a train/b", "", ["--no-by-split"], [["test/a"], ["train/b"]]),
    ],
)
def test_other_layouts_of_a_split(train_on, root, names, below, options, used):
    assert list(train_on(lay_out(root, names) / below, *options)[:2]) == used


@pytest.mark.parametrize("names", ["test/a", "val/a test/b"])
def test_a_split_with_no_train_is_refused(run, root, output, names):
    code, _, errors = run("train", "tracker", lay_out(root, names), "-o", output, *QUICK)
    assert (code, "--no-by-split" in errors) == (1, True)


def test_backgrounds_follow_a_projects_split(folder):
    for name, side in zip("abc", ("train", "test", "excluded"), strict=True):
        facts = ItemRecord(version=1, attributes={"split": side})
        Store.open(folder).item_file(f"{name}.png").write(facts)
    assert background_files(folder, print, by_split=True) == [folder / "a.png"]
    assert len(background_files(folder, print, by_split=False)) == 3


def test_the_command_trains_on_the_annotator_that_it_is_given(run, root, output):
    draw(open_video(root), 2, (9, 9, 8, 8))
    code, _, errors = run("train", "tracker", root, "-o", output, *QUICK, "--annotator", "kym")
    assert (code, "kym" in errors, output.exists()) == (1, True, False)
