"""What `skyloupe doctor` checks, but for the window. It uses no network."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal
from urllib.request import getproxies

import psutil

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.files import scratch_folder
from skyloupe.core.log import about, log_file
from skyloupe.core.shell import python_command
from skyloupe.core.user_folders import user_cache_folder, user_config_folder
from skyloupe.features.demo.project import demo_folder
from skyloupe.inference.devices import replace_torch_command
from skyloupe.inference.hub import cache_folder
from skyloupe.inference.hub_mirror import endpoint, without_login
from skyloupe.inference.inventory import known_models, missing_defaults
from skyloupe.inference.probes import Note, Probe, run_probes, torch_probes
from skyloupe.reports.batches import plain_json
from skyloupe.reports.results import Figures

_OPENCV = "opencv-contrib-python-headless"
_OPENCV_WHEELS = _OPENCV, "opencv-contrib-python", "opencv-python", "opencv-python-headless"
_LIBRARIES = "numpy", "scipy", "pillow", "huggingface-hub", "onnxruntime", "distributed"
_LITTLE_ROOM = 500e6


@dataclass(frozen=True, slots=True)
class Check:
    """The result of one check. A note is worth knowing, but nothing is broken."""

    name: str
    state: Literal["ok", "note", "fault"]
    detail: str
    fix: str | None = None
    path: Path | None = None


def check_installation(device: str | None = None) -> Iterator[Check]:
    yield Check("Version", "ok", about())
    memory = psutil.virtual_memory().total / 2**30
    yield Check("Machine", "ok", f"{os.cpu_count()} cores, {memory:.0f} GB of memory")
    yield Check("Libraries", "ok", _with_versions(_installed(_LIBRARIES)))
    yield _check_opencv()
    yield from check_in_child([Probe("Video", _try_video, reinstall("av"))])
    yield from check_in_child(torch_probes(device, _repair(replace_torch_command()), reinstall))
    yield _check_models()
    yield _check_downloads()
    # Downloads are only read once they are there, so a shared, read-only copy will do.
    yield _check_folder("Model folder", cache_folder(), "HF_HOME", needed=bool(missing_defaults()))
    for name, folder, kind in (
        ("Cache folder", user_cache_folder(), "CACHE"),
        ("Settings folder", user_config_folder(), "CONFIG"),
        ("Demo folder", demo_folder(), "DATA"),
        ("Log folder", log_file().parent, "STATE"),
    ):
        yield _check_folder(name, folder, f"XDG_{kind}_HOME")


def checks_json(checks: Sequence[Check]) -> Figures:
    counts = Counter(check.state for check in checks)
    summary = {"ok": counts["ok"], "notes": counts["note"], "faults": counts["fault"]}
    return plain_json(summary, map(asdict, checks))


def check_in_child(probes: Sequence[Probe]) -> Iterator[Check]:
    for probe, answer in run_probes(probes):
        if isinstance(answer, str):
            yield Check(probe.name, "ok", answer)
        elif isinstance(answer, Note):
            yield Check(probe.name, "note", answer.detail, answer.fix)
        else:
            yield Check(probe.name, "fault", str(answer), probe.fix)


def reinstall(packages: str, *, instead_of: str | None = None) -> str:
    """In two steps, since `--force-reinstall` would also replace the build of torch."""
    return _repair(
        python_command(f"-m pip uninstall -y {instead_of or packages}"),
        python_command(f"-m pip install {packages}"),
    )


def _repair(*commands: str) -> str:
    if getattr(sys, "frozen", False):
        return "Unpack the application again, all of it, into an empty folder."
    return "Run: " + "\nThen: ".join(commands)


def _installed(names: Sequence[str]) -> dict[str, str]:
    return {name: x.version for name in names for x in metadata.distributions(name=name)}


def _with_versions(packages: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in packages.items())


def _check_opencv() -> Check:
    import cv2

    wheels = _installed(_OPENCV_WHEELS)
    found = _with_versions(wheels) or cv2.__version__
    # The wheels share their files, so removing just one of them breaks the other.
    fix = reinstall(_OPENCV, instead_of=" ".join(wheels))
    if len(wheels) > 1:
        return Check("OpenCV", "fault", f"{found} overwrite each other's files", fix)
    if any("headless" not in name for name in wheels):
        return Check("OpenCV", "fault", f"{found} brings its own Qt, which upsets the window", fix)
    if not hasattr(cv2, "TrackerCSRT"):
        return Check("OpenCV", "fault", f"{found} lacks the CSRT and KCF trackers", fix)
    return Check("OpenCV", "ok", found)


def _try_video() -> str:
    import av

    reader, writer = (av.Codec("h264", mode).name for mode in ("r", "w"))
    return f"PyAV {av.__version__}, which reads {reader} and writes it with {writer}"


def _check_models() -> Check:
    models = known_models()
    if lost := [x.built_in for x in models if x.built_in and not x.built_in.is_file()]:
        return Check("Models", "fault", f"{lost[0]} is missing", "Install Skyloupe again.")
    here = ", ".join(model.name for model in models if model.path)
    if absent := [model.name for model in missing_defaults()]:
        detail = f"{here}. Not yet downloaded: {', '.join(absent)}"
        return Check("Models", "note", detail, "To work offline, run: skyloupe models --download")
    return Check("Models", "ok", f"{here}. Ready to work offline")


def _check_downloads() -> Check:
    try:
        detail = f"From {without_login(endpoint())}"
    except SkyloupeError as problem:
        return Check("Downloads", "fault", str(problem), "Run: skyloupe models --mirror none")
    proxies = getproxies()
    if proxy := proxies.get(endpoint().partition(":")[0]) or proxies.get("all"):
        detail += f". The proxy is {without_login(proxy)}"
    return Check("Downloads", "ok", detail)


def _check_folder(name: str, folder: Path, variable: str, *, needed: bool = True) -> Check:
    """Checks that a folder can be written. One that is not there yet is judged by its parent."""
    elsewhere = f", or set {variable} to another folder."
    lineage = folder.absolute(), *folder.absolute().parents
    holder = next((each for each in lineage if os.path.lexists(each)), folder)
    try:
        with scratch_folder(holder) as scratch:
            (scratch / "trial").write_bytes(b"trial")
        free = shutil.disk_usage(holder).free
    except OSError as error:
        detail = f"{folder} cannot be written ({cause_of(error)})"
        fix = f"Make {holder} a folder that you can write to{elsewhere}"
        return Check(name, "fault" if needed else "note", detail, fix, folder)
    if free < _LITTLE_ROOM:
        detail = f"{folder} has only {free / 1e6:.0f} MB free"
        return Check(name, "note", detail, f"Make room on that disk{elsewhere}", folder)
    return Check(name, "ok", str(folder), path=folder)
