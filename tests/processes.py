"""The real command in a process of its own, with a home of its own."""

import os
import subprocess
import sys

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's folders or tools")


def environment_in(home, **variables):
    kept = {x: y for x, y in os.environ.items() if not x.startswith(("XDG_", "HF_", "ORT_"))}
    places = dict.fromkeys(("HOME", "USERPROFILE", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), home)
    return {x: str(y) for x, y in (kept | places | {"PYTHONUTF8": 1} | variables).items()}


def python(home, *words, **variables):
    command = [sys.executable, *map(str, words)]
    environment = environment_in(home, **variables)
    return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")


def skyloupe(home, *words, **variables):
    return python(home, "-m", "skyloupe", *words, **variables)


def skyloupe_unread(home, *words):
    """With both its outputs piped to a program that has ended."""
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        command = [sys.executable, "-m", "skyloupe", *map(str, words)]
        subprocess.run(command, env=environment_in(home), stdout=pipe, stderr=pipe)


def crash(_server):
    os.abort()


def fetch(_server, model):
    return model.fetch()
