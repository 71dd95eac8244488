"""What an edit changed, in a form that can be applied to an annotation that has changed since."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self, TypeVar

from skyloupe.core.annotation import Annotation, CarryNote, Instance, Status
from skyloupe.core.carried import is_carried
from skyloupe.core.edits import set_attributes
from skyloupe.core.mask import Mask

_Value = TypeVar("_Value")
_INSTANCE_FIELDS = [field.name for field in fields(Instance) if field.name != "mask"]


@dataclass(frozen=True, slots=True)
class Difference:
    """Two versions of an annotation, without the pixels that their masks have in common."""

    old: Annotation
    new: Annotation

    @classmethod
    def between(cls, old: Annotation, new: Annotation) -> Self:
        return cls(_without_pixels_of(old, new), _without_pixels_of(new, old))

    @property
    def inverse(self) -> "Difference":
        return Difference(self.new, self.old)

    def apply(self, current: Annotation) -> Annotation:
        """Makes the change. Whatever is no longer as it was in `old` stays as it is now.

        The inspected tiles and the pending prompts are left alone: undoing a stroke does not make
        a tile unseen, or ask SAM again.
        """
        old, new = self.old, self.new
        values = {
            key: _merged(*(each.attributes.get(key, "") for each in (old, new, current)))
            for key in (*new.attributes, *old.attributes)
        }
        return replace(
            set_attributes(self._with_marks(current), values),
            note=_merged(old.note, new.note, current.note),
            carried=_merged_notes(old, new, current),
            rejected=current.rejected - (old.rejected - new.rejected)
            | (new.rejected - old.rejected),
        )

    def _with_marks(self, current: Annotation) -> Annotation:
        old, new = self.old, self.new
        is_finished_since = current.status.finished and current.status is not old.status
        if is_finished_since or current.verdicts != old.verdicts:
            return current  # somebody has vouched for the masks as they are now
        merged = current.with_objects(_merged_instances(old.objects, new.objects, current.objects))
        proposals = list(_merged_instances(old.proposals, new.proposals, current.proposals))
        # A proposal must not come back to replace what was made of its object since.
        later = _keys(merged.objects) - _keys(new.objects)
        later |= _keys(x for x in proposals if x.id not in _ids(new.proposals))
        proposals = [x for x in proposals if x in current.proposals or not _keys([x]) & later]
        # A mask that comes back takes the place of what was carried here while it was away.
        back = _keys(x for x in merged.instances if x.id not in _ids(current.instances))
        since = [x for x in proposals if is_carried(x) and x.id not in _ids(new.proposals)]
        proposals = [x for x in proposals if not (x in since and _keys([x]) & back)]
        status = _merged(old.status, new.status, current.status)
        if (status, _ids(merged.instances)) != (new.status, _ids(new.instances)):
            empty = Status.TODO, Status.CONFIRMED_EMPTY
            if status in (empty if merged.instances else (Status.DONE,)):
                status = Status.IN_PROGRESS
        return replace(merged, proposals=tuple(proposals), status=status, verdicts=new.verdicts)


def _merged(old: _Value, new: _Value, current: _Value) -> _Value:
    return new if current == old else current


def _merged_notes(*versions: Annotation) -> tuple[CarryNote, ...]:
    old, new, current = ({note.track: note for note in each.carried} for each in versions)
    notes = (_merged(old.get(x), new.get(x), current.get(x)) for x in sorted(new | current))
    return tuple(filter(None, notes))


def _merged_instances(
    old: Sequence[Instance], new: Sequence[Instance], current: Sequence[Instance]
) -> Iterator[Instance]:
    before, now = {x.id: x for x in old}, {x.id: x for x in current}
    for wanted in new:
        was, present = before.get(wanted.id), now.pop(wanted.id, None)
        if not was:
            yield present or wanted
        elif present and (changed := _changed(was, wanted, present)):
            yield changed
    for present in now.values():
        if not ((was := before.get(present.id)) and _shape(was) == _shape(present)):
            yield present


def _changed(old: Instance, new: Instance, current: Instance) -> Instance | None:
    if old == new:
        return current
    values = {x: _merged(*(getattr(y, x) for y in (old, new, current))) for x in _INSTANCE_FIELDS}
    changed = Instance(mask=current.mask - old.mask | new.mask, **values)
    return changed if changed.mask or changed.rect else None


def _shape(instance: Instance) -> tuple[object, ...]:
    """What a later edit would have changed. Saving rounds a box, so only whole pixels count.

    A track does not count, since carrying gives one without the user's doing.
    """
    return instance.mask, instance.box, instance.class_name


def _ids(instances: Sequence[Instance]) -> set[str]:
    return {each.id for each in instances}


def _keys(instances: Iterable[Instance]) -> set[str]:
    """What says that two instances are of the same object."""
    return {key for each in instances for key in (each.id, each.track) if key}


def _without_pixels_of(annotation: Annotation, other: Annotation) -> Annotation:
    def reduced(own: Sequence[Instance], others: Sequence[Instance]) -> tuple[Instance, ...]:
        masks, empty = {each.id: each.mask for each in others}, Mask()
        pairs = ((each, masks.get(each.id, empty)) for each in own)
        return tuple(replace(x, mask=empty if x.mask == y else x.mask - y) for x, y in pairs)

    return replace(
        annotation,
        instances=reduced(annotation.instances, other.instances),
        proposals=reduced(annotation.proposals, other.proposals),
    )
