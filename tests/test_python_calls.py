"""Every command has a Python call, which takes its options and gives its JSON."""

import inspect
import json
import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image

import skyloupe
from skyloupe.cli.main import create_app
from skyloupe.core.tracking import TrackerSettings
from tests.flights import write_flight
from tests.landscapes import ground, landscape, write_frames
from tests.support import LEFT_PERSON, files_in, write_masks

WINDOW = {"open", "demo"}
OTHER_NAMES = {
    "check": "check_masks",
    "correct": "start_correction",
    "audit start": "start_audit",
    "audit list": "list_audits",
    "audit pack": "pack_audit",
    "audit unpack": "unpack_audit",
    "audit hand-in": "hand_in_audit",
    "audit import": "import_audit",
    "audit report": "score_audit",
    "team assign": "assign",
    "team pack": "pack_team_work",
    "team import": "import_team_work",
}
OTHER_KEYWORDS = {
    "audit unpack": {"output": "folder"},
    "team assign": {"nobody": "to"},
    "track": {field.name: "settings" for field in fields(TrackerSettings)},
}
FORMS_OF_THE_JSON = {"json", "csv", "report", "failures"}


def commands(group, name=""):
    if not hasattr(group, "commands"):
        return {name.strip(): group}
    return {k: v for x, y in group.commands.items() for k, v in commands(y, f"{name} {x}").items()}


COMMANDS = commands(typer.main.get_command(create_app()))


def call_of(name):
    return getattr(skyloupe, OTHER_NAMES.get(name, name.replace(" ", "_")))


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - WINDOW))
def test_a_call_takes_each_option_of_its_command(name):
    options = {x.name for x in COMMANDS[name].params if x.param_type_name == "option"}
    keywords = set(inspect.signature(call_of(name)).parameters)
    keywords |= {x.name for x in COMMANDS[name].params if x.multiple and f"{x.name}s" in keywords}
    if not options & {"output", "plots", "card"} and name != "convert":
        options -= {"force"}  # it is only for --csv and --report
    wanted = {OTHER_KEYWORDS.get(name, {}).get(x, x) for x in options - FORMS_OF_THE_JSON}
    assert wanted - keywords == set()


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(5):
        landscape(Path(f"set/Imgs/{number}.jpg"), number)
        write_masks(Path("set/GT"), **{str(number): LEFT_PERSON})
    Path("clicks.csv").write_text("image,x,y\nset/Imgs/0.jpg,15,20\n")
    write_frames(Path("flight.mp4"), [ground(number) for number in range(3)])


def without_times(value):
    if isinstance(value, dict):
        timed = "seconds", "minutes", "frames_per_second", "export"
        return {key: without_times(each) for key, each in value.items() if key not in timed}
    return list(map(without_times, value)) if isinstance(value, list) else value


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "source", "output", "options"),
    [
        ("frames", "flight.mp4", "frames", {"every": 2}),
        ("split", "set", "dataset", {"to": "coco", "seed": 3}),
        ("segment", "clicks.csv", "masks", {}),
        ("predict", "set/Imgs/0.jpg", "maps", {"scale": 2}),
        ("find", "set/Imgs/0.jpg", "found", {"person_size": 60}),
        ("track", "videos", "results", {"tracker": "kcf"}),
        ("train segmenter", "set", "a.safetensors", {"steps": 1, "batch_size": 2}),
        ("train tracker", "videos", "a.safetensors", {"steps": 1, "batch_size": 2}),
    ],
)
def test_a_call_writes_and_returns_what_its_command_does(
    run, inputs, torch_threads, name, source, output, options
):
    if source == "videos":
        write_flight(Path("videos/a"), 24)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    code, text, _ = run(*name.split(), source, "-o", f"out/{output}", "--json", *flags)
    written = files_in(Path("out"))
    shutil.rmtree("out")
    found = call_of(name)(source, f"out/{output}", **options)
    assert (code, without_times(found)) == (0, without_times(json.loads(text)))
    assert files_in(Path("out")).keys() == written.keys() != set()


def test_the_list_of_models_is_the_commands(run):
    assert skyloupe.models("tiny") == json.loads(run("models", "tiny", "--json")[1])


def test_stats_writes_a_card_and_replaces_none_unasked(inputs):
    assert skyloupe.stats("set", card="card.md")["summary"]["images"] == 5
    with pytest.raises(skyloupe.SkyloupeError, match=r"card\.md: already exists"):
        skyloupe.stats("set", card="card.md")


@pytest.mark.slow
def test_the_models_give_the_same_for_an_array_as_for_its_file(inputs):
    file, sam, predictor = "set/Imgs/0.jpg", skyloupe.Sam(), skyloupe.Predictor()
    rgb, box = np.asarray(Image.open(file)), skyloupe.Box(20, 20, 50, 60)
    assert sam.segment(rgb, box=box) == sam.segment(file, box=box) != skyloupe.Mask()
    assert np.array_equal(predictor.predict(rgb.transpose(2, 0, 1) / 255), predictor.predict(file))
    with pytest.raises(skyloupe.SkyloupeError, match=r"^The image: a prompt is outside"):
        sam.segment(rgb, points=np.array([[-0.5, 9]]))
