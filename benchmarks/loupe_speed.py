"""Time from a click to a mask, for the loupe beside the whole frame, through the SAM process.

python benchmarks/loupe_speed.py CLICKS.csv [--images 12]
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import median
from time import perf_counter

from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe.candidates import Candidate
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.formats import prompt_csv
from skyloupe.inference.sam.remote import RemoteSam
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture


def timed(loupe: Loupe, prompt: Prompt, previous: Candidate | None = None):
    """Seconds to the first mask and to the settled one, and that mask."""
    start = perf_counter()
    arrivals = [(perf_counter() - start, each) for each in loupe.propose(prompt, previous)]
    return arrivals[0][0], arrivals[-1][0], arrivals[-1][1].best


def measure(loupe: Loupe, prompt: Prompt) -> dict[str, float]:
    first, settled, best = timed(loupe, prompt)
    (click,) = prompt.clicks
    further, _, _ = timed(loupe, prompt.with_click(Click(click.x, max(0, click.y - 4))), best)
    # The windows are encoded now, as after a rest of the cursor; the hand slips a little.
    rested, _, _ = timed(loupe, Prompt((Click(max(0, click.x - 2), click.y),)))
    return {
        "first mask": first,
        "settled mask": settled,
        "further click": further,
        "click after a rest": rested,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clicks", type=Path)
    parser.add_argument("--images", type=int, default=12)
    parser.add_argument("--model", default="tiny")
    parser.add_argument("--device")
    options = parser.parse_args()
    sam = RemoteSam(options.model, options.device)
    info = sam.wait_until_ready()
    seconds = defaultdict(lambda: defaultdict(list))
    for row in prompt_csv.read(options.clicks)[: options.images]:
        display = Display(read_picture(row.image))
        for whole in (False, True):
            loupe = Loupe(sam, display, whole_frame=whole)
            for name, value in measure(loupe, row.prompt(display.picture.frame)).items():
                seconds[name][whole].append(value)
    sam.close()
    print(f"Median seconds, {info.name}, {info.device}")
    print(f"{'':<20}{'loupe':>7}{'whole':>7}{'ratio':>7}{'slowest loupe':>15}")
    for name, runs in seconds.items():
        ours, peer = median(runs[False]), median(runs[True])
        print(f"{name:<20}{ours:7.2f}{peer:7.2f}{peer / ours:7.1f}{max(runs[False]):15.2f}")


if __name__ == "__main__":
    main()
