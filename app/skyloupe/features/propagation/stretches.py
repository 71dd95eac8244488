"""What `skyloupe carry` has to do: which given mask is carried through which frames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.pieces import masks_by_label, split_objects
from skyloupe.core.wording import first_and_more
from skyloupe.formats import mask_png
from skyloupe.formats.layouts.neighbours import truth_folders
from skyloupe.formats.layouts.pairing import pair
from skyloupe.formats.layouts.scan import scan_folder
from skyloupe.media.folders import folded, natural_order, output_stems
from skyloupe.media.output_guard import OutputGuard
from skyloupe.media.picture import read_frame
from skyloupe.project.flight_index import FlightIndex
from skyloupe.project.flights import Flight
from skyloupe.project.store import Store

MOST_PEOPLE = 200  # in one mask. More are noise, and would take days
_FRAGMENT = 0.2  # of its owner's area
_SPECK = 16  # it has fewer pixels than this, and the largest object this many times more


@dataclass(frozen=True, slots=True)
class Step:
    image: Path
    target: Path  # where its mask goes


@dataclass(frozen=True, slots=True)
class Stretch:
    """The frames that one given mask is carried through, in that order."""

    flight: str
    image: Path
    mask: Path
    people: tuple[Mask, ...]
    steps: tuple[Step, ...]
    must_overlap: bool  # since nothing else says that the photos are one flight


@dataclass(slots=True)
class CarryPlan:
    images: list[Path]  # flight by flight, in order
    stretches: list[Stretch] = field(default_factory=list)
    outdated: list[Path] = field(default_factory=list)  # results for frames that now have a mask
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def plan_carrying(images: Path, masks: Path, output: Path, project: Path | None) -> CarryPlan:
    """A given mask that cannot be used is a problem of the plan, and stops no other."""
    scan = scan_folder(images)
    names = [x for x in scan.images if not mask_png.has_provenance(images / x)]
    if not names:
        raise scan.no_images_error()
    store, paths = Store.open(images, project), [images / name for name in names]
    below = images.resolve().relative_to(store.media)
    items = {(below / name).as_posix(): images / name for name in names}
    targets = {x: output / f"{y}.png" for x, y in zip(paths, output_stems(paths), strict=True)}
    flights = FlightIndex(store, list(items)).read()
    plan = CarryPlan([items[item] for flight in flights for item in flight.items])
    plan.notices += scan.notices(of_unused=False)
    files = _pair_masks(images, names, masks, plan)
    _check_places(output, targets, list(files.values()))
    plan.outdated += (targets[x] for x in files if mask_png.has_provenance(targets[x]))
    people = {x: found for x, y in files.items() if (found := _read(x, y, plan)) is not None}
    unmarked = []
    for flight in flights:
        frames = [items[item] for item in flight.items]
        usable = [Step(x, targets[x]) for x in frames if x in people or x not in files]
        plan.stretches += _stretches_of(flight, usable, files, people)
        unmarked += [flight.title] * files.keys().isdisjoint(frames)
    if unmarked:
        plan.notices.append(f"{first_and_more(unmarked)}: no frame has a mask to carry.")
    guard = OutputGuard([*paths, *files.values()])
    for step in (step for stretch in plan.stretches for step in stretch.steps):
        guard.check(step.target, mask_png.has_provenance)
    return plan


def _pair_masks(
    images: Path, names: Sequence[str], masks: Path, plan: CarryPlan
) -> dict[Path, Path]:
    """The given mask of each frame that has one."""
    if masks.is_file():
        folder, listed = masks.parent, [masks.name]
    else:
        scan = scan_folder(folder := masks)
        listed = sorted(scan.masks or scan.images + scan.maps, key=natural_order)
    listed = [x for x in listed if not _is_below(folder / x, images, names)]
    if not listed:
        raise SkyloupeError(f"{masks}: there are no masks here. Give a PNG for at least one frame.")
    matches = pair(names, listed)
    if not matches:
        text = f"no mask is named like a frame (compare {listed[0]} with {names[0]})"
        raise SkyloupeError(f"{masks}: {text}")
    for name, (first, *others) in matches.items():
        if others:
            raise SkyloupeError(f"{masks}: {first} and {others[0]} are both masks of {name}.")
    if spare := sorted(set(listed) - {x for (x,) in matches.values()}, key=natural_order):
        plan.notices.append(f"{first_and_more(spare)}: no frame has this name, so it is not used.")
    return {images / name: folder / mask for name, (mask,) in matches.items()}


def _is_below(file: Path, images: Path, names: Sequence[str]) -> bool:
    """Whether a file is one of the frames, as when the masks lie among them."""
    real, root = file.resolve(), images.resolve()
    return real.is_relative_to(root) and real.relative_to(root).as_posix() in names


def _check_places(output: Path, targets: Mapping[Path, Path], masks: Sequence[Path]) -> None:
    if output.is_file():
        raise SkyloupeError(f"{output}: a file, where the folder of masks should go")
    truth = truth_folders(targets) | {folded(mask.parent) for mask in masks}
    taken = truth | {folded(image.parent) for image in targets}
    for place in {target.parent for target in targets.values()}:
        if folded(place) in taken:
            raise SkyloupeError(
                f"{place}: holds the frames or drawn masks, which carried ones would be taken "
                "for. Choose another folder."
            )


def _read(image: Path, path: Path, plan: CarryPlan) -> tuple[Mask, ...] | None:
    """The people in a given mask: its separate objects, label by label."""
    try:
        file, frame = mask_png.read(path), read_frame(image)
    except SkyloupeError as problem:
        plan.problems.append(str(problem))
        return None
    labels = file.values.positions
    parts = [file.mask] if labels is None else masks_by_label(labels, file.frame).values()
    people = tuple(person for part in parts for person in people_in(part))
    if file.frame != frame:
        sizes = (f"{each.width} × {each.height}" for each in (file.frame, frame))
        plan.problems.append("{}: it is {}, but its frame is {}".format(path, *sizes))
    elif len(people) > MOST_PEOPLE:
        plan.problems.append(f"{path}: has over {MOST_PEOPLE} separate objects, too many to carry")
    else:
        if warning := file.warning or ("" if people else "Is blank, so it has nobody to carry"):
            plan.notices.append(f"{path}: {warning}.")
        return people
    return None


def people_in(mask: Mask) -> list[Mask]:
    """The separate objects of a binary mask. Fragments join their owner, and specks are dropped."""
    people: list[Mask] = []
    objects = sorted(split_objects(mask), key=lambda each: -each.area)
    for part in objects[: 10 * MOST_PEOPLE]:
        for number, owner in enumerate(people):
            hull = owner.box.hull(part.box)
            if part.area < _FRAGMENT * owner.area and hull.area < 2 * owner.box.area:
                people[number] |= part
                break
        else:
            people += [part] * (part.area >= min(_SPECK, objects[0].area / _SPECK))
    return people


def _stretches_of(
    flight: Flight,
    steps: Sequence[Step],
    files: Mapping[Path, Path],
    people: Mapping[Path, tuple[Mask, ...]],
) -> Iterator[Stretch]:
    given = {number: len(people[x.image]) for number, x in enumerate(steps) if x.image in people}
    shares = pairwise([0, *cuts_between(given), len(steps)])
    for number, (start, end) in zip(given, shares, strict=False):
        image = steps[number].image
        for part in filter(None, (steps[start:number][::-1], steps[number + 1 : end])):
            yield Stretch(
                flight.title, image, files[image], people[image], tuple(part), not flight.is_flight
            )


def cuts_between(people: Mapping[int, int]) -> list[int]:
    """From the number of people on each given frame, where each later one's share begins.

    The nearer mask is the better guide, but not if it lacks somebody.
    """
    cuts = []
    for first, second in pairwise(people):
        if people[first] == people[second]:
            cuts.append((first + second) // 2 + 1)
        else:
            cuts.append(second if people[first] > people[second] else first + 1)
    return cuts
