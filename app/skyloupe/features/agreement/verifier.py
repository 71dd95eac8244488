"""Verdicts for scripts. They take and give plain values, and are saved as the window's are."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from skyloupe.core import edits
from skyloupe.core.annotation import Instance, Origin, Source
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError, system_errors
from skyloupe.core.mask import Mask
from skyloupe.core.verdict import Verdict, VerdictChoice
from skyloupe.features.agreement import verification
from skyloupe.features.agreement.adjudication import Adjudication
from skyloupe.features.agreement.inspection import AgreementPreview, inspect
from skyloupe.features.agreement.results import compare_layers
from skyloupe.features.agreement.review_entries import WHOLE_IMAGE, Entry, EntryState, entries_of
from skyloupe.features.comparison.project_layers import AnnotatorLayer
from skyloupe.project.annotators import same_annotator
from skyloupe.project.change_sets import ChangeSet
from skyloupe.project.project import Project
from skyloupe.project.stages import ImageState, Stage, StageReader


class Verifier:
    """Gives verdicts on a project's images, under one name."""

    @system_errors()
    def __init__(self, path: str | Path, name: str, *, project: str | Path | None = None) -> None:
        folder = Path(project) if project else None
        self._project = Project(Path(path), project=folder, annotator=name)
        if audit := self._project.blind_audit:
            raise SkyloupeError(f"{audit.auditor} must first hand in the blind pass {audit.name}.")
        self._name = self._project.annotator

    @system_errors()
    def images(self) -> list[dict[str, Any]]:
        """Every image with its stage, masks and verdicts, or else with its `problem`."""
        reader = self._reader()
        return [_describe(reader, item) for item in self._project.items]

    @system_errors()
    def approve(self, image: str, masks: Iterable[str] | None = None) -> None:
        """Approves the masks with these ids, or all of the image that is open."""
        state = self._single_pass(image)
        keys = _keys(state, masks, EntryState.OPEN)
        self._save(state, partial(verification.approve, verifier=self._name, keys=keys))

    @system_errors()
    def fix(self, image: str, mask_id: str | None, mask: Mask | ArrayLike) -> None:
        """Replaces a mask. An empty `mask` deletes it, and no `mask_id` adds a missed person."""
        state = self._single_pass(image)
        assert state.image
        mask = mask if isinstance(mask, Mask) else Mask(mask)
        _check_within(image, mask.box if mask else None, state.image.frame)
        masks = list(verification.working_masks(state))
        if mask_id is None:
            masks.append(self._new_instance(mask))
        elif old := _entry(state, mask_id).instance:
            masks[masks.index(old)] = old.with_mask(mask)
        else:
            raise SkyloupeError(f"{image}: {mask_id} has no mask to fix")
        masks = [each for each in masks if each.mask]
        self._save(state, partial(verification.correct, verifier=self._name, masks=masks))

    @system_errors()
    def send_back(
        self, image: str, note: str, *, at: str | Box | Sequence[int] | None = None
    ) -> None:
        """Sends an image back, with a note that is pinned to a mask's id, a box or a point."""
        state = self._single_pass(image)
        assert state.image
        at = at if at is None or isinstance(at, str | Box) else _as_box(at)
        about = _entry(state, at).key if isinstance(at, str) else at or WHOLE_IMAGE
        _check_within(image, at if isinstance(at, Box) else None, state.image.frame)
        decide = partial(verification.send_back, verifier=self._name, note=note, about=about)
        self._save(state, decide)

    @system_errors()
    def withdraw(self, image: str, masks: Iterable[str] | None = None) -> None:
        """Takes back the verdicts on the masks with these ids, or on all of the image."""
        state = self._single_pass(image)
        keys = _keys(state, masks, *EntryState)
        self._save(state, partial(verification.withdraw, verifier=self._name, keys=keys))

    @system_errors()
    def choose(
        self,
        image: str,
        choice: str,
        annotators: str | Sequence[str] = (),
        *,
        at: tuple[int, int] | None = None,
        note: str = "",
        masks: Iterable[Mask] = (),
    ) -> None:
        """Judges an image that has several passes, or only its person who is `at` a point."""
        if choice not in list(VerdictChoice):
            raise SkyloupeError(f"{choice}: choose from {', '.join(VerdictChoice)}")
        self._project.store.refresh()
        chosen, seen = VerdictChoice(choice), self._compared(image)
        given = [annotators] if isinstance(annotators, str) else annotators
        names = list(map(self._project.store.aliases.annotator, given))
        layers = [x for x in seen.masks if any(same_annotator(x.author, y) for y in names)]
        if len(layers) < len(names) or (chosen is VerdictChoice.TAKE and len(layers) != 1):
            finished = ", ".join(each.author for each in seen.masks)
            raise SkyloupeError(f"{image}: name an annotator who has finished it ({finished})")
        case = next((x for x in seen.cases if at and x.extent.contains(*at)), None)
        if at and not case:
            raise SkyloupeError(f"{image}: nobody has marked a person at {at}")
        work, picture = Adjudication(self._project), seen.display.picture
        document = work.document(image, picture.fingerprint)
        place = case.extent.box if case and note else None
        if chosen is VerdictChoice.REDRAW:
            if at:
                raise SkyloupeError(f"{image}: redraw takes all the image's masks, and no point")
            drawn = tuple(self._new_instance(each) for each in masks if each)
            for each in drawn:
                _check_within(image, each.box, picture.frame)
            document.update(edits.finish(replace(document.annotation, instances=drawn)))
        person = None if chosen is VerdictChoice.SEND_BACK else case
        layers = layers or list(seen.masks)
        work.give(document, seen.cases, chosen, layers, case=person, note=note, place=place)
        if document.problem:
            raise document.problem

    def _reader(self) -> StageReader:
        """A new one for each call, since colleagues join and are renamed while a script runs."""
        self._project.store.refresh()
        return StageReader(self._project.store)

    def _new_instance(self, mask: Mask) -> Instance:
        name = self._project.store.classes[0]
        return Instance(mask=mask, class_name=name, origin=Origin(Source.IMPORT))

    def _check_listed(self, image: str) -> None:
        if image not in self._project.items:
            raise SkyloupeError(f"{image}: there is no such image in {self._project.store.media}")

    def _single_pass(self, image: str) -> ImageState:
        self._check_listed(image)
        if (state := self._reader().read(image)).stage is Stage.UNFINISHED:
            raise SkyloupeError(f"{image}: nobody has finished it yet")
        if any(each.state is EntryState.COMPARED for each in entries_of(state)):
            raise SkyloupeError(f"{image}: it has several passes, so judge it with `choose`")
        return state

    def _compared(self, image: str) -> AgreementPreview:
        self._check_listed(image)
        project, names = self._project, self._project.store.annotators()
        if len(names) < 2:
            raise SkyloupeError(f"{image}: it has only one pass, so judge it with `approve`")
        layers = [AnnotatorLayer(project.as_annotator(name, [image])) for name in names]
        if (seen := inspect(compare_layers(layers, project).images[0], layers)).picture_problem:
            raise SkyloupeError(seen.picture_problem)
        if seen.has_boxes:
            raise SkyloupeError(f"{image}: verdicts need masks, and this image has boxes")
        return seen

    def _save(self, state: ImageState, decide: verification.Decision) -> None:
        made = verification.edits_for(self._project.store, state, decide)
        if problems := ChangeSet.plan(self._project, made).apply().problems:
            raise SkyloupeError(problems[0])


def _describe(reader: StageReader, item: str) -> dict[str, Any]:
    try:
        state = reader.read(item)
    except SkyloupeError as problem:
        return {"image": item, "stage": None, "problem": str(problem)}
    return {
        "image": item,
        "stage": state.stage.value,
        "problem": None,
        "annotator": state.annotator,
        "changed_by_verifier": state.is_changed_by_verifier,
        "masks": [
            {"id": _id_of(x), "state": x.state.value, "box": list(astuple(x.place))}
            for x in entries_of(state)
            if x.place
        ],
        "verdicts": [_describe_verdict(each) for each in state.verified.verdicts],
    }


def _describe_verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        "choice": verdict.choice.value,
        "annotators": list(verdict.annotators),
        "verifier": verdict.verifier,
        "time": verdict.time.isoformat(),
        "note": verdict.note,
        "place": list(astuple(verdict.place)) if verdict.place else None,
    }


def _id_of(entry: Entry) -> str:
    """The annotator's id where there is one, so that it matches `read_annotations`."""
    return entry.original.id if entry.original else entry.key


def _entry(state: ImageState, mask_id: str) -> Entry:
    if found := [each for each in entries_of(state) if _id_of(each) == mask_id]:
        return found[0]
    raise SkyloupeError(f"{state.item}: it has no mask with the id {mask_id}")


def _keys(state: ImageState, ids: Iterable[str] | None, *usual: EntryState) -> list[str]:
    if ids is None:
        return [each.key for each in entries_of(state) if each.state in usual]
    return [_entry(state, each).key for each in ([ids] if isinstance(ids, str) else ids)]


def _as_box(place: Sequence[int]) -> Box:
    """From a point, or from a box as `images` gives it."""
    match list(map(int, place)):
        case [x, y]:
            return Box(x, y, x + 1, y + 1)
        case [left, top, right, bottom] if left < right and top < bottom:
            return Box(left, top, right, bottom)
    raise SkyloupeError(f"{place}: neither (x, y) nor (left, top, right, bottom)")


def _check_within(image: str, box: Box | None, frame: Box) -> None:
    if box and not frame.covers(box):
        raise SkyloupeError(f"{image}: {box} is outside its {frame.width} × {frame.height}")
