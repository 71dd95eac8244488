"""The picture being worked on. Tools and panels change it here, and redraw on its signals."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from PySide6.QtCore import QObject, Signal

from skyloupe.core import edits
from skyloupe.core.annotation import Annotation, Instance, Origin, Source
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.gui.common.theme import class_colour
from skyloupe.gui.editor.flight_frame import FlightFrame
from skyloupe.gui.editor.store_poller import StorePoller
from skyloupe.media.display import Display, Enhancement
from skyloupe.project.aliases import Aliases
from skyloupe.project.saving import DocumentSet, PictureDocument, SavedDocument
from skyloupe.project.store import SaveError, UpgradeNeededError
from skyloupe.project.store_watcher import StoreChanges


class PictureEditor(QObject):
    """Edits a still or a frame. While `document` is None, as during loading, edits are ignored."""

    leaving = Signal()  # the last moment to save work in progress on this picture
    item_changed = Signal()
    loaded = Signal()
    changed = Signal()
    edited = Signal()  # an annotation changed, not just the selection
    changed_elsewhere = Signal(str)  # an item that is no longer on screen
    files_changed = Signal(object)  # `StoreChanges`, a few seconds after anybody has saved
    renamed = Signal()  # a class or an annotator, here or by a colleague
    enhancement_changed = Signal()
    said = Signal(str)
    upgrade_wanted = Signal(object)  # what to call once the user has agreed to format 2

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project: DocumentSet | None = None
        self.document: PictureDocument | None = None
        self.display: Display | None = None
        self.enhancement = Enhancement()
        self.class_name = ""
        self._selection: frozenset[str] = frozenset()
        self._proposal_id: str | None = None
        self._names: tuple[DocumentSet, Aliases] | None = None  # as they were last shown
        self.poller = StorePoller(self, self._follow_files)
        self.changed.connect(self._follow_aliases)  # first, so that all else sees the new names

    @property
    def saved_document(self) -> SavedDocument | None:
        """What saves the picture's edits."""
        raise NotImplementedError

    @property
    def annotation(self) -> Annotation:
        return self.document.annotation if self.document else Annotation()

    @property
    def selected(self) -> list[Instance]:
        return [each for each in self.annotation.objects if each.id in self._selection]

    @property
    def proposal(self) -> Instance | None:
        """The saved proposal that the keys would accept or reject."""
        proposals = self.annotation.proposals
        return min(proposals, key=lambda each: each.id != self._proposal_id, default=None)

    @property
    def nearby_instances(self) -> list[Instance]:
        """The accepted masks of this picture, and of those next to it in its flight."""
        return list(self.annotation.instances)

    @property
    def classes(self) -> list[str]:
        return self.project.store.classes if self.project else []

    def flight_frame(self) -> FlightFrame | None:
        """The open picture, if it is a frame of a flight."""
        raise NotImplementedError

    def previous_frame(self) -> FlightFrame | None:
        """The frame whose masks are the open picture's ghosts."""
        raise NotImplementedError

    def colour_of(self, instance: Instance | None) -> str:
        """An instance's colour, or that of the next new one."""
        return class_colour(instance.class_name if instance else self.class_name, self.classes)

    def number_of(self, instance: Instance) -> int | None:
        """The number that users see."""
        ids = [each.id for each in self.annotation.objects]
        return ids.index(instance.id) + 1 if instance.id in ids else None

    def history_label(self, *, redo: bool) -> str | None:
        """The name of the edit that would be undone or redone."""
        if not self.document:
            return None
        return self.document.history.redo_label if redo else self.document.history.undo_label

    def with_upgrade(self, act: Callable[[], object]) -> None:
        """Runs an action that needs format 2: at once, or when the user has agreed to that."""
        if self.project:
            try:
                self.project.store.upgrade(agreed=False)
            except UpgradeNeededError:
                self.upgrade_wanted.emit(act)
            except SaveError as problem:
                self.said.emit(str(problem))
            else:
                act()

    def step_history(self, *, redo: bool) -> None:
        """Undoes or redoes one edit."""
        raise NotImplementedError

    def set_enhancement(self, enhancement: Enhancement) -> None:
        self.enhancement = enhancement
        self.enhancement_changed.emit()

    def select(self, ids: Iterable[str]) -> None:
        self._selection, self._proposal_id = frozenset(ids), None
        self.changed.emit()

    def select_proposal(self, proposal: Instance) -> None:
        self._selection, self._proposal_id = frozenset(), proposal.id
        self.changed.emit()

    def edit(
        self, label: str, change: Callable[[Annotation], Annotation], *, typing: bool = False
    ) -> None:
        if self.document:
            self.apply(label, change(self.annotation), self.document, typing=typing)

    def edit_selected(
        self, label: str, change: Callable[[Annotation, set[str]], Annotation]
    ) -> None:
        ids = {instance.id for instance in self.selected}
        self.edit(label, lambda annotation: change(annotation, ids))

    def put(self, label: str, instance: Instance, document: PictureDocument) -> None:
        """Adds or replaces an instance. It is selected, so that the next stroke fixes it."""
        if document == self.document:
            self._selection = frozenset({instance.id})
        self.apply(label, edits.put(document.annotation, instance), document)

    def propose(self, instance: Instance, document: PictureDocument) -> None:
        self.apply("leave a mask open", edits.propose(document.annotation, instance), document)

    def accept(self, proposal: Instance) -> None:
        if self.document:
            self.put("accept the proposal", proposal, self.document)
            if following := self.proposal:  # or Del, meant for that one, would hit this one
                self.select_proposal(following)

    def reject(self, proposal: Instance) -> None:
        self.edit("reject the proposal", lambda old: edits.reject(old, proposal))

    def apply(
        self, label: str, annotation: Annotation, document: PictureDocument, *, typing: bool = False
    ) -> None:
        """Makes an edit, also to a picture that the user has left."""
        is_change = annotation != document.annotation
        document.apply(label, annotation, typing=typing)
        if is_change:
            self.edited.emit()
        self.announce(document)

    def announce(self, document: PictureDocument) -> None:
        if document != self.document:
            self.changed_elsewhere.emit(document.item)
        self.changed.emit()

    def announce_update(self, document: PictureDocument) -> None:
        """For a change that the user did not make on the picture itself."""
        if document == self.document:
            self.changed.emit()
        else:
            self.changed_elsewhere.emit(document.item)

    def targets(self, *, subtract: bool) -> list[Instance]:
        """What drawing would change. Adding to none makes a new instance."""
        if subtract:
            return [x for x in self.selected if x.mask] or list(self.annotation.instances)
        return self.selected[:1]

    def draw(
        self, label: str, shape: Mask, source: Source, *, subtract: bool, accept: bool = True
    ) -> None:
        """Adds a shape to the targets, or cuts it out. Without `accept`, that is only proposed."""
        new = Instance(class_name=self.class_name, origin=Origin(source))
        drawn = [
            replace(each.with_mask(mask), origin=each.origin if each.mask else new.origin)
            for each in self.targets(subtract=subtract) or [new]
            if (mask := each.mask - shape if subtract else each.mask | shape) != each.mask
        ]
        if not accept:
            self.edit(label, lambda old: reduce(edits.propose, (x for x in drawn if x.mask), old))
        elif subtract:
            self.edit(label, lambda old: reduce(edits.put, drawn, old))
        elif drawn and self.document:
            self.put(label, drawn[0], self.document)

    def _follow_aliases(self) -> None:
        project, shown = self.project, self._names
        if project and shown != (project, aliases := project.store.aliases):
            self._names = project, aliases
            project.follow_aliases()
            if shown and shown[0].store is project.store and shown[1] is not aliases:
                self.class_name = aliases.class_from(shown[1])(self.class_name)
                self.renamed.emit()

    def _follow_files(self, changes: StoreChanges) -> None:
        if self.project and changes.others:
            with suppress(SkyloupeError):  # the next save reports it
                self.project.store.refresh()
            self.changed.emit()
        self.files_changed.emit(changes)
