"""What changed between two versions of an image's masks, person by person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from skyloupe.core.annotation import Instance
from skyloupe.core.mask import Mask, union
from skyloupe.core.translation import tr
from skyloupe.metrics.instances import group_instances
from skyloupe.metrics.masks import iou


class ChangeKind(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    RESHAPED = "reshaped"
    RELABELLED = "relabelled"  # the same pixels, with another class or divided in another way


@dataclass(frozen=True, slots=True)
class MaskChange:
    """One person's instances before and after. Either side may have none, or several."""

    before: tuple[Instance, ...]
    after: tuple[Instance, ...]

    @property
    def masks(self) -> tuple[Mask, Mask]:
        return union(x.mask for x in self.before), union(x.mask for x in self.after)

    @property
    def kind(self) -> ChangeKind:
        if not (self.before and self.after):
            return ChangeKind.ADDED if self.after else ChangeKind.REMOVED
        return ChangeKind.RELABELLED if self.iou == 1 else ChangeKind.RESHAPED

    @property
    def iou(self) -> float:
        return iou(*self.masks) or 0.0


def find_changes(before: Sequence[Instance], after: Sequence[Instance]) -> list[MaskChange]:
    """The people whose masks or classes differ. They are matched as for agreement."""
    same = {(x.mask, x.class_name) for x in before} & {(x.mask, x.class_name) for x in after}
    old, new = ([x for x in y if (x.mask, x.class_name) not in same] for y in (before, after))
    people = group_instances([[x.mask for x in old], [x.mask for x in new]]) if old or new else []
    return [MaskChange(tuple(old[i] for i in a), tuple(new[i] for i in b)) for a, b in people]


def describe_kinds(counts: Mapping[str, int]) -> str:
    """How many changes there are of each kind, as in "2 added, 1 removed"."""
    texts = {
        ChangeKind.ADDED: tr("{count:,} added"),
        ChangeKind.REMOVED: tr("{count:,} removed"),
        ChangeKind.RESHAPED: tr("{count:,} reshaped"),
        ChangeKind.RELABELLED: tr("{count:,} relabelled"),
    }
    return tr(", ").join(text.format(count=counts[x]) for x, text in texts.items() if counts[x])
