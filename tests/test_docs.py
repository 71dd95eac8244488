"""The manual is checked against the product: its commands, flags, keys, links and examples."""

import inspect
import re
import shlex
from operator import attrgetter
from pathlib import Path

import pytest
import torch
import typer

import skyloupe
from skyloupe.cli.main import create_app
from skyloupe.core.translation import catalogue_file
from skyloupe.gui.commands.catalogue import COMMANDS
from skyloupe.gui.commands.keymap import Keymap
from tests.flights import write_flight
from tests.landscapes import ground, landscape, write_frames
from tests.support import LEFT_PERSON, annotate, write_masks

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def command_lines(page):
    lines = (x for block in blocks(page, "sh") for x in re.sub(r"\n +", " ", block).splitlines())
    return [line.partition("#")[0].strip() for line in lines if line.startswith("skyloupe ")]


def leaves(command, name=()):
    children = getattr(command, "commands", None)
    if not children:
        return {name: {x for each in command.params for x in each.opts + each.secondary_opts}}
    return {k: v for word, x in children.items() for k, v in leaves(x, (*name, word)).items()}


FLAGS = leaves(typer.main.get_command(create_app()))


def parse(line):
    words = tuple(line.split()[1:])
    name = next((words[:n] for n in (2, 1) if words[:n] in FLAGS), ("open",))
    return name, set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", line))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere_and_every_flag_exists(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(
                r"(?m)^#+ (.*)", text_of(page.parent / target if target else page)
            )
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings]
    for line in command_lines(page):
        name, flags = parse(line)
        assert flags <= FLAGS[name], line


def test_every_command_and_its_flags_are_in_the_manual():
    documented = {name: set() for name, _ in map(parse, command_lines("docs/commands.md"))}
    for name, flags in map(parse, command_lines("docs/commands.md")):
        documented[name] |= flags
    assert documented.keys() == FLAGS.keys()
    in_prose = set(re.findall(r"`(--[a-z-]+)", text_of("docs/commands.md")))
    for name, flags in FLAGS.items():
        long = {x for x in flags if x.startswith("--")} - {"--output"} - documented[name] - in_prose
        switches = {x for x in long if {f"--no-{x[2:]}", f"--{x[5:]}"} & documented[name]}
        assert long == switches, name


def test_the_page_of_keys_is_the_windows(qapp):
    keymap = Keymap()
    rows = re.findall(r"(?m)^\| `(.*)` \| (.*) \|$", text_of("docs/keys.md"))
    assert {text: keys.replace("` or `", " or ") for keys, text in rows} == {
        each.text.rstrip("…"): " or ".join(x for x in keymap[name] if x != "Return")
        for name, each in COMMANDS.items()
        if each.keys
    }


def test_the_public_api_is_what_the_manual_lists():
    listed = set(re.findall(r"(?m)^\| `(\w+)", text_of("docs/python.md")))
    assert listed == set(skyloupe.__all__)


def test_every_listed_argument_exists():
    calls = re.findall(r"(?m)^\| `([\w.]+)\((.*?)\)`", text_of("docs/python.md"))
    assert calls
    for name, arguments in calls:
        parameters = inspect.signature(attrgetter(name)(skyloupe)).parameters
        assert set(re.findall(r"(?:^|, )\*?(\w+)", arguments)) <= parameters.keys(), name


def test_the_table_of_models_is_the_commands():
    row = r"(?m)^\| \[?`([\w.-]+)`[^|]*\|[^|]*\|[^|]*\| ?([\d.]*) \|[^|]*\|$"
    rows = re.findall(row, text_of("docs/models.md"))
    assert {name: float(size) if size else None for name, size in rows} == {
        each["name"]: each["megabytes"] for each in skyloupe.models()["items"]
    }


@pytest.mark.slow
def test_the_python_examples_run(dataset, monkeypatch, capsys):
    monkeypatch.chdir(dataset.parent)
    annotate(dataset, "lee", {"Imgs/a.jpg": [LEFT_PERSON]})
    annotate(dataset, "kim", {"Imgs/a.jpg": [LEFT_PERSON]})
    Path("predictions").mkdir()
    Path("predictions/a.png").write_bytes((dataset / "GT/a.png").read_bytes())
    script, measures, module = blocks("docs/python.md", "python")
    exec(script, {})
    assert capsys.readouterr().out.split()[-2:] == ["1.0", "1.0"]
    assert skyloupe.read_mask("dataset/GT/a.png") == LEFT_PERSON
    truth = torch.eye(8)[None]
    exec(measures, {"net": lambda image: 20 * image - 10, "pairs": [(truth, truth)]})
    assert list(map(float, capsys.readouterr().out.split())) == pytest.approx([1, 1, 100])
    names = {"deep_map": torch.zeros(2, 512, 11, 11), "shallow_map": torch.zeros(2, 256, 22, 22)}
    exec(module, names)
    assert names["side_logits"].shape == (2, 1, 352, 352)


def test_the_examples_of_your_own_model_and_tracker_run(folder, monkeypatch, torch_threads):
    monkeypatch.chdir(folder.parent)
    exec(*blocks("docs/segmenters.md", "python"), {"torch": torch, "net": torch.nn.Conv2d(3, 1, 1)})
    assert skyloupe.Predictor("mine.pt2").predict(folder / "a.png").shape == (120, 160)
    exec(blocks("docs/running-trackers.md", "python")[0], names := {})
    (tracker := names["Still"]()).start(None, (1, 2, 3, 4))
    assert tracker.update(None).box == (1, 2, 3, 4)


def test_the_way_from_a_video_to_a_dataset(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_frames(Path("flight.mp4"), [ground(number // 10) for number in range(70)])
    first, *rest = map(shlex.split, command_lines("docs/datasets.md"))
    assert run(*first[1:])[0] == 0
    annotate(Path("frames"), "kim", {x.name: [LEFT_PERSON] for x in Path("frames").glob("*.jpg")})
    assert [run(*words[1:])[0] for words in rest] == [0] * len(rest)
    assert len(list(Path("dataset/train/Edge").iterdir())) == 3


@pytest.mark.parametrize(
    ("page", "made"),
    [("docs/segmenters.md", "maps/0.png"), ("docs/running-trackers.md", "results/0.txt")],
)
@pytest.mark.slow
def test_the_examples_of_training(run, tmp_path, monkeypatch, torch_threads, page, made):
    monkeypatch.chdir(tmp_path)
    for number in range(5):
        landscape(Path(f"FOLDER/Imgs/{number}.jpg"), number)
        write_masks(Path("FOLDER/GT"), **{str(number): LEFT_PERSON})
    landscape(Path("OTHER_FOLDER/0.jpg"), 9)
    for name in ("SEQUENCES/0", "SEQUENCES/1", "OTHER_SEQUENCES/0"):
        write_flight(Path(name), 24)
    lines = [x.replace("--minutes 10", "--steps 1") for x in command_lines(page)]
    assert [run(*shlex.split(line)[1:])[0] for line in lines] == [0, 0]
    assert Path(made).is_file()


@pytest.mark.parametrize("page", ["README", "docs/tutorial"])
def test_a_chinese_page_has_the_figures_keys_and_buttons_of_the_product(page):
    def facts(text):
        prose = re.sub(r"\]\([^)]*\)", "", text.partition("\n## Manual")[0])
        return set(re.findall(r"\d+(?:[.,]\d+)+|\d\d+|(?:Ctrl|Shift)\+[\w+]+", prose, re.ASCII))

    chinese = text_of(f"{page}.zh-CN.md")
    assert facts(chinese.partition("\n## 手册")[0]) == facts(text_of(f"{page}.md"))
    catalogue = catalogue_file("zh_CN").read_text(encoding="utf-8")
    names = [x for bold in re.findall(r"\*\*(.+?)\*\*", chinese) for x in bold.split(" › ")]
    buttons = {x for x in names if not x.isascii()} - {"拖动"}
    assert [x for x in buttons if not re.search(f'"{re.escape(x)}(\\(&.\\))?"', catalogue)] == []
