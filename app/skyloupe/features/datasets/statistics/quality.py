"""How a project's masks were checked: by blind second passes, and by a verifier."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeGuard

from skyloupe.core.annotation import Annotation
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.verdict import VerdictChoice
from skyloupe.features.agreement.audit import describe_audit, score_audit
from skyloupe.features.agreement.overlaps import score_overlaps
from skyloupe.features.datasets.mask_changes import ChangeKind, MaskChange, find_changes
from skyloupe.features.datasets.survey import ImageSurvey
from skyloupe.project.annotators import annotator_id
from skyloupe.project.dataset import Dataset
from skyloupe.project.project import Project
from skyloupe.project.project_dataset import ProjectDataset, ReferenceDataset
from skyloupe.project.store import VERIFIED, Store
from skyloupe.project.verdicts import readable_passes
from skyloupe.reports.results import Figures


@dataclass(frozen=True, slots=True)
class Quality:
    """It is empty for a dataset that is no project, of which nothing is recorded."""

    audits: Sequence[Figures] = ()  # those that have figures, oldest first
    overlap: Figures | None = None
    verification: Figures | None = None

    def summary(self) -> Figures:
        return {
            "audit": self.audits[-1] if self.audits else None,
            "audits": list(self.audits),
            "overlap": self.overlap,
            "verification": self.verification,
        }


def is_own_work(dataset: Dataset) -> TypeGuard[ProjectDataset]:
    """Whether the masks are a project's, and so have a record of who checked them."""
    return isinstance(dataset, ProjectDataset) and not isinstance(dataset, ReferenceDataset)


def measure_quality(
    project: Project, images: Sequence[ImageSurvey], on_progress: OnProgress | None = None
) -> Quality:
    """The verification is that of `images`. The blind agreement is the whole project's."""
    overlaps = score_overlaps(project, on_progress)
    overlap = overlaps.figures or {"images": None, "mean_iou": None}
    return Quality(
        _score_audits(project, on_progress),
        overlap | {"reviewed": overlaps.reviewed}
        if overlaps.figures or overlaps.reviewed
        else None,
        _verification(project.store, images, on_progress),
    )


def _score_audits(project: Project, on_progress: OnProgress | None) -> list[Figures]:
    results = (
        (x, score_audit(project, x, on_progress=on_progress)) for x in project.store.audits()[0]
    )
    return [
        {
            "name": audit.name,
            "method": describe_audit(audit, with_names=False),  # a card is published
            "sample": len(audit.items),
            "closed": bool(audit.closed),
            **result.blind_figures,
            "after_review": result.reviewed_figures,
        }
        for audit, result in results
        if result.overall["images"] or result.overall["both_empty"]
    ]


def _verification(
    store: Store, images: Sequence[ImageSurvey], on_progress: OnProgress | None
) -> Figures:
    verified, team = [image.item for image in images if image.verified], store.annotators()
    counts = Counter[str]()
    for item in with_progress(verified, on_progress):
        passes = readable_passes(store, [*team, VERIFIED], item)
        result = passes.pop(VERIFIED, Annotation())
        changes = _verifiers_changes(result, passes)
        counts.update(change.kind for change in changes)
        counts["changed_images"] += bool(changes)
        counts["changed_masks"] += len(changes)
        counts["masks"] += len(result.instances) + sum(1 - len(x.after) for x in changes)
        counts["sent_back"] += any(x.choice is VerdictChoice.SEND_BACK for x in result.verdicts)
    keys = "masks", "changed_images", "changed_masks", *map(str, ChangeKind), "sent_back"
    return {
        "verified": len(verified),
        "unverified": len(images) - len(verified),
        "verified_share": _share(len(verified), len(images)),
        **{key: counts[key] if verified else None for key in keys},
        "changed_images_share": _share(counts["changed_images"], len(verified)),
        "changed_masks_share": _share(counts["changed_masks"], counts["masks"]),
    }


def _verifiers_changes(verified: Annotation, passes: Mapping[str, Annotation]) -> list[MaskChange]:
    """The differences from the nearest pass, since choosing between passes changes no mask."""
    seen = {name for verdict in verified.verdicts for name in verdict.passes or ()}
    # A pass that the verifier saw still counts after its annotator has reopened it.
    judged = [y for x, y in passes.items() if y.status.was_finished or annotator_id(x) in seen]
    return min(
        (find_changes(x.instances, verified.instances) for x in judged or [Annotation()]), key=len
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
