"""What is known of the GPU without the seconds that importing torch takes."""

import ctypes
import platform
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PCI_DEVICES = Path("/sys/bus/pci/devices")

_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"
_OUT_OF_MEMORY = re.compile(r"(CUDA|HIP|MPS)\b.{0,12} out of memory|_STATUS_ALLOC_FAILED")


@dataclass(frozen=True, slots=True)
class Card:
    name: str
    driver: str | None  # its version


def may_have_gpu() -> bool:
    """False only if torch cannot find one: there is no driver for NVIDIA, AMD or Apple."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    drivers = ("nvcuda.dll", "amdhip64.dll") if sys.platform == "win32" else ("libcuda.so.1",)
    return any(map(_loads, drivers)) or Path("/dev/kfd").exists()


def find_nvidia_card() -> Card | None:
    """The first card that NVIDIA's driver lists. On Linux, also one that has no driver."""
    with suppress(OSError, subprocess.SubprocessError):
        name, _, driver = _ask_driver().partition("\n")[0].rpartition(",")
        if name:
            return Card(name.strip(), driver.strip())
    for device in PCI_DEVICES.glob("*"):
        with suppress(OSError):
            vendor, kind = ((device / name).read_text().strip() for name in ("vendor", "class"))
            if vendor == _NVIDIA and kind.startswith(_DISPLAY_CLASS):
                return Card("NVIDIA card", None)
    return None


def is_out_of_gpu_memory(error: BaseException | None) -> bool:
    """Whether this error, or one that caused it, says so. Only some have a class of their own."""
    while error and not (isinstance(error, RuntimeError) and _OUT_OF_MEMORY.search(str(error))):
        error = error.__cause__
    return error is not None


def _ask_driver() -> str:
    command = "nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"
    no_console = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    return subprocess.run(
        command, capture_output=True, check=True, timeout=10, creationflags=no_console
    ).stdout.decode(errors="replace")


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
