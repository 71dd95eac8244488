"""All the evidence on a failure, gathered and weighed into a diagnosis."""

from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

from skyloupe.core.translation import join_text, tr
from skyloupe.features.tracking.causes import motion, sizes, weights
from skyloupe.features.tracking.causes.case import Case, last_before
from skyloupe.features.tracking.causes.looks import Looks
from skyloupe.features.tracking.causes.readings import Readings
from skyloupe.features.tracking.causes.tags import tagged
from skyloupe.features.tracking.causes.weights import evidence, limited, ratio_of
from skyloupe.features.tracking.diagnosis import Cause, CropRole, Diagnosis, Evidence, EvidenceCrop
from skyloupe.metrics.episodes import FailureKind

_TAGGED = 1.3  # how many times more a measurement counts where the benchmark agrees with it
_LEAD = 20  # frames from the first crop to the onset, so that the two show a difference
_WEIGHT = attrgetter("weight")
_ONLY_IN_FRAMES = Cause.OCCLUSION, Cause.DISTRACTOR, Cause.CROSSOVER, Cause.CLUTTER


def diagnose(case: Case, readings: Readings | None = None, *, with_crops: bool = True) -> Diagnosis:
    """Without readings of the frames, the diagnosis is provisional."""
    at_onset = [*motion.absence(case, readings), *motion.jump(case, readings), *sizes.tiny(case)]
    crops = {crop.role: crop for crop in _crops(case)} if with_crops else {}
    if readings:
        looks = Looks(case, readings)
        at_onset += motion.at_the_edge(case, readings)
        at_onset += () if case.is_misfit else looks.at_the_target(looks.onset)
        later = _through_the_episode(case, looks)
        crops |= {crop.role: crop} if (crop := looks.distractor_crop()) else {}
    else:
        later = list(sizes.changed_label(case))
    if case.is_continuation:
        at_onset = _inherited(case, at_onset)
    heaviest: dict[Cause, Evidence] = {}
    for each in sorted(at_onset + later, key=_WEIGHT, reverse=True):
        heaviest.setdefault(each.cause, each)
    found = _with_tags(case, list(heaviest.values()), is_measured=bool(readings))
    found.sort(key=_WEIGHT, reverse=True)
    return Diagnosis(tuple(found), tuple(crops.values()), provisional=not readings)


def _through_the_episode(case: Case, looks: Looks) -> list[Evidence]:
    found = list(looks.at_the_target(looks.during))
    if case.is_misfit:
        found += sizes.label_fit(case, looks.recognisable(), looks.right)
    else:
        # What comes after the onset matters only to a tracker that can find the target again.
        searches = case.recovers or case.is_continuation
        found = limited(found, weights.LATER if searches else weights.UNCONVINCING)
    return [*found, *looks.at_the_box()]


def _inherited(case: Case, found: list[Evidence]) -> list[Evidence]:
    """What lost the target long ago is still the cause, unless the episode has a stronger one."""
    lost = tr("The tracker lost the target earlier, on frame {frame}.").format(frame=case.onset + 1)
    first, *rest = sorted(found, key=_WEIGHT, reverse=True) or [Evidence(Cause.UNCLEAR, 0, "")]
    first = replace(first, text=join_text(" ", filter(None, [lost, first.text])))
    return limited([first, *rest], weights.INHERITED)


def _with_tags(case: Case, found: list[Evidence], *, is_measured: bool) -> list[Evidence]:
    """A tag is of the whole sequence, so it only supports a measurement, or stands in for one."""
    if not (tags := tagged(case.baseline.attributes)):
        return found
    sentence, weighed = tr("The benchmark tags this sequence as {tag} ({cause})."), []
    for each in found:
        if tag := tags.get(each.cause):
            text = join_text(" ", [each.text, sentence.format(tag=tag, cause=tr(each.cause))])
            each = evidence(each.cause, _TAGGED * ratio_of(each), text)
        weighed.append(each)
    if not (is_measured or found or case.is_misfit):
        # Several tags share the weight, so that none of them convinces.
        causes = [cause for cause in _ONLY_IN_FRAMES if cause in tags]
        weighed += [
            evidence(x, 1 / len(causes), sentence.format(tag=tags[x], cause=tr(x))) for x in causes
        ]
    return weighed


def _crops(case: Case) -> Iterator[EvidenceCrop]:
    before = last_before(case.baseline.right, case.onset - _LEAD)
    before = case.last_right if before is None else before
    if before is not None and (box := case.truth.at(before)):
        yield EvidenceCrop(CropRole.BEFORE, before, box)
    middle = case.samples[len(case.samples) // 2]
    is_absent = case.episode.failure is FailureKind.FALSE_PRESENCE
    number = middle if case.is_misfit else case.onset
    if box := case.label_before(number + 1):
        yield EvidenceCrop(CropRole.AT_FAILURE, number, box)
    if (is_absent or not case.baseline.is_held[middle]) and (box := case.result.at(middle)):
        yield EvidenceCrop(CropRole.FOLLOWED, middle, box)
