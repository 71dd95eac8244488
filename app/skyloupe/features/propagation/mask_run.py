"""Carrying masks into an annotator's work, as proposals that never replace or double a mask."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from threading import Event

from skyloupe.core import carried
from skyloupe.core.annotation import Annotation, Instance, NoteKind, Origin, Source
from skyloupe.core.box import Box
from skyloupe.core.carried import shape_of
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.features.propagation import doubts
from skyloupe.features.propagation.carrier import Carrier, CarryResult
from skyloupe.features.propagation.flight_frames import describe_frame
from skyloupe.features.propagation.jobs import CarryJob
from skyloupe.features.propagation.run import Run, Work
from skyloupe.inference.sam.messages import SamModel
from skyloupe.media.display import Display
from skyloupe.media.picture import Fingerprint
from skyloupe.metrics.masks import iou

_DRAWN_ALREADY = 0.25  # the IoU from which a mask without a track is of the same person
_SAME_AS_OTHER = 0.5  # the same for a mask of another track
_UNCHANGED, _ENOUGH_UNCHANGED = 0.85, 2  # a fix has no more effect after that many such frames
_MOST_SKIPPED_PHOTOS = 3  # in a row, among photos that are no flight


class MaskRun(Run):
    def __init__(self, job: CarryJob, sam: SamModel) -> None:
        super().__init__(job)
        self._carrier, self._model = Carrier(sam), sam.info.name
        self._shown: int | None = None  # the frame that the carrier is on
        self._held: dict[str, Mask] = {}  # the carrier's mask of each track there
        self._size: Box | None = None
        self._unchanged: Counter[str] = Counter()
        self._begun = {x for x in job.anchors if shape_of(self._annotation(job.start), x)}
        self._replaced: dict[str, str] = {}  # by an older track, the one that takes its place

    def next_work(self) -> Work | None:
        job = self.job
        for track in [x for x in job.anchors if self.flight.number_of(x) is None]:
            del job.anchors[track]
        if job.is_fix:
            fixes = (shape_of(self._annotation(job.start), x) for x in job.anchors)
            if not any(fix and fix.mask for fix in fixes):
                self._end()  # it was undone
        elif orphans := [x for x in job.anchors if self._has_lost_its_start(x)]:
            job.anchors = {x: y for x, y in job.anchors.items() if x not in orphans}
            if not job.anchors:
                self._end(tr("Carrying stopped, since its first mask was removed."))
        if job.anchors and self.position == job.last:
            self._end_at_last()
        if not job.anchors:
            return None
        frame = self.position + job.step
        known = self._known_on(frame)
        if not job.is_fix and self._is_drawn(frame) and self._is_drawn(frame + job.step):
            return lambda _: partial(self._pass, frame)
        must_overlap = not (self.flight.is_flight or self._is_drawn(frame))
        return partial(self._work, frame, self._edited_since(), known, must_overlap)

    def _has_lost_its_start(self, track: str) -> bool:
        """Whether the mask that it began from is gone, and no other has been accepted since."""
        job = self.job
        if track not in self._begun or shape_of(self._annotation(job.start), track):
            return False
        frames = range(job.start, job.anchors[track] + job.step, job.step)
        return not any(carried.is_drawn(self._annotation(x), track) for x in frames)

    def _is_drawn(self, frame: int) -> bool:
        """Whether every track has an accepted mask there, so that there is nothing to follow."""
        job = self.job
        drawn = self._annotation(frame).instances if job.is_within(frame) else ()
        return all(carried.of_track(drawn, track) for track in job.anchors)

    def _pass(self, frame: int) -> list[int]:
        self.position = frame
        self.job.anchors.update(dict.fromkeys(self.job.anchors, frame))
        return []

    def _edited_since(self) -> dict[str, Mask]:
        """The masks on the carrier's frame that are no longer the ones it has."""
        if self._shown != self.position:
            return {}
        annotation = self._annotation(self.position)
        shapes = {track: shape_of(annotation, track) for track in self._joined(self.position)}
        return {
            track: shape.mask
            for track, shape in shapes.items()
            if shape and shape.mask and shape.mask != self._held.get(track)
        }

    def _joined(self, frame: int) -> list[str]:
        step = self.job.step
        return [x for x, anchor in self.job.anchors.items() if anchor * step <= frame * step]

    def _known_on(self, frame: int) -> dict[str, Mask]:
        """The masks that need no following. An empty one says that the track is not there."""
        annotation, anchors = self._annotation(frame), self.job.anchors
        is_complete = annotation.status.finished and all(x.track for x in annotation.instances)
        known = {track: Mask() for track in self._held if track not in anchors}
        known |= self._neighbours_in(annotation, frame)
        for track in self._joined(frame):
            shape = shape_of(annotation, track)
            if (
                shape
                and shape.mask
                and (anchors[track] == frame or carried.is_drawn(annotation, track))
            ):
                known[track], self._classes[track] = shape.mask, shape.class_name
            elif is_complete or carried.is_absent(annotation, track):
                known[track] = Mask()
        return known

    def _neighbours_in(self, annotation: Annotation, frame: int) -> dict[str, Mask]:
        """The masks of the other tracks that were in view together with these.

        Any other may be the same person under another number, whom `_meet` must be able to find.
        """
        anchors = self.job.anchors
        earlier = [self._annotation(x) for x in {anchors[y] for y in self._joined(frame)}]
        return {
            each.track: each.mask
            for each in annotation.proposals + annotation.instances
            if each.track and each.mask and each.track not in anchors
            if all(shape_of(x, each.track) for x in earlier)
        }

    def _work(
        self,
        frame: int,
        edited: Mapping[str, Mask],
        known: Mapping[str, Mask],
        must_overlap: bool,
        stop: Event,
    ) -> partial[list[int]]:
        for track, mask in edited.items():
            self._carrier.start(track, mask)
        try:
            picture = self.flight.read(frame)
        except SkyloupeError as problem:
            return partial(self._skip, frame, str(problem))
        self._size = self._size or picture.frame
        if picture.frame != self._size:
            text = tr("{frame}: its size differs from that of the other frames")
            return partial(self._skip, frame, text.format(frame=describe_frame(self.flight, frame)))
        if must_overlap and not self._carrier.overlaps(picture):
            return partial(self._end_before, frame)
        results = self._carrier.advance(Display(picture), known, stop)
        self._shown = frame
        self._held = {**known, **{track: result.mask for track, result in results.items()}}
        return partial(self._save, frame, picture.fingerprint, results)

    def _skip(self, frame: int, problem: str) -> list[int]:
        self.position = frame
        self.skipped.append(problem)
        if self._shown is None:
            self._end()
        elif not self.flight.is_flight and abs(frame - self._shown) >= _MOST_SKIPPED_PHOTOS:
            self._end_before(self._shown + self.job.step)
        return []

    def _end_before(self, frame: int) -> list[int]:
        text = tr("{photo} does not overlap the photo before it.")
        self._end(text.format(photo=describe_frame(self.flight, frame)))
        return []

    def _save(
        self, frame: int, image: Fingerprint, results: Mapping[str, CarryResult]
    ) -> list[int]:
        def change(annotation: Annotation) -> Annotation:
            for track in self._joined(frame):
                annotation = self._place(annotation, frame, track, results.get(track), image.frame)
            return annotation

        self.position = frame
        try:
            self.flight.update({frame: change}, image)
        except SkyloupeError as problem:
            self.skipped.append(str(problem))
        return [frame]

    def _place(
        self, annotation: Annotation, frame: int, track: str, result: CarryResult | None, size: Box
    ) -> Annotation:
        """The annotation with one track's result. It also moves the track's anchor, or ends it."""
        job, is_drawn = self.job, carried.is_drawn(annotation, track)
        if job.anchors.get(track, frame) == frame or self.flight.number_of(track) is None:
            return annotation
        if job.is_fix and (is_drawn or not carried.note_of(annotation, track)):
            del job.anchors[track]
            return annotation
        if is_drawn:
            job.anchors[track] = frame
        if is_drawn or result is None or carried.is_absent(annotation, track):
            return annotation
        if last := shape_of(self._annotation(job.anchors[track]), track):
            self._classes[track] = last.class_name  # it may have been changed or renamed
        annotation = self._without_replaced(annotation, track, result.mask)
        twin, overlap = _most_alike(annotation, track, self._classes[track], result.mask)
        if twin and not twin.track and overlap > _DRAWN_ALREADY:
            job.anchors[track] = frame
            return carried.link(carried.forget(annotation, [track]), {twin.id: track})
        if annotation.status.finished or any(each.finishes for each in annotation.waiting):
            return annotation
        if twin and twin.track and overlap > _SAME_AS_OTHER:
            return self._meet(annotation, frame, track, twin)
        if result.mask:
            return self._propose(annotation, frame, track, result)
        self._unchanged[track] = 0
        place = result.place and size.around([result.place], last.box.longer_side if last else 16)
        note = self._note(annotation, track, NoteKind(result.outcome), place, result.doubt)
        return carried.record(annotation, note, None)

    def _without_replaced(self, annotation: Annotation, track: str, mask: Mask) -> Annotation:
        """Removes what an older track proposed for the same person, who has been drawn anew."""
        job, start = self.job, self._annotation(self.job.start)
        if job.is_fix or not carried.is_drawn(start, track):
            return annotation
        twin, _ = _most_alike(annotation, track, self._classes[track], mask)
        if twin and twin.track and twin.track not in job.anchors and _mostly_share(twin.mask, mask):
            earlier = start, self._annotation(job.anchors[track])
            if not any(shape_of(x, twin.track) for x in earlier):
                self._replaced[twin.track] = track
        for old in [x for x, new in self._replaced.items() if new == track]:
            if carried.is_drawn(annotation, old):
                del self._replaced[old]  # what follows comes from the user's own mask
            elif not carried.is_absent(annotation, old) and (mask or not shape_of(annotation, old)):
                annotation = carried.forget(annotation, [old])
        return annotation

    def _propose(
        self, annotation: Annotation, frame: int, track: str, result: CarryResult
    ) -> Annotation:
        job, mask, old = self.job, result.mask, carried.of_track(annotation.proposals, track)
        if carried.was_rejected(annotation, track, mask.box):
            self.withheld += 1
            return annotation
        is_unchanged = old and not result.doubt and (iou(old.mask, mask) or 0) > _UNCHANGED
        self._unchanged[track] = self._unchanged[track] + 1 if is_unchanged else 0
        job.anchors[track] = frame
        if job.is_fix and self._unchanged[track] >= _ENOUGH_UNCHANGED:
            del job.anchors[track]
        origin = Origin(Source.PROPOSAL, self._model)
        new = Instance(mask=mask, class_name=self._classes[track], track=track, origin=origin)
        # With the id of a box round the same person, accepting replaces that box.
        boxes = (x for x in annotation.boxes if not x.track and x.class_name == new.class_name)
        if same := old or next((x for x in boxes if x.box.iou(mask.box) > _DRAWN_ALREADY), None):
            new = replace(new, id=same.id)
        note = self._note(annotation, track, NoteKind.CARRIED, mask.box, result.doubt)
        return carried.record(annotation, note, new)

    def _meet(self, annotation: Annotation, frame: int, track: str, twin: Instance) -> Annotation:
        """The result lies on another track. That is the same person, unless both were in view."""
        assert twin.track
        anchors, number = self.job.anchors, self.flight.number_of(twin.track)
        if twin.track in anchors or shape_of(self._annotation(anchors[track]), twin.track):
            kind, text = NoteKind.LOST, doubts.CONFUSED_WITH_TRACK
        else:
            kind, text = NoteKind.GONE, doubts.CONTINUED_AS_TRACK
            del anchors[track]
            anchors[twin.track], self._classes[twin.track] = frame, twin.class_name
        note = self._note(annotation, track, kind, twin.box, text.format(number=number))
        return carried.record(annotation, note, None)


def _mostly_share(first: Mask, second: Mask) -> bool:
    """Unlike the IoU, this holds when a poor mask has only a part of the person, or much more."""
    return 2 * (first & second).area > min(first.area, second.area)


def _most_alike(
    annotation: Annotation, track: str, class_name: str, mask: Mask
) -> tuple[Instance | None, float]:
    """The mask of the same class that a track's new one overlaps most, and their IoU."""
    others = (
        (each, iou(each.mask, mask) or 0)
        for each in annotation.instances + annotation.proposals
        if each.track != track and each.class_name == class_name
    )
    return max(others, key=lambda pair: pair[1], default=(None, 0))
