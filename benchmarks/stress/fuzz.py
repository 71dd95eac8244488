"""Gives each parser spoilt files. Each must bring a result or our own error, within the caps."""

import os
import random
import resource
import signal
import time
import traceback
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks.stress import harness
from benchmarks.stress.mutations import mutate
from benchmarks.stress.samples import PARSERS
from skyloupe import SkyloupeError

MAX_SECONDS = 10  # of CPU, for one input
MAX_MEGABYTES = 2000  # above what the process held before; an image may have 250 megapixels


def feed(sample, root, seeds, keep, send):
    """Runs in a process of its own, which the kernel ends if an input takes too long."""
    root.mkdir(parents=True)
    files, read = sample(root)
    read()  # what is refused from the start would test nothing
    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # libtiff and libpng print their complaints
    room = int((harness.megabytes("VmSize") + 2 * MAX_MEGABYTES) * 10**6)
    resource.setrlimit(resource.RLIMIT_AS, (room, room))
    for seed in seeds:
        chance = random.Random(seed)
        valid = (path := chance.choice(files)).read_bytes()
        path.write_bytes(spoilt := mutate(valid, chance))
        os.utime(path, (later := time.time() + 1, later))
        send((seed, None))
        harness.forget_peak()
        memory, start = harness.megabytes(), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
        outcome = _outcome(read)
        signal.setitimer(signal.ITIMER_PROF, 0)
        seconds, memory = time.process_time() - start, harness.megabytes("VmHWM") - memory
        if memory > MAX_MEGABYTES:
            outcome = f"above {MAX_MEGABYTES} MB"
        if keep and outcome not in ("read", "refused"):
            Path(keep, f"{seed} {path.name}").write_bytes(spoilt)
        send((seed, (outcome, seconds, memory)))
        path.write_bytes(valid)


def _outcome(read):
    try:
        read()
    except SkyloupeError:
        return "refused"
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [x for x in frames if f"{os.sep}skyloupe{os.sep}" in x.filename] or frames
        places = " < ".join(f"{Path(x.filename).name}:{x.lineno}" for x in ours[:-4:-1])
        return f"{type(error).__name__} at {places}\n    {str(error)[:150]!r}"
    return "read"


def results_of(sample, scratch, seeds, keep):
    """Goes on in a new process after one has died."""
    while seeds:
        pid, messages = harness.fork(partial(feed, sample, scratch / seeds[0], seeds, keep))
        seed = result = None
        for seed, result in messages:
            if result:
                yield seed, *result
        if not (code := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])):
            return
        if seed is None:
            raise ChildProcessError("the valid files cannot be read")
        yield seed, f"above {MAX_SECONDS} s" if code == -signal.SIGPROF else f"exit {code}", 0, 0
        seeds = seeds[seeds.index(seed) + 1 :]


def stress(scratch, seed, inputs, only, keep):
    print("| Parser | Read | Refused | Faults | Slowest, s | Most memory, MB |")
    for name, samples in PARSERS.items():
        if only.lower() not in name.lower():
            continue
        seeds, results = [f"{name} {seed}-{number}" for number in range(inputs)], []
        for index, sample in enumerate(samples):
            results += results_of(sample, scratch, seeds[index :: len(samples)], keep)
        _, outcomes, seconds, memory = zip(*results, strict=True)
        counts = Counter(outcomes)
        read, refused = counts.pop("read", 0), counts.pop("refused", 0)
        print(
            f"| {name} | {read:,} | {refused:,} | {counts.total()} "
            f"| {max(seconds):.2f} | {max(memory):.0f} |"
        )
        kinds = {x[1].partition("\n")[0]: x[:2] for x in results[::-1] if x[1] in counts}
        yield from (f"input {first}: {fault}" for first, fault in kinds.values())


if __name__ == "__main__":
    harness.run(stress, __doc__, inputs=2000, only="", keep="")
