"""All the evidence on a failure, gathered and weighed into a diagnosis."""

from collections.abc import Iterator

from skyloupe.core.translation import tr
from skyloupe.features.tracking.causes import motion, sizes
from skyloupe.features.tracking.causes.case import Case
from skyloupe.features.tracking.causes.looks import Looks
from skyloupe.features.tracking.causes.readings import Readings
from skyloupe.features.tracking.causes.tags import tagged
from skyloupe.features.tracking.causes.weights import INHERITED, evidence, ratio_of
from skyloupe.features.tracking.diagnosis import Cause, CropRole, Diagnosis, Evidence, EvidenceCrop
from skyloupe.metrics.episodes import FailureKind

_TAGGED = 1.3  # how many times more a measurement counts where the benchmark agrees with it
_ONLY_IN_FRAMES = Cause.OCCLUSION, Cause.DISTRACTOR, Cause.CROSSOVER, Cause.CLUTTER


def diagnose(case: Case, readings: Readings | None = None) -> Diagnosis:
    """Without readings of the frames, the diagnosis is provisional."""
    found = [*motion.absence(case, readings), *motion.jump(case, readings), *sizes.tiny(case)]
    crops = {crop.role: crop for crop in _crops(case)}
    if readings:
        looks = Looks(case, readings)
        found += [*motion.at_the_edge(case, readings), *looks.at_the_target()]
        of_the_box = list(looks.at_the_box())
        if case.is_misfit:
            of_the_box += sizes.label_fit(case, looks.recognisable(), looks.right)
        crops |= {crop.role: crop} if (crop := looks.distractor_crop()) else {}
    else:
        of_the_box = list(sizes.changed_label(case))
    if case.is_continuation:
        found = _inherited(case, found)
    found = _with_tags(case, found + of_the_box, is_measured=bool(readings))
    found.sort(key=lambda each: -each.weight)
    return Diagnosis(tuple(found), tuple(crops.values()), provisional=not readings)


def _inherited(case: Case, found: list[Evidence]) -> list[Evidence]:
    """What lost the target long ago is still the cause, unless a distractor now holds the box."""
    lost = tr("The tracker has not had the target since frame {frame}.").format(frame=case.onset)
    most = max(map(ratio_of, found), default=0)
    scale = min(1, INHERITED / most) if most else 1
    scaled = [evidence(x.cause, scale * ratio_of(x), x.text) for x in found]
    return [*scaled, Evidence(Cause.UNCLEAR, 0, lost)]


def _with_tags(case: Case, found: list[Evidence], *, is_measured: bool) -> list[Evidence]:
    """A tag is of the whole sequence, so it only supports a measurement, or stands in for one."""
    if not (tags := tagged(case.baseline.attributes)):
        return found
    sentence, weighed = tr("The benchmark tags this sequence as {tag} ({cause})."), []
    for each in found:
        if tag := tags.get(each.cause):
            text = f"{each.text} {sentence.format(tag=tag, cause=each.cause)}"
            each = evidence(each.cause, _TAGGED * ratio_of(each), text)
        weighed.append(each)
    if not (is_measured or found or case.is_misfit):
        # Several tags share the weight, so that none of them convinces.
        causes = [cause for cause in _ONLY_IN_FRAMES if cause in tags]
        weighed += [
            evidence(x, 1 / len(causes), sentence.format(tag=tags[x], cause=x)) for x in causes
        ]
    return weighed


def _crops(case: Case) -> Iterator[EvidenceCrop]:
    if (before := case.last_right) is not None and (box := case.truth.at(before)):
        yield EvidenceCrop(CropRole.BEFORE, before, box)
    middle = case.samples[len(case.samples) // 2]
    is_absent = case.episode.failure is FailureKind.FALSE_PRESENCE
    number = middle if case.is_misfit else case.onset
    if box := case.label_before(number + 1):
        yield EvidenceCrop(CropRole.AT_FAILURE, number, box)
    if (is_absent or not case.baseline.is_held[middle]) and (box := case.result.at(middle)):
        yield EvidenceCrop(CropRole.FOLLOWED, middle, box)
