"""Installs the build of torch that fits this machine. It needs only the standard library and pip.

uv chooses the build, and fetches only torch and torchvision from PyTorch's index. pip fetches all
that they need, so the user's mirror serves most of the bytes.
"""

import argparse
import ast
import os
import subprocess
import sys
from urllib.request import getproxies

from skyloupe_models.gpus import find_nvidia_card

REQUIREMENTS = "torch>=2.11", "torchvision>=0.26"

_PIP = sys.executable, "-m", "pip"
_UV = sys.executable, "-m", "uv"
_IMPATIENT = {"UV_HTTP_RETRIES": "1", "UV_HTTP_TIMEOUT": "10"}


def choose_backend() -> str | None:
    """uv's name for the build, or None where the ordinary one fits."""
    if chosen := os.environ.get("UV_TORCH_BACKEND"):
        return chosen
    if (card := find_nvidia_card()) and card.driver:
        return "auto"
    # With Intel's graphics, "auto" would take a large build whose device Skyloupe does not use.
    return "cpu" if sys.platform == "linux" else None


def install(*, replace: bool) -> int:
    """Returns pip's exit code."""
    backend = choose_backend()
    if backend and _install_with_uv(backend, replace=replace):
        replace = False
    elif backend:
        print(
            "The build of torch that fits this machine could not be fetched from PyTorch's index, "
            "so pip installs the ordinary one. That has no CUDA on Windows, and takes several GB "
            "on Linux. docs/installing.md says how to replace it.",
            flush=True,
        )
    return subprocess.call([*_PIP, "install", *["--force-reinstall"] * replace, *REQUIREMENTS])


def _install_with_uv(backend: str, *, replace: bool) -> bool:
    if subprocess.call([*_PIP, "install", "--quiet", "uv>=0.9"]):
        return False
    print(f"Looking for the build of torch that fits this machine ({backend}).", flush=True)
    command = [*_UV, "pip", "install", "--python", sys.executable, "--no-cache", "--no-deps"]
    command += [f"--torch-backend={backend}", *["--reinstall"] * replace, *REQUIREMENTS]
    environment = _with_network_of_pip()
    # A blocked index shows in seconds. The download itself gets uv's usual patience.
    trial = subprocess.call([*command, "--dry-run", "--quiet"], env=environment | _IMPATIENT)
    return not (trial or subprocess.call(command, env=environment))


def _with_network_of_pip() -> dict[str, str]:
    """uv reads none of pip's settings, so it is given pip's proxy and certificates."""
    settings = _pip_settings()
    variables = {
        "HTTPS_PROXY": settings.get("proxy") or getproxies().get("https"),
        "SSL_CERT_FILE": settings.get("cert"),
        "UV_INSECURE_HOST": " ".join(settings.get("trusted-host", "").split()),
        "UV_SYSTEM_CERTS": "1",
    }
    return os.environ | {name: value for name, value in variables.items() if value}


def _pip_settings() -> dict[str, str]:
    listing = subprocess.run(
        [*_PIP, "config", "list"],
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ).stdout
    lines = [line.split("=", 1) for line in listing.splitlines() if "=" in line]
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")  # a later one wins, as in pip
        for key, value in lines
        if key.startswith(section)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Install the torch that fits this machine.")
    parser.add_argument("--replace", action="store_true", help="even if a torch is installed")
    sys.exit(install(replace=parser.parse_args().replace))


if __name__ == "__main__":
    main()
