"""Whether a verifier's result still covers what the annotators have marked."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, combinations, islice, product

from skyloupe.core.annotation import Annotation, Instance, Status
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import union
from skyloupe.core.verdict import Verdict, case_key, in_force, open_send_backs
from skyloupe.metrics.instances import group_instances
from skyloupe.project.aliases import Aliases
from skyloupe.project.annotators import annotator_id
from skyloupe.project.store import Store

_MOST_NAMINGS = 5000  # past these, the image goes back to the verifier
_MOST_COMPARED = 6  # annotators, as many as have a key in the Agreement tab


def masks_digest(instances: Iterable[Instance]) -> str:
    """A hash of the instances' masks and classes, in any order."""
    return _digest((case_key([each.mask]), each.class_name) for each in instances)


def readable_passes(store: Store, annotators: Iterable[str], item: str) -> dict[str, Annotation]:
    """Each annotator's work on an image. A damaged file holds nothing newer, so is skipped."""
    passes = {}
    for name in annotators:
        with suppress(SkyloupeError):
            if record := store.annotation_file(name, item).read():
                passes[name] = record.to_annotation()
    return passes


def send_backs_of(verified: Annotation, annotator: str | None = None) -> list[Verdict]:
    """The send-backs that the verifier has not settled yet: all, or those to one annotator."""
    verdicts = open_send_backs(verified.verdicts) if verified.status is Status.SENT_BACK else []
    if annotator is None:
        return verdicts
    return [x for x in verdicts if annotator_id(annotator) in map(annotator_id, x.annotators)]


def sent_back_to(verified: Annotation, passes: Mapping[str, Annotation]) -> list[str]:
    """The annotators to whom an image was sent back, and who have not finished it again."""
    return [x for x, y in passes.items() if not y.status.finished and send_backs_of(verified, x)]


def changed_since(
    verified: Annotation, passes: Mapping[str, Annotation], aliases: Aliases
) -> list[str]:
    """The annotators whose masks the verifier has not seen, which outdates the verdicts."""
    if not verified.verdicts:
        return []
    result, seen = masks_digest(verified.instances), verified.verdicts[-1].passes
    digests = {name: masks_digest(each.instances) for name, each in passes.items()}
    differing = [x for x in passes if digests[x] != result and passes[x].status is not Status.TODO]
    if seen is None:
        suspects = _changed_by_content(verified, passes)
        return [name for name in differing if name in suspects]
    return [
        name
        for name in differing
        # Somebody who has only begun since then has not said anything yet.
        if (annotator_id(name) in seen or passes[name].status.finished)
        and seen.get(annotator_id(name), "") not in former_digests(passes[name].instances, aliases)
    ]


def _digest(marks: Iterable[tuple[str, str]]) -> str:
    return hashlib.sha256(ascii(sorted(set(marks))).encode()).hexdigest()[:16]


def former_digests(instances: Sequence[Instance], aliases: Aliases) -> Iterator[str]:
    """The masks' digest, and those that they may have had before classes were renamed."""
    keys, classes = [case_key([x.mask]) for x in instances], [x.class_name for x in instances]
    former = {name: aliases.former_classes(name) for name in classes}
    renamed = (dict(zip(former, each, strict=True)) for each in product(*former.values()))
    alike = ([names[each] for each in classes] for names in renamed)
    mixed = product(*(former[each] for each in classes))  # a merged class had several names
    for names in islice(chain(alike, mixed), _MOST_NAMINGS):
        yield _digest(zip(keys, names, strict=True))


def _changed_by_content(verified: Annotation, passes: Mapping[str, Annotation]) -> set[str]:
    """The annotators who changed masks, for older verdicts that record no passes."""
    time, judged = verified.verdicts[-1].time, in_force(verified.verdicts).keys()
    if later := {x for x, y in passes.items() if any(z.modified > time for z in y.instances)}:
        return later
    # Annotators who still give one of the judged keys are those who were compared.
    compared = {names: keys for names, keys in _case_keys(passes) if not keys.isdisjoint(judged)}
    if any(keys <= judged for keys in compared.values()):
        return set()
    return {name for names in compared for name in names}


def _case_keys(passes: Mapping[str, Annotation]) -> Iterator[tuple[tuple[str, ...], set[str]]]:
    """The keys of the cases that each choice of annotators gives."""
    for count in range(2, _MOST_COMPARED + 1):
        for names in combinations(passes, count):
            masks = [[each.mask for each in passes[name].instances] for name in names]
            people = (zip(masks, person, strict=True) for person in group_instances(masks))
            yield names, {case_key(union(own[i] for i in x) for own, x in each) for each in people}
