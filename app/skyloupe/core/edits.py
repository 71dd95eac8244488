"""Every change to an annotation, as a function from the old one to the new one."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from skyloupe.core.annotation import Annotation, Instance, PendingPrompt, Status, now
from skyloupe.core.mask import Mask, union

_Classed = TypeVar("_Classed", Instance, PendingPrompt)
_SAME_OBJECT = 0.5  # the share of their joint box that two boxes have in common


def put(annotation: Annotation, instance: Instance) -> Annotation:
    """Adds an instance, or replaces the one with its id. Proposals of the same object go."""
    if not (instance.mask or instance.rect):
        return delete(annotation, [instance.id])
    by_id = {each.id: each for each in (*annotation.objects, instance)}
    others = tuple(x for x in annotation.proposals if not _is_same_object(x, instance))
    return _with_objects(replace(annotation, proposals=others), by_id.values())


def propose(annotation: Annotation, instance: Instance) -> Annotation:
    """Adds a proposal. If it has the id of an instance, accepting it will replace that one."""
    others = (each for each in annotation.proposals if each.id != instance.id)
    return replace(annotation, proposals=(*others, instance))


def reject(annotation: Annotation, proposal: Instance) -> Annotation:
    """Drops a proposal. A model's candidate would be found again, so its place is remembered."""
    if proposal not in annotation.proposals:
        return replace(annotation, rejected=annotation.rejected | {proposal.box})
    return replace(annotation, proposals=tuple(x for x in annotation.proposals if x != proposal))


def delete(annotation: Annotation, ids: Collection[str]) -> Annotation:
    return _with_objects(annotation, (i for i in annotation.objects if i.id not in ids))


def reshape(
    annotation: Annotation, ids: Collection[str], change: Callable[[Mask], Mask]
) -> Annotation:
    """Changes the masks of some instances. One that is left with no pixels is deleted."""

    def reshaped(instance: Instance) -> Instance:
        mask = change(instance.mask) if instance.id in ids else instance.mask
        return instance if mask == instance.mask else instance.with_mask(mask)

    return _with_objects(annotation, map(reshaped, annotation.objects))


def merge(annotation: Annotation, ids: Collection[str]) -> Annotation:
    """Joins instances into the oldest of them, which keeps its id and class."""
    parts = [instance for instance in annotation.instances if instance.id in ids]
    if len(parts) < 2:
        return annotation
    merged = reshape(annotation, [parts[0].id], lambda _: union(part.mask for part in parts))
    return delete(merged, [part.id for part in parts[1:]])


def set_class(annotation: Annotation, ids: Collection[str], class_name: str) -> Annotation:
    return _with_objects(
        annotation,
        (
            replace(instance, class_name=class_name, modified=now())
            if instance.id in ids and instance.class_name != class_name
            else instance
            for instance in annotation.objects
        ),
    )


def rename_classes(annotation: Annotation, name_of: Callable[[str], str]) -> Annotation:
    """Unlike a change of class, it modifies no instance."""

    def renamed(group: Iterable[_Classed]) -> tuple[_Classed, ...]:
        return tuple(replace(each, class_name=name_of(each.class_name)) for each in group)

    return replace(
        annotation.with_objects(renamed(annotation.objects)),
        proposals=renamed(annotation.proposals),
        waiting=renamed(annotation.waiting),
    )


def drop_boxes(annotation: Annotation) -> Annotation:
    return replace(annotation, boxes=())


def finish(annotation: Annotation) -> Annotation:
    status = Status.DONE if annotation.instances else Status.CONFIRMED_EMPTY
    return replace(annotation, status=status)


def reopen(annotation: Annotation) -> Annotation:
    return replace(annotation, status=Status.IN_PROGRESS if annotation.instances else Status.TODO)


def set_note(annotation: Annotation, note: str) -> Annotation:
    return replace(annotation, note=note)


def set_attribute(annotation: Annotation, name: str, value: str) -> Annotation:
    return set_attributes(annotation, {name: value})


def set_attributes(annotation: Annotation, values: Mapping[str, str]) -> Annotation:
    """An empty value removes the attribute."""
    attributes = {**annotation.attributes, **values}
    return replace(annotation, attributes={key: text for key, text in attributes.items() if text})


def _is_same_object(proposal: Instance, instance: Instance) -> bool:
    if proposal.id == instance.id or (proposal.track and instance.track):
        return proposal.id == instance.id or proposal.track == instance.track
    shared = proposal.box.overlap(instance.box)
    return bool(shared and shared.area > _SAME_OBJECT * proposal.box.hull(instance.box).area)


def _with_objects(annotation: Annotation, objects: Iterable[Instance]) -> Annotation:
    new = annotation.with_objects(objects)
    if new.objects == annotation.objects:
        return annotation
    # A touch-up leaves an image done, but "nobody here" is only ever said on purpose.
    still_done = annotation.status is Status.DONE and new.instances
    return replace(new, status=Status.DONE if still_done else Status.IN_PROGRESS)
