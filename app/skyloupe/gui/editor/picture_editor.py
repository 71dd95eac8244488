"""The picture being worked on. Tools and panels change it here, and redraw on its signals."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from PySide6.QtCore import QObject, Signal

from skyloupe.core import carried, edits
from skyloupe.core.annotation import Annotation, Instance, Origin, Source
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.translation import tr
from skyloupe.gui.common.theme import class_colour
from skyloupe.gui.editor.flight_frame import FlightFrame
from skyloupe.gui.editor.store_poller import StorePoller
from skyloupe.media.display import Display, Enhancement
from skyloupe.metrics.masks import iou
from skyloupe.project.aliases import Aliases
from skyloupe.project.saving import DocumentSet, PictureDocument, SavedDocument
from skyloupe.project.store import SaveError, UpgradeNeededError
from skyloupe.project.store_watcher import StoreChanges

_REDRAWN_IOU = 0.15  # low, since the old mask is wrong, but above that of a neighbour who touches


class PictureEditor(QObject):
    """Edits a still or a frame. While `document` is None, as during loading, edits are ignored."""

    leaving = Signal()  # the last moment to save work in progress on this picture
    item_changed = Signal()
    loaded = Signal()
    changed = Signal()
    edited = Signal()  # an annotation changed, not just the selection
    applied = Signal(object, object)  # the document that the user edited, and its annotation before
    changed_elsewhere = Signal(str)  # an item that is no longer on screen
    files_changed = Signal(object)  # `StoreChanges`, a few seconds after anybody has saved
    renamed = Signal()  # a class or an annotator, here or by a colleague
    enhancement_changed = Signal()
    said = Signal(str)
    upgrade_wanted = Signal(object)  # what to call once the user has agreed to format 2

    keeps_boxes = False  # whether a track may be of boxes, which otherwise need SAM's outlines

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
        self._wanted: dict[str, str] = {}  # by picture, the track that the user has come to fix
        self.loaded.connect(self.forget_aim)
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
    def chosen(self) -> list[Instance]:
        """The selection, or the proposal that was picked and is not merely the first."""
        picked = (x for x in self.annotation.proposals if x.id == self._proposal_id)
        return [*self.selected, *picked]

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
        """The number that users see. Where there are tracks, only those have one."""
        if any(each.track for each in self.annotation.objects + self.annotation.proposals):
            return carried.number_in(instance.track)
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

    def aim_at(self, track: str) -> None:
        """Selects a track's shape on this picture. While it has none, the next one joins it."""
        annotation = self.annotation
        if self.document:
            self._wanted[self.document.item] = track
        if proposal := carried.of_track(annotation.proposals, track):
            self.class_name = proposal.class_name
            self.select_proposal(proposal)
        else:
            self.select(each.id for each in annotation.objects if each.track == track)

    def wanted_track(self, document: PictureDocument | None) -> str | None:
        """The track that was aimed at on a picture, for as long as it has no accepted shape."""
        track = self._wanted.get(document.item) if document else None
        return None if document and carried.of_track(document.annotation.objects, track) else track

    def forget_aim(self) -> None:
        if self.document:
            self._wanted.pop(self.document.item, None)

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

    def put(
        self, label: str, instance: Instance, document: PictureDocument, *, selects: bool = True
    ) -> None:
        """Adds or replaces an instance. It is selected, so that the next stroke fixes it."""
        annotation = document.annotation
        if old := self._redrawn_by(instance, document):
            annotation = edits.delete(annotation, {old.id})
            instance = replace(instance, class_name=old.class_name, track=old.track)
        if selects and document == self.document:
            self._selection = frozenset({instance.id})
        self.apply(label, edits.put(annotation, instance), document)
        if old:
            self.said.emit(tr("The new mask replaces the old one"))

    def propose(self, instance: Instance, document: PictureDocument) -> None:
        self.apply(tr("leave a mask open"), edits.propose(document.annotation, instance), document)

    def accept(self, proposal: Instance) -> None:
        if self.document:
            self.put(tr("accept the proposal"), proposal, self.document)
            if following := self.proposal:  # or Del, meant for that one, would hit this one
                self.select_proposal(following)

    def reject(self, proposal: Instance) -> None:
        self.edit(tr("reject the proposal"), lambda old: edits.reject(old, proposal))

    def apply(
        self, label: str, annotation: Annotation, document: PictureDocument, *, typing: bool = False
    ) -> None:
        """Makes an edit, also to a picture that the user has left."""
        before = document.annotation
        document.apply(label, self._with_tracks(annotation, document), typing=typing)
        if annotation != before:
            self.edited.emit()
            self.applied.emit(document, before)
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
            return [x for x in self.selected if x.mask] or carried.marked_or_carried(
                self.annotation
            )
        return self.selected[:1]

    def draw(
        self, label: str, shape: Mask, source: Source, *, subtract: bool, accept: bool = True
    ) -> None:
        """Adds a shape to the targets, or cuts it out. Without `accept`, that is only proposed."""
        new = Instance(class_name=self.class_name, origin=Origin(source))
        targets = self.targets(subtract=subtract) or self._carried_masks_at(shape) or [new]
        drawn = [
            replace(each.with_mask(mask), origin=each.origin if each.mask else new.origin)
            for each in targets
            if (mask := each.mask - shape if subtract else each.mask | shape) != each.mask
        ]
        if not accept:
            self.edit(label, lambda old: reduce(edits.propose, (x for x in drawn if x.mask), old))
        elif subtract:
            if fixed := {x.id for x in drawn} & {x.id for x in self.annotation.proposals}:
                self._selection = frozenset(fixed)  # so that the brush goes on with it
            self.edit(label, lambda old: reduce(edits.put, drawn, old))
        elif drawn and self.document:
            self.put(label, drawn[0], self.document)

    def _announce_step(self, before: Annotation) -> None:
        """Undo and redo are edits of the open picture too."""
        if self.document and self.annotation != before:
            self.applied.emit(self.document, before)

    def _follow_aliases(self) -> None:
        project, shown = self.project, self._names
        if project and shown != (project, aliases := project.store.aliases):
            self._names = project, aliases
            project.follow_aliases()
            if shown and shown[0].store is project.store and shown[1] is not aliases:
                self.class_name = aliases.class_from(shown[1])(self.class_name)
                self.renamed.emit()
                for rename in (x for x in aliases.since(len(shown[1])).renames if not x.adds):
                    text = tr("“{old}” is now “{new}”, for everybody on the project")
                    self.said.emit(text.format(old=rename.old, new=rename.new))

    def _disputed(self, document: PictureDocument) -> list[Instance]:
        """The masks that a verifier has found wrong."""
        return []

    def _redrawn_by(self, new: Instance, document: PictureDocument) -> Instance | None:
        """The disputed mask that a new one was drawn over, and whose place it takes."""
        if any(each.id == new.id for each in document.annotation.objects):
            return None
        overlaps = {old: iou(old.mask, new.mask) or 0 for old in self._disputed(document)}
        old = max(overlaps, key=overlaps.__getitem__, default=None)
        return old if old and overlaps[old] >= _REDRAWN_IOU else None

    def _carried_masks(self) -> list[Instance]:
        return [x for x in self.annotation.proposals if x.mask and carried.is_carried(x)]

    def _carried_masks_at(self, shape: Mask) -> list[Instance]:
        """The carried proposal that a stroke touches up, and so accepts, if there is one."""
        gaps = {x: x.box.gap_to(shape.box) for x in self._carried_masks() if shape}
        near = (x for x in gaps if gaps[x] <= x.box.longer_side / 4)
        return sorted(near, key=lambda x: (gaps[x], x != self.proposal))[:1]

    def _with_tracks(self, annotation: Annotation, document: PictureDocument) -> Annotation:
        """A new shape that fixes a carried track joins it, in the place of its proposal."""
        before = document.annotation
        old = {each.id for each in before.objects}
        for new in [x for x in annotation.objects if not x.track and x.id not in old]:
            seen = replace(annotation, proposals=before.proposals)
            if track := carried.track_for(seen, new, self.wanted_track(document)):
                annotation = carried.link(annotation, {new.id: track})
        return annotation

    def _follow_files(self, changes: StoreChanges) -> None:
        if self.project and changes.others:
            with suppress(SkyloupeError):  # the next save reports it
                self.project.store.refresh()
            self.changed.emit()
        self.files_changed.emit(changes)
