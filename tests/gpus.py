"""Stand-ins for a GPU, which the machines that run these tests may not have."""

import os
from itertools import count

import torch

CARD = "NVIDIA GeForce RTX 3060"


def fake_driver(folder, answer=f"echo '{CARD}, 551.23'"):
    """A PATH whose `nvidia-smi` runs this line of shell."""
    (program := folder / "nvidia-smi").write_text(f"#!/bin/sh\n{answer}\n")
    program.chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def run_out_of_memory(monkeypatch, owner, name, call=1):
    """Makes that call of a function fail as it does on a full GPU. All others are real."""
    real, calls = getattr(owner, name), count(1)

    def failing(*arguments, **options):
        if next(calls) == call:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, failing)
