"""Uses Skyloupe once from end to end: the window, SAM, carrying, tracking, training and export.

python packaging/smoke.py                  # as it is installed in this Python
python packaging/smoke.py dist/skyloupe    # a stand-alone build; on macOS, dist/Skyloupe.app

The application gets an empty environment, as with `env -i`, and an empty home outside the checkout,
with a space and Chinese letters in its name. It downloads the default models itself, and then works
offline. It needs a screen: on Linux, `xvfb-run` gives one.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from PIL import Image

import skyloupe

# The screen, the way to the network, and what Windows cannot start a program without.
_PASSED_ON = ("DISPLAY", "XAUTHORITY", "HF_", "SSL_CERT_", "HTTPS_PROXY", "SYSTEMROOT")
_PASSED_ON += ("WINE", "KMP_", "OMP_")  # for packaging/wine.sh
_PATIENCE_SECONDS = 600


def _commands(build: Path | None) -> tuple[list[str], list[str]]:
    """What starts a command, and what starts the window. On Windows, that has no console."""
    if build is None:
        windowed = shutil.which("pythonw", path=Path(sys.executable).parent) or sys.executable
        return [sys.executable, "-m", "skyloupe"], [windowed, "-m", "skyloupe"]
    folder = build / "Contents/MacOS" if build.suffix == ".app" else build
    if not (program := shutil.which("skyloupe", path=folder)):
        sys.exit(f"{build}: no application here. Build it with packaging/build_app.py.")
    return [program], [shutil.which("skyloupew", path=folder) or program]


class Application:
    def __init__(self, build: Path | None, home: Path) -> None:
        self.program, self.windowed = _commands(build)
        self.build, self.home = build, home
        places = "HOME", "USERPROFILE", "TEMP", "WIN_PD_OVERRIDE_LOCAL_APPDATA"
        self.environment = {
            **{name: x for name, x in os.environ.items() if name.upper().startswith(_PASSED_ON)},
            **dict.fromkeys(places, str(home)),
            "PATH": str(home / "nothing"),
            "USERNAME": "smoke",
        }

    def run(self, *words: str | Path) -> Any:
        result = subprocess.run(
            [*self.program, *words, "--json"],
            cwd=self.home,
            env=self.environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            timeout=_PATIENCE_SECONDS,
        )
        if result.returncode:
            sys.exit(f"FAILED: skyloupe {words[0]} gave {result.returncode}\n{result.stdout}")
        return json.loads(result.stdout)


def expect(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


def open_demo(app: Application, log: Path) -> None:
    """SAM is started, in a process of its own, only once the window shows an image."""
    window = psutil.Popen([*app.windowed, "demo"], cwd=app.home, env=app.environment)
    deadline, text = time.monotonic() + _PATIENCE_SECONDS, ""
    try:
        while not any(sign in text for sign in (": ready (", "WARNING SAM", "ERROR")):
            if window.poll() is not None or time.monotonic() > deadline:
                break
            time.sleep(0.5)
            with suppress(FileNotFoundError):
                text = log.read_text(encoding="utf-8")
        print(text, end="")
        expect(": ready (" in text and "ERROR" not in text, "the window opens, and SAM is ready")
        if app.build and sys.platform == "linux":
            family = [window, *window.children(recursive=True)]
            loaded = {Path(x.path) for process in family for x in process.memory_maps()}
            borrowed = [x for x in loaded if x.is_relative_to(sys.prefix)]
            expect(not borrowed, f"its {len(family)} processes load nothing from {sys.prefix}")
    finally:
        with suppress(psutil.NoSuchProcess):
            family = [window, *window.children(recursive=True)]
            window.kill()  # its workers follow it
            psutil.wait_procs(family, timeout=30)


def carry(app: Application, demo: Path) -> None:
    """Carries one person through three frames that show the same ground, a little further on."""
    for folder in ("flight", "first"):
        (app.home / folder).mkdir()
    with Image.open(demo / "Imgs/05_forest.jpg") as photo:
        for step in range(3):
            moved = photo.rotate(0, translate=(6 * step, 4 * step))
            moved.save(app.home / f"flight/{step}.jpg", quality=95)
    shutil.copy(demo / "GT/05_forest.png", app.home / "first/0.png")
    with Image.open(demo / "GT/05_forest.png") as first:
        first.rotate(0, translate=(12, 8)).save(truth := app.home / "last.png")
    app.run("carry", "flight", "first", "-o", "carried")
    iou = skyloupe.iou(*map(skyloupe.read_mask, (app.home / "carried/2.png", truth))) or 0
    expect(iou > 0.5, f"a mask is carried, with an IoU of {iou:.2f}")


def use_models(app: Application, demo: Path) -> None:
    image, truth = demo / "Imgs/05_forest.jpg", demo / "GT/05_forest.png"
    person = skyloupe.read_mask(truth)
    box = person.box
    row = f'"{image}",{box.left},{box.top},{box.width},{box.height}'
    (app.home / "prompts.csv").write_text(f"image,x,y,w,h\n{row}\n", encoding="utf-8")
    app.run("segment", "prompts.csv", "-o", "masks")
    iou = skyloupe.iou(skyloupe.read_mask(app.home / "masks" / truth.name), person) or 0
    expect(iou > 0.5, f"SAM makes a mask, with an IoU of {iou:.2f}")

    carry(app, demo)

    for tracker, least in (("focustrack-nano", 50), ("kcf", 0)):
        app.run("track", demo / "thermal", "-o", tracker, "--tracker", tracker)
        outputs = "--report", f"{tracker}.html", "--plots", f"{tracker}.pdf"
        accuracy = app.run("score", "tracks", tracker, demo / "thermal", *outputs)["summary"]["sa"]
        expect(accuracy > least, f"{tracker} tracks, with a state accuracy of {accuracy:.1f}")

    shutil.copytree(demo / "Imgs", app.home / "photos", ignore=shutil.ignore_patterns("walk_*"))
    app.run("predict", "photos", "-o", "maps")  # the flight has no true masks
    scores = app.run("score", "masks", "maps", demo / "GT", "--report", "maps.html")["summary"]
    found, people = scores["found"], scores["people"]
    expect(found > people / 2, f"the starter predicts, and finds {found} of {people} people")

    for kind, data in (("segmenter", demo / "GT"), ("tracker", demo / "thermal")):
        words = "-o", f"{kind}.safetensors", "--steps", "2", "--batch-size", "2"
        expect(app.run("train", kind, data, *words)["summary"]["steps"] == 2, f"a {kind} trains")
    exported = app.run("convert", demo / "GT", "coco", "--to", "coco")["items"]
    expect(all(x["outcome"] == "exported" for x in exported), "it exports COCO")


def main() -> None:
    parser = argparse.ArgumentParser(description="Test an installation or a stand-alone build.")
    parser.add_argument("build", type=Path, nargs="?", help="the build's folder, or the .app")
    build = parser.parse_args().build
    sys.stdout.reconfigure(errors="backslashreplace")
    with tempfile.TemporaryDirectory(prefix="skyloupe 测试 ", ignore_cleanup_errors=True) as home:
        app = Application(build and build.resolve(), Path(home))
        expect(app.run("models", "--download")["summary"]["ready_offline"], "it downloads models")
        app.environment["HF_HUB_OFFLINE"] = "1"
        checks = {check["name"]: check for check in app.run("doctor")["items"]}
        kind = "stand-alone" if build else "installed"
        expect(kind in checks["Version"]["detail"], "the doctor finds no fault")
        open_demo(app, Path(checks["Log folder"]["path"], "skyloupe.log"))
        use_models(app, Path(checks["Demo folder"]["path"]))


if __name__ == "__main__":
    main()
