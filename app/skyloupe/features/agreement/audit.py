"""Starting, finding, closing and scoring audits."""

import dataclasses
import hashlib
import itertools
import math
import secrets
import uuid
from collections.abc import Mapping
from typing import Any

from msgspec.structs import asdict, replace

from skyloupe.core.annotation import now
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined
from skyloupe.features.agreement.audit_passes import (
    freeze_passes,
    frozen_passes,
    has_blind_passes,
    readable_record,
)
from skyloupe.features.agreement.results import Agreement, compare_layers
from skyloupe.features.comparison.project_layers import AnnotatorLayer
from skyloupe.media.folders import natural_order
from skyloupe.metrics.detection import SizeClass
from skyloupe.metrics.masks import DEFAULT_TOLERANCE
from skyloupe.project.annotators import same_annotator
from skyloupe.project.audit_record import MAX_NAME, MAX_SAMPLE, AuditRecord, PassesRecord
from skyloupe.project.project import Project
from skyloupe.project.records import FORMAT_VERSION, AnnotationRecord
from skyloupe.project.store import VERIFIED, Store

BY_SIZE = "size"
DEFAULT_COUNT = 30  # as for CPD-UAV


def start_audit(
    project: Project,
    auditor: str,
    *,
    count: int | None = None,
    share: float | None = None,
    seed: int | None = None,
    stratify: str | None = None,
    name: str | None = None,
) -> AuditRecord:
    """Draws and saves an audit of the project's annotator. The seed is random by default."""
    store, auditor = project.store, project.store.aliases.annotator(auditor.strip())
    if same_annotator(auditor, project.annotator):
        text = tr("The second pass must be by someone other than {name}.")
        raise SkyloupeError(text.format(name=project.annotator))
    if VERIFIED in (auditor, project.annotator) or same_annotator(auditor, "verified"):
        raise SkyloupeError(tr("An audit is between two annotators, and not the verified set."))
    name = (name or "").strip() or free_name(store)
    if max(map(len, (name, auditor, project.annotator))) > MAX_NAME:
        text = tr("A name may have at most {count} characters.")
        raise SkyloupeError(text.format(count=MAX_NAME))
    if stratify:
        stratify = _known_stratum(store, stratify)
    strata = _candidates(project, auditor, stratify)
    seed = new_seed() if seed is None else seed
    sample = draw_sample(strata, _sample_size(len(strata), count, share), seed)
    audit = AuditRecord(
        version=FORMAT_VERSION,
        id=uuid.uuid4().hex,
        name=name,
        annotator=project.annotator,
        auditor=auditor,
        seed=seed,
        stratified_by=stratify,
        population=len(strata),
        items=sorted(sample, key=natural_order),  # the drawn order would reveal the strata
        created=now(),
    )
    with store.writing():
        if (file := store.audit_file(name)).path.exists():
            text = tr("{folder}: there is already an audit called {name}.")
            raise SkyloupeError(text.format(folder=store.folder, name=name))
        file.write(audit)
    return audit


def new_seed() -> int:
    return secrets.randbelow(10**6)


def free_name(store: Store) -> str:
    names = (f"audit-{number}" for number in itertools.count(1))
    return next(name for name in names if not store.audit_file(name).path.exists())


def find_audit(store: Store, name: str | None) -> AuditRecord:
    """The audit with this name or, without a name, the project's only audit."""
    if name and (audit := store.audit(name)):
        return audit
    audits, problems = store.audits()
    if problems:
        raise problems[0]
    if not audits:
        raise SkyloupeError(
            f"{store.folder}: no audit here. If it is kept elsewhere, add --project."
        )
    if name or len(audits) > 1:
        names = ", ".join(audit.name for audit in audits)
        raise SkyloupeError(f"{store.folder}: choose a --name from {names}.")
    return audits[0]


def unfinished_items(store: Store, audit: AuditRecord) -> list[str]:
    """The images that the auditor has not finished, including any whose file is damaged."""
    records = {item: readable_record(store, audit.auditor, item) for item in audit.items}
    return [item for item, record in records.items() if not (record and record.status.was_finished)]


def close_audit(store: Store, audit: AuditRecord) -> None:
    """Ends the blind pass, and freezes both passes as they are."""
    stored = store.audit(audit.name)
    if stored and not stored.closed:
        freeze_passes(store, stored, stored.items)
    with store.writing():
        file = store.audit_file(audit.name)
        if (stored := file.read()) and not stored.closed:
            file.write(replace(stored, closed=now()))


def score_audit(
    project: Project,
    audit: AuditRecord,
    *,
    tolerance: int = DEFAULT_TOLERANCE,
    on_progress: OnProgress | None = None,
) -> Agreement:
    """The blind agreement. If masks were corrected later, `after_review` has the new result."""
    store, names = project.store, (audit.annotator, audit.auditor)
    views = [project.as_annotator(name, audit.items) for name in names]

    def compare(layers: list[AnnotatorLayer]) -> Agreement:
        result = compare_layers(
            layers, project, tolerance=tolerance, seed=audit.seed, on_progress=on_progress
        )
        return dataclasses.replace(result, audit=audit)

    current = compare([AnnotatorLayer(view) for view in views])
    reviewed = dataclasses.replace(current, is_reviewed=True)
    if not has_blind_passes(store, audit):
        return reviewed
    frozen = {x: record for x in audit.items if (record := frozen_passes(store, audit, x))}
    if not frozen:
        return current
    blind = compare([_FrozenLayer(view, number, frozen) for number, view in enumerate(views)])
    same_cases = [x.disputes for x in blind.images] == [x.disputes for x in current.images]
    if same_cases and blind.overall == current.overall:
        return current
    return dataclasses.replace(blind, after_review=reviewed)


class _FrozenLayer(AnnotatorLayer):
    """One of an audit's two passes, as it was handed in."""

    def __init__(self, project: Project, number: int, frozen: Mapping[str, PassesRecord]) -> None:
        super().__init__(project)
        self._number, self._frozen = number, frozen

    def _record(self, entry: str) -> AnnotationRecord | None:
        frozen = self._frozen.get(entry)
        return frozen.passes[self._number] if frozen else super()._record(entry)


def describe_audit(audit: AuditRecord, *, with_names: bool = True) -> str:
    if with_names:
        text = tr(
            "{count:,} of {population:,} eligible images by {annotator}, drawn with seed "
            "{seed}{strata}, for a blind second pass by {auditor}."
        )
    else:
        text = tr(
            "{count:,} of {population:,} eligible images, drawn with seed {seed}{strata}, "
            "for a blind second pass."
        )
    stratum = tr("size") if audit.stratified_by == BY_SIZE else audit.stratified_by
    strata = tr(", stratified by {name}").format(name=stratum) if stratum else ""
    return text.format(count=len(audit.items), strata=strata, **asdict(audit))


def summarise_audit(store: Store, audit: AuditRecord) -> dict[str, Any]:
    fields = "name", "annotator", "auditor", "seed", "stratified_by", "population"
    return {name: getattr(audit, name) for name in fields} | {
        "sample": len(audit.items),
        "finished": len(audit.items) - len(unfinished_items(store, audit)),
        "closed": bool(audit.closed),
        "description": describe_audit(audit),
    }


def _known_stratum(store: Store, wanted: str) -> str:
    known = [BY_SIZE, *store.attributes]
    if found := [name for name in known if name.casefold() == wanted.strip().casefold()]:
        return found[0]
    text = tr("Cannot stratify by {name}. Choose from {names}.")
    raise SkyloupeError(text.format(name=wanted, names=joined(known)))


def _candidates(project: Project, auditor: str, stratify: str | None) -> dict[str, str]:
    """The stratum of each finished image that the auditor has not worked on."""
    store, strata = project.store, {}
    preview = set(store.annotated_items(auditor))
    for item in store.annotated_items(project.annotator):
        annotation, image = project.read(item)
        usable = annotation.status.finished and project.path_of(item).is_file()
        if not (image and usable) or item in preview:
            continue
        strata[item] = annotation.attributes.get(stratify or "", "")
        if stratify == BY_SIZE:
            largest = max((instance.mask.area for instance in annotation.instances), default=0)
            strata[item] = SizeClass.of(largest / image.frame.area) if largest else "empty"
    if not strata:
        text = tr("{folder}: {annotator} has no finished image that is new to {auditor}.")
        raise SkyloupeError(
            text.format(folder=store.media, annotator=project.annotator, auditor=auditor)
        )
    return strata


def _sample_size(population: int, count: int | None, share: float | None) -> int:
    if share is not None:
        if count is not None or not 0 < share <= 1:
            raise SkyloupeError(
                tr("Give either a count, or a share of up to 100%, written as 0.1 or 10%.")
            )
        count = max(1, math.ceil(round(share * population, 6)))
    if count is None:
        return min(DEFAULT_COUNT, population)
    if not 1 <= count <= (most := min(population, MAX_SAMPLE)):
        text = tr(
            "A sample of {count:,} is not possible: choose from 1 to {most:,}. Only finished "
            "images that are new to the auditor can be drawn."
        )
        raise SkyloupeError(text.format(count=count, most=most))
    return count


def draw_sample(strata: Mapping[str, str], count: int, seed: int) -> list[str]:
    """A stratified sample that depends only on the seed, not on the machine or library versions.

    `strata` maps each candidate to its stratum. Each stratum gets its share of the sample and, if
    the sample is large enough, at least one item.
    """
    keys = {x: hashlib.sha256(f"{seed}:{x}".encode(errors="replace")).digest() for x in strata}
    members = grouped((strata[item], item) for item in sorted(strata, key=keys.__getitem__))
    quotas = {name: count * len(items) / len(strata) for name, items in members.items()}
    allocated = dict.fromkeys(members, 1 if count >= len(members) else 0)
    while sum(allocated.values()) < count:
        allocated[max(allocated, key=lambda name: quotas[name] - allocated[name])] += 1
    return [item for name, items in members.items() for item in items[: allocated[name]]]
