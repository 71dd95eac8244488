"""Carrying the first mask through flights, beside two baselines and the time of whole-frame SAM.

    python benchmarks/carry.py DATASET... [--runs carry correlation camera whole]

A DATASET holds Imgs/ and GT/ with frames named <flight>_<number>, and the first masks in first/.
The run `camera` moves the first mask with the ground. `correlation` then moves it to the place
nearby that is most like it. `whole` only times a box prompt on the whole frame, in torch.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import fmean
from time import perf_counter, process_time

import numpy as np
import psutil

from skyloupe import Mask, iou, read_mask
from skyloupe.core.mask import union
from skyloupe.core.prompt import Prompt
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.features.propagation.carrier import Carrier
from skyloupe.features.propagation.course import Course, Frame
from skyloupe.features.propagation.stretches import people_in
from skyloupe.features.propagation.template import Template
from skyloupe.inference.sam.engine import SamEngine, load_sam
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture
from skyloupe.metrics.camera import Motion, landmarks_of, motion_between

TIMED_WHOLE_FRAMES = 4


def carry(first: Display, people: list[Mask], frames: Iterator[Display]) -> Iterator[Mask]:
    carrier = Carrier(sam())
    carrier.advance(first, {str(number): mask for number, mask in enumerate(people)})
    for display in frames:
        yield union(result.mask for result in carrier.advance(display).values())


def camera(first: Display, people: list[Mask], frames: Iterator[Display]) -> Iterator[Mask]:
    for course in courses(first, union(people), frames):
        yield course.camera.move_mask(course.mask)


def correlation(first: Display, people: list[Mask], frames: Iterator[Display]) -> Iterator[Mask]:
    templates = {person: Template(first, person) for person in people}

    def found(person: Mask, course: Course) -> Mask:
        place, box = course.camera.move_point(person.box.centre), course.frame.box
        region = box.around([place], 3 * person.box.longer_side)
        turn = course.camera.linear_at(person.box.centre)
        best = region and templates[person].lookalikes(course.frame.display, region, turn, 1)
        if not best:
            return Mask()
        shift = np.eye(3)
        shift[:2, 2] = np.subtract(best[0], place)
        return course.camera.then(Motion(shift, box)).move_mask(person)

    for course in courses(first, union(people), frames):
        yield union(found(person, course) for person in people)


def courses(first: Display, mask: Mask, frames: Iterator[Display]) -> Iterator[Course]:
    course = Course(Frame(first, landmarks_of(first.picture.rgb)), mask)
    for display in frames:
        frame = Frame(display, landmarks_of(display.picture.rgb))
        course.move_to(frame, motion_between(course.frame.landmarks, frame.landmarks))
        yield course


@cache
def sam() -> SamEngine:
    return load_sam()


def measure(run, dataset: Path) -> str:
    ious, painted, memory, count = [], [], defaultdict(list), 0
    clocks = np.array([perf_counter(), process_time()])
    for given in sorted((dataset / "first").glob("*.png")):
        first, *rest = sorted(dataset.glob(f"Imgs/{given.stem.rpartition('_')[0]}_*"))
        people, frames = people_in(read_mask(given)), (Display(read_picture(x)) for x in rest)
        masks = run(Display(read_picture(first)), people, frames)
        for number, (image, mask) in enumerate(zip(rest, masks, strict=True)):
            if truth := read_mask(dataset / "GT" / f"{image.stem}.png"):
                ious.append(iou(mask, truth))
            else:
                painted.append(bool(mask))
            memory[2 * number // len(rest)].append(psutil.Process().memory_info().rss / 1e6)
        count += len(people) * len(rest)
    wall, cpu = ([perf_counter(), process_time()] - clocks) / count
    return (
        f"IoU {fmean(ious):.3f} on {len(ious)} frames; {sum(painted)} of {len(painted)} empty "
        f"frames painted; {wall:.2f} s ({cpu:.2f} CPU s) for each person and frame; at most "
        f"{max(memory[0]):.0f} MB early in a flight, and {max(memory[1]):.0f} MB late"
    )


def time_whole_frames(dataset: Path) -> str:
    engine, times = SamEngine(int8=False), []
    for image in sorted(dataset.glob("Imgs/*"))[: TIMED_WHOLE_FRAMES + 1]:
        clocks, display = np.array([perf_counter(), process_time()]), Display(read_picture(image))
        Loupe(engine, display, whole_frame=True).segment(Prompt(box=display.picture.frame))
        times.append([perf_counter(), process_time()] - clocks)
    return "{:.2f} s ({:.2f} CPU s) for each frame".format(*np.mean(times[1:], axis=0))


def main() -> None:
    runs = {run.__name__: run for run in (carry, correlation, camera)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--runs", nargs="+", choices=[*runs, "whole"], default=[*runs, "whole"])
    options = parser.parse_args()
    sam()
    for name in options.runs:
        for dataset in options.datasets:
            figures = measure(runs[name], dataset) if name in runs else time_whole_frames(dataset)
            print(f"{name} on {dataset.name}: {figures}", flush=True)


if __name__ == "__main__":
    main()
