"""How far annotators agree, image by image and over a set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from statistics import fmean

from skyloupe.core.errors import SkyloupeError, UnassignedError, UnfinishedError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import english, join_text, tr, tr_n
from skyloupe.features.agreement.cases import comparable, find_cases, measured, read_layer_masks
from skyloupe.features.comparison.layers import Layer, LayerMask
from skyloupe.features.comparison.project_layers import AnnotatorLayer
from skyloupe.features.comparison.rows import (
    ImageResult,
    Row,
    match_rows,
    no_match_error,
    summarise_groups,
)
from skyloupe.media.folders import natural_order
from skyloupe.media.frame_origin import read_origin
from skyloupe.metrics.averages import bootstrap_interval, mean_of
from skyloupe.metrics.masks import DEFAULT_TOLERANCE, boundary_f, dice, iou, shift_iou
from skyloupe.project.audit_record import AuditRecord
from skyloupe.project.flights import FLIGHT, group_flights
from skyloupe.project.project import Project
from skyloupe.reports.results import ComparisonResult, Figures, split_problems

Pair = tuple[Layer, Layer]

MEASURES = "iou", "dice", "boundary_f", "outline_iou", "shift_iou"
COUNTS = "matched", "only_first", "only_second"


@dataclass(eq=False)
class ComparedImage(ImageResult):
    problems: dict[Layer, SkyloupeError] = field(default_factory=dict)
    pairs: dict[Pair, Figures] = field(default_factory=dict)  # `MEASURES` and `COUNTS`
    people: int = 0
    missed: int = 0  # people whom at least one annotator left out
    disputes: frozenset[str] = frozenset()  # the keys of the cases that need a verdict
    class_differs: int | None = None  # people given different classes; None if there are no classes
    boxed: bool = False  # somebody gave only boxes, so boxes were compared
    flight: str | None = None  # its title

    @property
    def faults(self) -> list[SkyloupeError]:
        """The problems that somebody should put right."""
        return [x for x in self.problems.values() if not isinstance(x, UnassignedError)]

    def mean(self, measure: str) -> float | None:
        return mean_of(figures[measure] for figures in self.pairs.values())


@dataclass(frozen=True, eq=False)
class Agreement(ComparisonResult):
    layers: Sequence[Layer]
    images: list[ComparedImage]
    tolerance: int
    seed: int
    overall: Figures
    by_pair: dict[Pair, Figures]
    by_annotator: dict[Layer, Figures]  # each one's agreement with all the others
    by_group: dict[str, dict[str, Figures]]  # by size, by each attribute and by flight
    audit: AuditRecord | None = None
    is_reviewed: bool = False  # the audit's masks were corrected after hand-in
    after_review: "Agreement | None" = None  # the later result, if blind masks have changed

    @property
    def current(self) -> "Agreement":
        """The comparison of the masks as they are now."""
        return self.after_review or self

    @property
    def blind_figures(self) -> Figures:
        return dict.fromkeys(self.overall) if self.is_reviewed else self.overall

    @property
    def reviewed_figures(self) -> Figures | None:
        return self.current.overall if self.current.is_reviewed else None

    def summary(self) -> Figures:
        problems = (image.faults for image in self.images if image.faults)
        unfinished = [all(isinstance(x, UnfinishedError) for x in each) for each in problems]
        audit, fields = self.audit, ("name", "seed", "stratified_by", "population")
        return {
            **self.blind_figures,
            "after_review": self.reviewed_figures,
            "unfinished": sum(unfinished),
            "failed": len(unfinished) - sum(unfinished),
            "annotators": [layer.name for layer in self.layers],
            "tolerance": self.tolerance,
            "seed": self.seed,
            "pairs": [_names(pair) | figures for pair, figures in self.by_pair.items()],
            "by_annotator": {layer.name: x for layer, x in self.by_annotator.items()},
            "by": self.by_group,
            "audit": audit and {name: getattr(audit, name) for name in fields},
        }

    def layouts(self) -> dict[str, str]:
        return {layer.name: layer.layout for layer in self.layers}

    def items(self) -> list[Figures]:
        return [self.item(image) for image in self.images]

    def item(self, image: ComparedImage) -> Figures:
        compared = bool(image.pairs)
        return {
            "image": image.row.name,
            **{key: image.mean(key) for key in MEASURES},
            "people": image.people if compared else None,
            "missed": image.missed if compared else None,
            "class_differs": image.class_differs,
            "size": image.size,
            "flight": image.flight,
            "target_share": image.share,
            "attributes": dict(image.row.attributes),
            "pairs": [_names(pair) | figures for pair, figures in image.pairs.items()],
            "problem": join_text(tr("; "), map(str, image.problems.values())) or None,
        }


def compare_layers(
    layers: Sequence[Layer],
    project: Project | None = None,
    *,
    tolerance: int = DEFAULT_TOLERANCE,
    seed: int = 0,
    on_progress: OnProgress | None = None,
) -> Agreement:
    if len(layers) < 2:
        raise SkyloupeError(tr("Give at least two folders or annotators."))
    rows = match_rows(layers, project)
    if not any(len(row.entries) > 1 for row in rows):
        raise no_match_error(layers[1], layers[0])
    work = partial(_compare_image, layers=layers, tolerance=tolerance)
    images = on_every_core(work, rows, on_progress)
    _name_flights(images, project)
    _mark_unassigned(images)
    problems, unfinished = split_problems(fault for image in images for fault in image.faults)
    notices = sorted((x for layer in layers for x in layer.warnings.lines()), key=english)
    if boxed := sum(image.boxed for image in images):
        text = tr_n(
            "On {count:,} image, somebody gave only boxes. There, every figure compares boxes.",
            "On {count:,} images, somebody gave only boxes. There, every figure compares boxes.",
            boxed,
        )
        notices.append(text.format(count=boxed))
    pairs = list(combinations(layers, 2))
    summarise = partial(_summarise, pairs, seed=seed)
    compared = [image for image in images if image.pairs]
    by_group = summarise_groups(compared, summarise)
    if any(image.flight for image in compared):
        flights = grouped((image.flight or "(not set)", image) for image in compared)
        by_group[FLIGHT] = {x: summarise(flights[x]) for x in sorted(flights, key=natural_order)}
    return Agreement(
        problems,
        unfinished,
        notices,
        layers,
        images,
        tolerance,
        seed,
        overall=summarise(images),
        by_pair={pair: _summarise([pair], images, seed) for pair in pairs},
        by_annotator={x: _summarise_annotator(x, pairs, images, seed) for x in layers},
        by_group=by_group,
    )


def _mark_unassigned(images: Sequence[ComparedImage]) -> None:
    for image in images:
        for layer, problem in image.problems.items():
            if isinstance(layer, AnnotatorLayer) and isinstance(problem, UnfinishedError):
                item = image.row.entry(layer)
                if layer.is_left_to_others(item):
                    text = tr("{item}: not assigned to {name}").format(item=item, name=layer.name)
                    image.problems[layer] = UnassignedError(text)


def _name_flights(images: Sequence[ComparedImage], project: Project | None) -> None:
    """A project names its own flights, since an audit's sample may have one frame of each."""
    rows = [image.row for image in images]
    if project and {row.name for row in rows} <= set(project.items):
        flights = project.flights.read()
    else:
        flights = group_flights(
            (x.name, x.attributes, read_origin(x.picture) if x.picture else None) for x in rows
        )
    for image in images:
        flight = flights.of(image.row.name)
        title = flight.title if flight and flight.is_flight else None
        image.flight = image.row.attributes.get(FLIGHT) or title


def _summarise_annotator(
    layer: Layer, pairs: Sequence[Pair], images: Sequence[ComparedImage], seed: int
) -> Figures:
    """The figures of the pairs that one annotator is in, with the counts seen from their side."""
    own = [pair for pair in pairs if layer in pair]
    figures = _summarise(own, images, seed)
    cells = [(x[0] is layer, image.pairs[x]) for image in images for x in own if x in image.pairs]
    alone = sum(cell["only_first" if is_first else "only_second"] for is_first, cell in cells)
    either = figures.pop("only_first") + figures.pop("only_second")
    return figures | {"only_annotator": alone, "only_others": either - alone}


def _summarise(pairs: Sequence[Pair], images: Sequence[ComparedImage], seed: int) -> Figures:
    """The means over images, and then over pairs. Images that both left empty are counted apart."""
    table = [[image.pairs.get(pair, {}) for pair in pairs] for image in images]
    table = [row for row in table if any(row)]
    ious = [[cell.get("iou") for cell in row] for row in table]
    scored = sum(mean_of(row) is not None for row in ious)
    low, high = bootstrap_interval(ious, seed) or (None, None)
    columns = list(zip(*table, strict=True))
    return {
        "images": scored,
        "both_empty": len(table) - scored,
        **{
            f"mean_{key}": mean_of(mean_of(cell.get(key) for cell in column) for column in columns)
            for key in MEASURES
        },
        "iou_low": low,
        "iou_high": high,
        **{key: sum(cell.get(key, 0) for row in table for cell in row) for key in COUNTS},
        "class_differs": _total(cell.get("class_differs") for row in table for cell in row),
    }


def _compare_image(row: Row, layers: Sequence[Layer], tolerance: int) -> ComparedImage:
    layer_masks, problems = read_layer_masks(row, layers)
    if len(layer_masks) < 2:
        return ComparedImage(row, problems=problems)
    cases = judged = find_cases(comparable(layer_masks))
    if any(each.ignored for each in layer_masks.values()):
        cases = find_cases(measured(layer_masks))
    areas = (fmean(mask.area for mask in case.masks.values() if mask) for case in cases)
    return ComparedImage(
        row,
        problems=problems,
        pairs={x: _compare_pair(x, layer_masks, tolerance) for x in combinations(layer_masks, 2)},
        share=max(areas, default=0) / next(iter(layer_masks.values())).frame.area,
        people=len(cases),
        missed=sum(bool(case.missed_by) for case in cases),
        disputes=frozenset(case.key for case in judged if case.disputed),
        class_differs=_total(case.class_differs for case in cases),
        boxed=bool(cases) and not all(each.outlined for each in layer_masks.values()),
    )


def _compare_pair(pair: Pair, layer_masks: dict[Layer, LayerMask], tolerance: int) -> Figures:
    both = measured({layer: layer_masks[layer] for layer in pair})
    first, second = (each.covered for each in both.values())
    cases = find_cases(both)
    matched = [case for case in cases if not case.missed_by]
    return {
        "iou": iou(first, second),
        "dice": dice(first, second),
        "boundary_f": boundary_f(first, second, tolerance),
        "outline_iou": mean_of(case.iou for case in matched),
        "shift_iou": mean_of(shift_iou(mask) for case in cases for mask in case.masks.values()),
        "matched": len(matched),
        "only_first": sum(case.missed_by == [pair[1]] for case in cases),
        "only_second": sum(case.missed_by == [pair[0]] for case in cases),
        "class_differs": _total(case.class_differs for case in matched),
    }


def _total(counts: Iterable[int | None]) -> int | None:
    defined = [count for count in counts if count is not None]
    return sum(defined) if defined else None


def _names(pair: Pair) -> Figures:
    return {"first": pair[0].name, "second": pair[1].name}
