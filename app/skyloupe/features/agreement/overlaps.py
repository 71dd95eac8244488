"""The blind agreement on the images that several annotators finished outside an audit."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from skyloupe.core.annotation import Source
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.features.agreement.audit_passes import first_pass_file, readable_record
from skyloupe.features.agreement.results import compare_layers
from skyloupe.features.comparison.project_layers import AnnotatorLayer
from skyloupe.project.annotators import annotator_id
from skyloupe.project.dataset_rule import fits_picture
from skyloupe.project.project import Project
from skyloupe.project.records import AnnotationRecord
from skyloupe.project.store import VERIFIED, Store
from skyloupe.project.verdicts import former_digests
from skyloupe.reports.results import Figures

_Passes = Mapping[str, AnnotationRecord]  # of one image, by annotator


@dataclass(frozen=True, slots=True)
class OverlapAgreement:
    figures: Figures | None  # None if no image has two blind passes
    reviewed: int  # the images left out, since a pass was changed after a verdict


def score_overlaps(project: Project, on_progress: OnProgress | None = None) -> OverlapAgreement:
    """Compares the passes as they were before any review. An auditor's pass is not among them."""
    store = project.store
    audited = {(annotator_id(x.auditor), item) for x in store.audits()[0] for item in x.items}
    work = ((item, name) for name in store.annotators() for item in store.annotated_items(name))
    names = grouped(
        (item, name) for item, name in work if (annotator_id(name), item) not in audited
    )
    blind, reviewed = {}, 0
    for item in with_progress([x for x in names if len(names[x]) > 1], on_progress):
        own = {name: x for name in names[item] if (x := _own_pass(store, name, item))}
        if len(unseen := _before_review(store, item, own)) > 1:
            blind[item] = unseen
        elif len(own) > 1:
            reviewed += 1
    if not blind:
        return OverlapAgreement(None, reviewed)
    annotators = dict.fromkeys(name for passes in blind.values() for name in passes)
    layers = [_BlindLayer(project.as_annotator(name, list(blind)), blind) for name in annotators]
    return OverlapAgreement(
        compare_layers(layers, project, on_progress=on_progress).overall, reviewed
    )


def _own_pass(store: Store, annotator: str, item: str) -> AnnotationRecord | None:
    """The pass as it was first finished. Imported masks may have one source, so do not count."""
    with suppress(SkyloupeError):  # reported where the image is read
        file, frozen = (
            store.annotation_file(annotator, item),
            first_pass_file(store, annotator, item),
        )
        record = kept.passes[0] if (kept := frozen.read()) else file.read()
        if record and record.status.was_finished and file.path.exists():
            is_imported = any(x.origin.source is Source.IMPORT for x in record.instances)
            return record if not is_imported and fits_picture(store, item, record) else None
    return None


def _before_review(store: Store, item: str, passes: _Passes) -> _Passes:
    """The passes that are as the verifier first saw them."""
    verified = readable_record(store, VERIFIED, item)
    first_seen: dict[str, str] = {}
    for verdict in (verified and verified.verdicts) or ():
        first_seen = {**(verdict.passes or {}), **first_seen}
    return {
        name: record
        for name, record in passes.items()
        if (seen := first_seen.get(annotator_id(name))) is None
        or seen in former_digests(record.to_annotation().instances, store.aliases)
    }


class _BlindLayer(AnnotatorLayer):
    def __init__(self, project: Project, passes: Mapping[str, _Passes]) -> None:
        super().__init__(project)
        self._passes = passes

    def _record(self, entry: str) -> AnnotationRecord | None:
        return self._passes[entry].get(self.project.annotator)
