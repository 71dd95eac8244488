"""How many mistakes in flights `skyloupe check` finds, and how many right frames it blames.

    python -m benchmarks.check_flights FLIGHTS

FLIGHTS holds Imgs/ and GT/ and, if it comes from `generated_flights`, people/, which gives the
tracks. It is checked as it is, and then once for each kind of mistake, planted in every 7th frame.
"""

import argparse
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator
from PIL import Image

from benchmarks.planted_mistakes import moved, warped
from skyloupe import Box, Instance, Mask, read_mask
from skyloupe.core import edits
from skyloupe.core.annotation import Origin, Source
from skyloupe.core.pieces import masks_by_label
from skyloupe.features.check import cache
from skyloupe.features.check.checker import Checker
from skyloupe.features.check.doubts import Reason
from skyloupe.inference.sam.engine import load_sam
from skyloupe.inference.sam.messages import SamModel
from skyloupe.media.picture import read_picture
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import ProjectDataset

People = dict[str, Mask]  # by track
APART = 7  # frames, so that no frame has two spoiled ones among those that it is compared with


def resized(people: People, frame: Box, random: Generator) -> People:
    """One mask's area is 2 to 3 times too large, or too small."""
    track, scale = random.choice(list(people)), random.uniform(2, 3) ** random.choice([-0.5, 0.5])
    mask = people[track]
    return people | {track: warped(mask, frame, scale * np.eye(2), np.array(mask.box.centre))}


def displaced(people: People, frame: Box, random: Generator) -> People:
    """One mask is 1.5 to 5 of its lengths away."""
    track, angle = random.choice(list(people)), random.uniform(0, 2 * np.pi)
    far = random.uniform(1.5, 5) * people[track].box.longer_side
    mask = moved(people[track], frame, far * np.cos(angle), far * np.sin(angle))
    return people | {track: mask or people[track]}


def swapped(people: People, _frame: Box, _random: Generator) -> People:
    return dict(zip(people, reversed(people.values()), strict=True))


def without_one(people: People, _frame: Box, random: Generator) -> People:
    gone = random.choice(list(people))
    return {track: mask for track, mask in people.items() if track != gone}


MISTAKES: dict[Reason, Callable[[People, Box, Generator], People]] = {
    Reason.SIZE_JUMP: resized,
    Reason.PLACE_JUMP: displaced,
    Reason.SWAPPED_TRACK: swapped,
    Reason.MISSING: without_one,
}


def people_in(flights: Path, item: str) -> People:
    name = f"{Path(item).stem}.png"
    if not (flights / "people").is_dir():
        return {"": mask} if (mask := read_mask(flights / "GT" / name)) else {}
    with Image.open(flights / "people" / name) as labels:
        found = masks_by_label(np.asarray(labels), Box.of_size(*labels.size))
    return {str(label): mask for label, mask in found.items()}


def save(project: Project, item: str, people: People) -> None:
    document = project.document(item, read_picture(project.path_of(item)).fingerprint)
    instances = tuple(
        Instance(mask=mask, class_name="person", origin=Origin(Source.BRUSH), track=track or None)
        for track, mask in people.items()
    )
    document.apply("annotate", edits.finish(replace(document.annotation, instances=instances)))


def results(flights: Path, scratch: Path, sam: SamModel) -> Iterator[str]:
    project = Project(shutil.copytree(flights / "Imgs", scratch / "frames"), annotator="kim")
    project.store.upgrade()  # tracks need format 2
    truth, random = {x: people_in(flights, x) for x in project.items}, np.random.default_rng(0)
    inner = [item for flight in project.flights.read() for item in flight.items[1:-1]]

    def reasons_with(changed: dict[str, People]) -> dict[str, list[Reason]]:
        for item, people in changed.items():
            save(project, item, people)
        checks = Checker(ProjectDataset.of(project), project.store).run(sam)
        found = {check.item: check.reasons for check in checks}
        for item in changed:
            save(project, item, truth[item])
        return found

    def blamed(found: dict[str, list[Reason]]) -> set[str]:
        return {item for item, reasons in found.items() if MISTAKES.keys() & reasons}

    clean = reasons_with(truth)
    yield f"{len(truth)} right frames: {sum(map(bool, clean.values()))} have a reason"
    yield f"  and {len(blamed(clean))} have one that comes from the flight"
    for start, (kind, plant) in enumerate(MISTAKES.items()):
        chosen = (x for x in inner[start::APART] if truth[x])
        frames = {x: read_picture(project.path_of(x)).frame for x in chosen}
        planted = {item: plant(truth[item], frame, random) for item, frame in frames.items()}
        if planted := {item: people for item, people in planted.items() if people != truth[item]}:
            found = reasons_with(planted)
            yield (
                f"{kind}: {sum(bool(found[x]) for x in planted)} of {len(planted)} have a reason, "
                f"{sum(kind in found[x] for x in planted)} have this one, and "
                f"{len(blamed(found) - blamed(clean) - planted.keys())} other frames are blamed"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("flights", type=Path)
    flights = parser.parse_args().flights
    with TemporaryDirectory() as scratch:
        cache.FOLDER = Path(scratch, "cache")
        for line in results(flights, Path(scratch), load_sam()):
            print(line)


if __name__ == "__main__":
    main()
