"""Every change to an annotation, as a function from the old one to the new one."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace

from skyloupe.core.annotation import Annotation, Instance, LabelledBox, Status, now
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask, union


def put(
    annotation: Annotation, instance: Instance, replacing: LabelledBox | None = None
) -> Annotation:
    """Adds an instance, or replaces the one with its id. An imported box may make way for it."""
    by_id = {each.id: each for each in (*annotation.instances, instance)}
    boxes = tuple(each for each in annotation.boxes if each != replacing)
    return _with_instances(replace(annotation, boxes=boxes), by_id.values())


def delete(annotation: Annotation, ids: Collection[str]) -> Annotation:
    return _with_instances(annotation, (i for i in annotation.instances if i.id not in ids))


def reshape(
    annotation: Annotation, ids: Collection[str], change: Callable[[Mask], Mask]
) -> Annotation:
    """Changes the masks of some instances. One that is left with no pixels is deleted."""

    def reshaped(instance: Instance) -> Instance:
        mask = change(instance.mask) if instance.id in ids else instance.mask
        return instance if mask == instance.mask else replace(instance, mask=mask, modified=now())

    return _with_instances(annotation, map(reshaped, annotation.instances))


def merge(annotation: Annotation, ids: Collection[str]) -> Annotation:
    """Joins instances into the oldest of them, which keeps its id and class."""
    parts = [instance for instance in annotation.instances if instance.id in ids]
    if len(parts) < 2:
        return annotation
    merged = reshape(annotation, [parts[0].id], lambda _: union(part.mask for part in parts))
    return delete(merged, [part.id for part in parts[1:]])


def set_class(annotation: Annotation, ids: Collection[str], class_name: str) -> Annotation:
    return _with_instances(
        annotation,
        (
            replace(instance, class_name=class_name, modified=now())
            if instance.id in ids and instance.class_name != class_name
            else instance
            for instance in annotation.instances
        ),
    )


def reject(annotation: Annotation, box: Box) -> Annotation:
    return replace(annotation, rejected=annotation.rejected | {box})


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


def _with_instances(annotation: Annotation, instances: Iterable[Instance]) -> Annotation:
    kept = tuple(instance for instance in instances if instance.mask)
    if kept == annotation.instances:
        return annotation
    # A touch-up leaves an image done, but "nobody here" is only ever said on purpose.
    still_done = annotation.status is Status.DONE and kept
    status = Status.DONE if still_done else Status.IN_PROGRESS
    return replace(annotation, instances=kept, status=status)
