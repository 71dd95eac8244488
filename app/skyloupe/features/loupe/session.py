"""The prompts for one object and SAM's answers, from the first click until it is accepted."""

from dataclasses import dataclass, replace

from skyloupe.core.annotation import Annotation, Instance, Origin, PendingPrompt, Source
from skyloupe.core.box import Box
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe.candidates import Candidate
from skyloupe.features.loupe.loupe import LoupeResult

_USUAL_SIDE = 48  # of a person whose mask has not come yet
_LEAST_GAP = 16  # the first mask may be only a head


@dataclass(slots=True)
class _Turn:
    prompt: Prompt
    previous: Candidate | None  # what was on screen when the prompt was given
    proposal: LoupeResult | None = None
    choice: int = 0


class PromptSession:
    """If `instance` is given, the session starts from its mask and will replace it."""

    def __init__(self, instance: Instance | None = None, proposed_by: str | None = None) -> None:
        self.instance, self.proposed_by = instance, proposed_by
        start = Candidate(instance.mask) if instance and instance.mask else None
        self._turns = [_Turn(Prompt(), start)]

    @classmethod
    def resumed(cls, waiting: PendingPrompt, annotation: Annotation) -> "PromptSession":
        refined = [x for x in annotation.objects if x.id == waiting.refines]
        refined += [x for x in annotation.boxes if x.box == waiting.prompt.box]
        instance = next(iter(refined), None)
        session = cls(instance, waiting.proposed_by)
        previous = None if waiting.prompt.box else session.previous
        session._turns.append(_Turn(waiting.prompt, previous))
        return session

    @property
    def prompt(self) -> Prompt:
        return self._turns[-1].prompt

    @property
    def previous(self) -> Candidate | None:
        return self._turns[-1].previous

    @property
    def proposal(self) -> LoupeResult | None:
        return self._turns[-1].proposal

    @property
    def choice(self) -> int:
        return self._turns[-1].choice

    @property
    def shown(self) -> Candidate | None:
        """The chosen answer to the last prompt or, until there is one, to the one before."""
        return self.proposal.candidates[self.choice] if self.proposal else self.previous

    @property
    def started(self) -> bool:
        return len(self._turns) > 1

    @property
    def waiting(self) -> bool:
        return self.started and not self.proposal

    def is_another_object(self, place: Box) -> bool:
        """Whether a positive click or a box is too far away to be meant for this object."""
        if self.shown and self.shown.mask:
            known, side = self.shown.mask.box, self.shown.mask.box.longer_side
        elif self.waiting:
            known = self.prompt.extent
            side = known.longer_side if self.prompt.box else _USUAL_SIDE
        else:
            return self.started  # SAM found nothing
        # A box replaces the mask, so it must touch what it replaces.
        reach = max(side, _LEAST_GAP) if place.area == 1 else 0
        return known.gap_to(place) > reach

    def click(self, click: Click) -> None:
        self._turns.append(_Turn(self.prompt.with_click(click), self.shown))

    def set_box(self, box: Box) -> None:
        # A box says where the object is, so the last mask would only argue with it.
        self._turns.append(_Turn(Prompt(self.prompt.clicks, box), None))

    def take_back(self) -> None:
        if self.started:
            self._turns.pop()

    def answer(self, proposal: LoupeResult) -> None:
        self._turns[-1].proposal, self._turns[-1].choice = proposal, 0

    def cycle(self, step: int) -> None:
        if self.proposal:
            self._turns[-1].choice = (self.choice + step) % len(self.proposal.candidates)

    def result(self, annotation: Annotation, class_name: str) -> Instance | None:
        """The instance that accepting would put into `annotation`, if SAM has shown anything."""
        answers = [turn.proposal for turn in self._turns if turn.proposal]
        if not (answers and self.shown and self.shown.mask):
            if self.proposed_by and (box := self.prompt.box):  # the user has accepted that
                origin = Origin(Source.PROPOSAL, self.proposed_by)
                return Instance(rect=box.rect, class_name=class_name, origin=origin)
            return None
        origin = Origin(Source.SAM, answers[-1].model)
        if self.proposed_by:
            origin = Origin(Source.PROPOSAL, f"{self.proposed_by} and {origin.model}")
        for old in annotation.objects:  # as it is now: its class may have been changed
            if self.instance and old.id == self.instance.id:
                new = old.with_mask(self.shown.mask)
                return new if old.mask else replace(new, origin=origin)
        return Instance(mask=self.shown.mask, class_name=class_name, origin=origin)
