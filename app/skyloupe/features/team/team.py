"""A project's team: its people, each one's share, and who has finished an image."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from skyloupe.core.annotation import Status
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.progress import OnProgress, with_progress
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined
from skyloupe.features.agreement.adjudication import waiting_send_backs
from skyloupe.project.annotators import annotator_id, distinct
from skyloupe.project.assignments import Assignments, People
from skyloupe.project.exchanges import recipients_of
from skyloupe.project.flights import Flights
from skyloupe.project.project import Project
from skyloupe.project.store import VERIFIED


@dataclass(frozen=True, slots=True)
class Share:
    """The images that are one annotator's to work on. The send-backs come first."""

    items: tuple[str, ...] = ()
    sent_back: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()

    def start_after(self, last: str | None) -> str | None:
        """The image to open on, for an annotator who was `last` on another. None for any."""
        if last in (self.sent_back or self.unfinished):
            return last
        return next(iter(self.unfinished if last else self.unfinished + self.items), None)


class Team:
    """Make a new one after the assignments have changed, or somebody new has saved."""

    def __init__(self, project: Project, flights: Flights) -> None:
        store = project.store
        self.project, self.flights = project, flights
        self.assignments = Assignments(store, flights)
        self.annotators = store.annotators()
        audits = store.audits()[0]
        auditors = (audit.auditor for audit in audits)
        self.by_mail = distinct(recipients_of(store))
        self.workers = distinct([*self.assignments.assignees, *self.annotators, *self.by_mail])
        self.people = distinct([*self.workers, *auditors, *self.assignments.leads])
        self._audited = {(annotator_id(x.auditor), item) for x in audits for item in x.items}

    def includes(self, name: str) -> bool:
        return annotator_id(name) in map(annotator_id, self.people)

    def statuses(self, item: str, names: Iterable[str]) -> dict[str, Status]:
        """The status of each one's pass. An auditor's is left out, since it reveals the sample."""
        found = {}
        for name in names:
            with suppress(SkyloupeError):  # reported where the image is listed
                record = self.project.store.annotation_file(name, item).read()
                if record and (annotator_id(name), item) not in self._audited:
                    found[name] = record.status
        return found

    def share_of(self, annotator: str, on_progress: OnProgress | None = None) -> Share:
        """The assigned images, less those that others finished before this annotator began."""
        store, own = self.project.store, self.project.as_annotator(annotator)
        saved = {x: set(store.annotated_items(x)) for x in (*self.annotators, VERIFIED)}
        begun, me = set(store.annotated_items(annotator)), annotator_id(annotator)
        sent_back, assigned, unfinished = [], [], []
        frames = [item for flight in self.flights for item in flight.items]
        for item in with_progress(frames, on_progress):
            assignees = self.assignments.of(item)
            if item in begun and item in saved[VERIFIED] and waiting_send_backs(own, item):
                sent_back.append(item)
            elif me in map(annotator_id, assignees):
                status = self._status(annotator, item) if item in begun else Status.TODO
                others = (name for name, items in saved.items() if item in items)
                is_open = status is not Status.TODO or len(assignees) > 1
                if is_open or not _finishers(self.statuses(item, others)):
                    assigned.append(item)
                    unfinished += [item] * (not status.finished)
        return Share((*sent_back, *assigned), tuple(sent_back), (*sent_back, *unfinished))

    def assigned_to_others(self, annotator: str) -> dict[str, People]:
        """The assignees of the images that are not the annotator's."""
        frames = (item for flight in self.flights for item in flight.items)
        shares = grouped((self.assignments.of(item), item) for item in frames)
        me = annotator_id(annotator)
        others = (people for people in shares if people and me not in map(annotator_id, people))
        return {item: people for people in others for item in shares[people]}

    def warning(self, item: str) -> str | None:
        """Why the project's annotator should perhaps leave an image alone.

        It never tells "done" from "confirmed empty", and says nothing in an audit or an overlap.
        """
        project, assignees = self.project, self.assignments.of(item)
        if project.blind_audit or project.annotator == VERIFIED:
            return None
        me = annotator_id(project.annotator)
        is_mine = me in map(annotator_id, assignees)
        if (is_mine and len(assignees) > 1) or self._status(project.annotator, item).was_finished:
            return None
        others = (name for name in self.annotators if annotator_id(name) != me)
        sentences = []
        if assignees and not is_mine:
            text = tr("This image is assigned to {names}.")
            sentences.append(text.format(names=joined(assignees)))
        elif project.is_copy and not assignees and item in self.assignments.named:
            sentences.append(tr("This image is no longer assigned to you."))
        if finishers := _finishers(self.statuses(item, others)):
            text = tr("It has already been finished by {names}.")
            text = text if sentences else tr("This image has already been finished by {names}.")
            sentences.append(text.format(names=joined(finishers)))
        return " ".join(sentences) or None

    def _status(self, annotator: str, item: str) -> Status:
        with suppress(SkyloupeError):
            if record := self.project.store.annotation_file(annotator, item).read():
                return record.status
        return Status.TODO


def _finishers(statuses: Mapping[str, Status]) -> People:
    return tuple(name for name, status in statuses.items() if status.was_finished)
