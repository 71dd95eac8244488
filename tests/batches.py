"""Small inputs for the batch commands, and what becomes of them."""

import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image

from skyloupe.features.check import cache
from skyloupe.features.detection import search
from skyloupe.project.sequences.run_folder import RunFolder
from tests.flights import write_flight
from tests.footage import write_rows
from tests.segmenter_helpers import write_dataset
from tests.support import annotate, files_in

LENGTH = 16
COMMANDS = {
    "segment": "segment people/prompts.csv -o out",
    "check": "check people --from png",
    "predict": "predict people -o out",
    "track": "track flights -o out",
    "score masks": "score masks maps kim people/GT --project people --resize",
    "score tracks": "score tracks lost short flights",
}


def write_inputs(root):
    """Each command meets a bad file, too."""
    people = write_dataset(root / "people", "abc")
    annotate(root / "people", "kim", {"Imgs/a.png": people["Imgs/b.png"]})
    (root / "people/Imgs/d.png").write_bytes(b"no image")
    shutil.copy(root / "people/GT/a.png", root / "people/GT/d.png")
    rows = [f"{name},{x[0].box.left + 5},{x[0].box.top + 9}" for name, x in people.items()]
    (root / "people/prompts.csv").write_text("\n".join(["image,x,y", *rows[:2], "Imgs/d.png,1,1"]))
    (root / "maps").mkdir()
    for name, shape in (("a", (120, 160)), ("b", (60, 80))):
        noise = np.random.default_rng(0).integers(0, 140, shape, np.uint8)
        Image.fromarray(noise).save(root / f"maps/{name}.png")
    for seed, name in enumerate("abc"):
        boxes = write_flight(root / "flights" / name, LENGTH, seed=seed).truth().boxes.tolist()
        write_rows(root / f"lost/{name}.txt", boxes[:4] + [[1, 1, 9, 9]] * (LENGTH - 4))
        write_rows(root / f"short/{name}.txt", boxes[seed:])
    (root / "flights/b/IR.mp4").write_bytes(b"no video")
    return root


def outcome_of(run, name, *flags):
    """All that a command says and writes in the working folder, timings aside."""
    code, printed, warned = run(*COMMANDS[name].split(), "--json", *flags)
    report, files = json.loads(printed), {}
    for part in (report["summary"], *report["items"]):
        part.pop("seconds", None)
        part.pop("frames_per_second", None)
    for path, content in files_in(Path("out")).items():
        if path.suffix == ".jsonl":
            trace = RunFolder(Path("out")).read_trace(path.stem)
            files[path] = [
                msgspec.structs.replace(frame_result, seconds=0) for frame_result in trace
            ]
        elif path.parent.name != "times":
            files[path] = content
        path.unlink()
    for folder in (cache.FOLDER, search.FOLDER):  # or the next run would only resume
        shutil.rmtree(folder, ignore_errors=True)
    return code, report, warned, files


def tracked_through_a_kill(run, folder, generations, *flags):
    """The outcomes, and the lengths of the traces."""
    for seed, name in enumerate("abc"):
        write_flight(folder / "set" / name, LENGTH, seed=seed)
    for name in ("weights", f"kill-{generations}"):
        (folder / name).touch()
    command = "track", folder / "set", "-o", folder / "out", "--weights", folder / "weights"
    items = json.loads(run(*command, "--tracker", "killing", "--json", *flags)[1])["items"]
    assert not list(folder.glob("kill-*"))
    traces = RunFolder(folder / "out")
    return [(x["outcome"], len(traces.read_trace(x["sequence"]))) for x in items]
