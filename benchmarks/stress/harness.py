"""What the scripts share: their options, a scratch folder, child processes and the exit code."""

import argparse
import faulthandler
import os
import pickle
import sys
import tempfile
import traceback
from pathlib import Path


def run(stress, description, **defaults):
    """`stress(scratch, **options)` prints its figures and yields its failures."""
    parser = argparse.ArgumentParser(description=description)
    for name, default in {"seed": 0, **defaults}.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options, failures = vars(parser.parse_args()), 0
    faulthandler.enable()
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    with tempfile.TemporaryDirectory(prefix="skyloupe-stress-") as scratch:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        for kind in ("CONFIG", "DATA", "STATE"):
            os.environ[f"XDG_{kind}_HOME"] = f"{scratch}/{kind.lower()}"
        try:
            for failure in stress(Path(scratch), **options):
                failures += 1
                print(f"FAILED: {failure}")
        finally:
            sys.excepthook = sys.__excepthook__  # a window's driver collects errors silently
    print(f"Failures: {failures}")
    sys.exit(bool(failures))


def fork(work):
    """Runs `work(send)` in a copy of this process. Gives its pid and what it sends, to its end."""
    reading, writing = os.pipe()
    if pid := os.fork():
        os.close(writing)
        return pid, _messages(reading)
    try:
        work(lambda message: os.write(writing, pickle.dumps(message)))
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _messages(pipe):
    with os.fdopen(pipe, "rb") as stream:
        while stream.peek(1):
            yield pickle.load(stream)


def forked(work):
    """The result of `work()`, with the time and memory of a process of its own."""
    pid, messages = fork(lambda send: send(work()))
    results = list(messages)
    if status := os.waitpid(pid, 0)[1]:
        raise ChildProcessError(f"ended with code {os.waitstatus_to_exitcode(status)}")
    return results[0]


def forget_peak():
    Path("/proc/self/clear_refs").write_text("5")


def megabytes(field="VmRSS"):
    """`VmHWM` is the peak, and `VmSize` the address space."""
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) / 1000
