"""The whole `track` command with the built-in tracker and with CSRT, start-up included.

python benchmarks/track_command.py SEQUENCES... [--runs N]
"""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

TRACKERS = "focustrack-nano", "csrt"


def seconds(sequences, tracker):
    with TemporaryDirectory() as output:
        words = "track", sequences, "-o", output, "--tracker", tracker
        start = perf_counter()
        subprocess.run([sys.executable, "-m", "skyloupe", *words], check=True, capture_output=True)
        return perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=1)
    options = parser.parse_args()
    print("| Set | focustrack-nano, s | CSRT, s | Ratio |")
    for path in options.sets:
        runs = [[seconds(path, name) for name in TRACKERS] for _ in range(options.runs)]
        ours, theirs = map(median, zip(*runs, strict=True))
        print(f"| {path.name} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
