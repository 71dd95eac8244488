"""Work for workers, some of which kills them. It loads no torch, so that they start quickly."""

import os
import signal
from pathlib import Path

import psutil

from tests.flights import Still


def install_killing_tracker(site):
    (info := site / "killing-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: killing\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[skyloupe.trackers]\nkilling = tests.kill_helpers:KillingTracker"
    )
    return site


class KillingTracker(Still):
    """In mid-sequence, kills the ancestor that a file beside its weights names."""

    def __init__(self, weights):
        super().__init__()
        self.folder = Path(weights).parent

    def go_wrong(self):
        for order in self.folder.glob("kill-*"):
            try:
                order.unlink()
            except FileNotFoundError:
                continue
            kill_ancestor(int(order.name.removeprefix("kill-")))


def kill_ancestor(generations):
    """0 is this process. It waits to follow, as its watch on its parent makes it do."""
    victim = [psutil.Process(), *psutil.Process().parents()][generations]
    assert victim.pid != int(os.environ["TESTS_PID"])
    victim.send_signal(signal.SIGKILL)
    signal.pause()


def square(generations, number):
    if number == 13:
        kill_ancestor(generations)
    return number**2


def torch_threads_of(_context, _item):
    import torch

    return torch.get_num_threads()
