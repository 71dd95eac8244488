"""The worker protocol, with real processes."""

import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path
from threading import Event

import psutil
import pytest

from skyloupe.core.errors import CancelledError
from skyloupe.media.decoding import ImageError
from skyloupe.project.changed_images import ImageChangedError
from skyloupe.workers.child import Child, ChildError, WorkerLostError
from skyloupe.workers.protocol import Priority


@pytest.fixture(scope="module")
def child():
    with closing(Child("test", low_priority=True)) as started:
        yield started


def echo(_server, value):
    return value


def clock(_server):
    return time.perf_counter_ns()


def throw(_server, error):
    raise error


def die(_server):
    os._exit(7)


def count_up(server):
    for number in count():
        server.emit(number)
        time.sleep(0.001)


def give_way_once(server):
    """Waits for an urgent request on its first run, and returns the time on its second."""
    if server.context != "interrupted":
        server.context = "interrupted"
        server.emit("started")
        while not server.urgent():
            time.sleep(0.001)
        raise CancelledError
    return clock(server)


def test_waiting_requests_are_served_by_priority_and_then_in_order(child):
    blocker = child.submit(count_up)
    order = Priority.BACKGROUND, Priority.PREVIEW, Priority.CLICK, Priority.PREVIEW
    calls = [child.submit(clock, priority=priority) for priority in order]
    blocker.cancel()
    times = [call.result() for call in calls]
    assert sorted(range(4), key=times.__getitem__) == [2, 1, 3, 0]


def test_an_interrupted_request_is_run_again(child):
    background = child.submit(give_way_once, priority=Priority.BACKGROUND)
    assert next(background.stream()) == "started"
    assert child.submit(clock).result() < background.result()


def test_threads_share_a_process_and_each_gets_its_own_large_answer(child):
    values = [bytes([number]) * 500_000 for number in range(40)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda x: child.submit(echo, x).result(), values)) == values


def test_a_stream_is_stopped_and_the_process_goes_on(child):
    stream = child.submit(count_up).stream(stop := Event())
    assert [next(stream), next(stream)] == [0, 1]
    stop.set()
    with pytest.raises(CancelledError):
        next(stream)
    assert child.submit(echo, 1).result() == 1


def test_errors_reach_the_caller(child):
    with pytest.raises(ImageError, match=r"^a\.png: damaged"):
        child.submit(throw, ImageError(Path("a.png"), "damaged")).result()
    with pytest.raises(ChildError, match=r"^It failed: no memory$"):
        child.submit(throw, RuntimeError("no memory"), failure="It failed").result()


def test_a_pickled_error_keeps_its_type_text_and_attributes():
    error = pickle.loads(pickle.dumps(ImageChangedError("changed", resized=True)))
    assert (type(error), str(error), error.resized) == (ImageChangedError, "changed", True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has priority classes")
def test_a_low_priority_child_is_nicer_than_its_parent(child):
    child.submit(clock).result()
    assert psutil.Process(child.process.pid).nice() == min(psutil.Process().nice() + 5, 19)


def test_a_death_fails_every_unanswered_call_but_no_answered_one():
    with closing(Child("test")) as child, ThreadPoolExecutor(2) as threads:
        answered = child.submit(echo, 1)
        calls = [child.submit(die, failure="It failed") for _ in range(2)]
        for future in [threads.submit(call.result) for call in calls]:
            assert isinstance(error := future.exception(), WorkerLostError)
            assert str(error) == "It failed: its process ended with exit code 7."
        assert answered.result() == 1


@pytest.mark.slow
def test_a_busy_child_exits_with_a_parent_that_is_killed():
    script = (
        "import os; from skyloupe.workers.child import Child; "
        f"from {__name__} import count_up; "
        "next(Child('test').submit(count_up).stream()); os._exit(3)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # The output ends only once the child, which shares it, has exited too.
    ended = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, timeout=120
    )
    assert ended.returncode == 3
