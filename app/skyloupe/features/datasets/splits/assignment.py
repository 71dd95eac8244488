"""Giving each image a split so that nothing leaks: whole groups if possible, or else stretches."""

from bisect import bisect, insort
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.features.datasets.splits.leakage import LeakageGraph, LeakageGroup, count_returns
from skyloupe.formats.splits import EXCLUDED
from skyloupe.metrics.apportioning import apportion
from skyloupe.metrics.stretches import Cutter

_LEAST_FILLED = 0.25  # of the smaller splits' shares, which whole groups must be able to fill


class CannotSplitError(SkyloupeError):
    """No split without a leak gives every wanted split an image."""


@dataclass(frozen=True, slots=True)
class Assignment:
    splits: dict[str, str]  # of each image; it may be `EXCLUDED`
    groups: list[list[str]]
    leaks: list[LeakageGroup]  # only among images whose split was kept
    was_cut: bool


def assign_splits(
    graph: LeakageGraph,
    shares: Mapping[str, float],
    strata: Mapping[str, Sequence[Hashable]],
    *,
    seed: int = 0,
    kept: Mapping[str, str] | None = None,
    on_progress: OnProgress | None = None,
) -> Assignment:
    """Gives each image a split. Only those in `strata` count, and those in `kept` stay."""
    return _Assigner(graph, shares, strata, seed, kept or {}).run(on_progress)


class _Course:
    """The splits along one flight, as far as its images have any."""

    def __init__(self, images: Sequence[str], splits: Mapping[str, str]) -> None:
        self._places = {image: place for place, image in enumerate(images)}
        self._placed: list[tuple[int, str]] = []
        self._visited: set[str] = set()
        for image in images:
            self.add(image, splits.get(image, EXCLUDED))

    def add(self, image: str, split: str) -> None:
        if split != EXCLUDED:
            insort(self._placed, (self._places[image], split))
            self._visited.add(split)

    def allows(self, image: str, split: str) -> bool:
        """Whether the image can take the split without making the flight return to one."""
        after = bisect(self._placed, (self._places[image], ""))
        beside = [each for _, each in self._placed[max(0, after - 1) : after + 1]]
        return split in beside or (split not in self._visited and len(set(beside)) == len(beside))


class _Assigner:
    def __init__(
        self,
        graph: LeakageGraph,
        shares: Mapping[str, float],
        strata: Mapping[str, Sequence[Hashable]],
        seed: int,
        kept: Mapping[str, str],
    ) -> None:
        self._names, self._shares = list(shares), list(shares.values())
        self._wanted = [name for name in shares if shares[name]]
        self._strata = {x: each for x, each in strata.items() if kept.get(x) != EXCLUDED}
        self._seed, self._kept, self._splits = seed, kept, dict(kept)
        self._graph = graph = self._without_name_only_groups(graph)
        self._exposure = {image: each for each in graph.exposures for image in each}
        self._flights = {each[0]: each for each in graph.flights.values()}  # by their first image

    def run(self, on_progress: OnProgress | None) -> Assignment:
        groups = self._graph.groups
        counted = [group for group in groups if self._weight(group)]
        is_new = set(self._kept.values()) <= {EXCLUDED}
        must_fill = is_new and len(self._strata) > len(self._wanted)  # fewer are no dataset yet
        was_cut = must_fill and any(self._cut(group, counted) for group in self._to_cut(counted))
        if counted and not was_cut:
            self._apportion(counted)
        largest = self._names[self._shares.index(max(self._shares))]
        for group in groups:
            self._complete(group, largest)
        leaks = self._verify(on_progress)
        if must_fill and set(self._wanted) - {self._splits[image] for image in self._strata}:
            raise self._cannot_split()
        return Assignment(self._splits, groups, leaks, was_cut)

    def _without_name_only_groups(self, graph: LeakageGraph) -> LeakageGraph:
        """The graph without flights, if an earlier split has shuffled a numbered dataset."""
        for flight, images in graph.flights.items():
            if graph.is_only_numbering(flight) and count_returns(self._splits_of(images)):
                return replace(graph, shots=[replace(x, flight=None) for x in graph.shots])
        return graph

    def _apportion(self, groups: Sequence[list[str]]) -> None:
        """Places the groups that have no split yet. A divided group counts part by part."""
        parts, fixed = list[list[str]](), {}
        for group in groups:
            present = Counter(self._splits_of(group))
            commonest = max(present, key=present.__getitem__, default="")
            for split in present:
                fixed[len(parts)] = self._names.index(split)
                parts.append([x for x in group if self._splits.get(x, commonest) == split])
            if not present:
                parts.append(group)
        strata = [[self._strata[x] for x in part if x in self._strata] for part in parts]
        for row, chosen in enumerate(apportion(strata, self._shares, self._seed, fixed)):
            if row not in fixed:
                self._assign(parts[row], self._names[chosen])

    def _to_cut(self, groups: Sequence[list[str]]) -> list[list[str]]:
        """The groups to try cutting: all if they are too few, or one that is nearly all."""
        ranked, total = sorted(groups, key=self._weight, reverse=True), len(self._strata)
        if len(groups) < len(self._wanted):
            return ranked
        needed = _LEAST_FILLED * (1 - max(self._shares)) * total
        return ranked[:1] if total - self._weight(ranked[0]) < needed else []

    def _cut(self, group: list[str], groups: Sequence[list[str]]) -> bool:
        """Tries to cut a group into stretches. If it can, the others go whole to one split."""
        whole = [image for other in groups if other is not group for image in other]
        shots = self._along_flight(group)
        alone, options = self._cutter(shots), []
        for split_of_rest in self._wanted if whole else self._wanted[:1]:
            held = [self._weight(whole) * (name == split_of_rest) for name in self._names]
            cutter = replace(alone, held=held)
            options += [(round(cutter.error(cut), 6), cut, split_of_rest) for cut in cutter.cuts()]
        if not options:
            return False
        least = min(error for error, *_ in options)
        best = [option for option in options if option[0] == least]
        _, cut, split_of_rest = best[self._seed % len(best)]
        self._assign(whole, split_of_rest)
        for shot, split in cut.splits.items():
            self._assign(shots[shot], self._names[split])
        return True

    def _along_flight(self, group: list[str]) -> list[list[str]]:
        """The group's shots, by their time if no flight gives them an order."""
        times = {x.name: x.time for x in self._graph.shots if x.time and not x.flight}
        if all(image in times for image in group):
            group = sorted(group, key=times.__getitem__)
        shots = [self._exposure[image] for image in group if image == self._exposure[image][0]]
        return [shot for shot in shots if not all(image in self._kept for image in shot)]

    def _cutter(self, shots: Sequence[list[str]]) -> Cutter:
        numbers = {image: number for number, shot in enumerate(shots) for image in shot}

        def overlapping(stretch: Iterable[int]) -> set[int]:
            near = self._graph.overlapping(image for number in stretch for image in shots[number])
            return {numbers[image] for image in near if image in numbers}

        return Cutter([self._weight(shot) for shot in shots], overlapping, self._shares, held=[])

    def _complete(self, group: list[str], default: str) -> None:
        """Places the group's other images. In a divided group, each goes where it leaks nothing."""
        present = self._splits_of(group)
        if len(set(present)) <= 1:
            self._assign(group, present[0] if present else default)
            return
        previous = present[0]
        course_of: dict[str, _Course] = {}
        for flight in (self._flights[image] for image in group if image in self._flights):
            course_of |= dict.fromkeys(flight, _Course(flight, self._splits))
        for image in group:
            if image not in self._splits:
                split = self._safe_split(image, previous, course_of.get(image))
                for each in (x for x in self._exposure[image] if x not in self._splits):
                    self._splits[each] = split
                    if each in course_of:
                        course_of[each].add(each, split)
            if self._splits[image] != EXCLUDED:
                previous = self._splits[image]

    def _safe_split(self, image: str, previous: str, course: _Course | None) -> str:
        near = set(map(self._splits.get, self._graph.overlapping(self._exposure[image])))
        taken = [split for split in near if split and split != EXCLUDED]
        if len(taken) > 1:
            return EXCLUDED
        choices = taken or [previous, *self._names]
        return next((x for x in choices if not course or course.allows(image, x)), EXCLUDED)

    def _verify(self, on_progress: OnProgress | None) -> list[LeakageGroup]:
        """Excludes the images that leak, and returns the leaks among the kept ones.

        Without the excluded images, others become neighbours and are compared for the first time.
        """
        graph = self._graph
        while True:
            shots = [x for x in graph.shots if self._splits[x.name] != EXCLUDED]
            if len(shots) < len(graph.shots):
                graph = LeakageGraph.find(shots, on_progress)
            splits = {shot.name: self._splits[shot.name] for shot in shots}
            sizes, leaking = Counter(splits.values()), set[str]()
            flights = (leak.images for leak in graph.leaking_flights(splits))
            for images in (*graph.links.pairs, *flights):
                # The image in the smallest split stays, since that split needs it most.
                stays = min(images, key=lambda x: (x not in self._kept, sizes[splits[x]]))
                leaking.update(x for x in images if splits[x] != splits[stays])
            if not (leaking := leaking - set(self._kept)):
                return graph.leaks(splits)
            self._splits |= dict.fromkeys(leaking, EXCLUDED)

    def _cannot_split(self) -> CannotSplitError:
        wanted = ", ".join(self._wanted)
        group = max(self._graph.groups, key=len)
        text = tr(
            "No split was made, because it would leak. {count} images, from {first} to {last}, "
            "overlap or repeat each other so much that these splits cannot each get a view of "
            "their own: {wanted}. Add images of another place, or ask for fewer splits, as with "
            "the shares 80/0/20."
        )
        return CannotSplitError(
            text.format(count=f"{len(group):,}", first=group[0], last=group[-1], wanted=wanted)
        )

    def _assign(self, images: Sequence[str], split: str) -> None:
        for image in images:
            self._splits.setdefault(image, split)

    def _splits_of(self, images: Sequence[str]) -> list[str]:
        return [split for x in images if (split := self._splits.get(x, EXCLUDED)) != EXCLUDED]

    def _weight(self, images: Sequence[str]) -> int:
        return sum(image in self._strata for image in images)
