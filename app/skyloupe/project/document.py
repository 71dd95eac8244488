"""One annotator's work on one image, saved after every edit."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from skyloupe.core import edits
from skyloupe.core.annotation import Annotation
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.history import AnnotationHistory
from skyloupe.core.translation import tr
from skyloupe.media.picture import Fingerprint
from skyloupe.project.attributes import SharedAttributes, changes
from skyloupe.project.changed_images import ImageChangedError, confirm_record, fits_file
from skyloupe.project.image_hashes import state_of
from skyloupe.project.record_file import ConflictError, unusable
from skyloupe.project.records import AnnotationRecord, TooNewError
from skyloupe.project.saving import SavedDocument
from skyloupe.project.store import VERIFIED, SaveError, Store


class Document(SavedDocument):
    """One annotator's work on one still.

    If the picture has changed, the stored masks stay the old one's until the user chooses. Until
    then notes, statuses and attributes are saved, and edits to masks stay in memory.
    """

    def __init__(self, store: Store, annotator: str, item: str, image: Fingerprint) -> None:
        self.annotator, self.item, self.image = annotator, item, image
        self.store, self._made_for = store, image
        self._name = item  # of the picture now, which may be renamed while it is open
        self._state = state_of(store.media / item)
        self._aliases, self._file = store.aliases, store.annotation_file(annotator, item)
        self._attributes = SharedAttributes(store.item_file(item))
        self._saved = Annotation()  # without the attributes
        self.history = AnnotationHistory(self._read())

    @property
    def annotation(self) -> Annotation:
        return self.history.current

    @property
    def unsaved(self) -> bool:
        return self._own != self._saved or bool(
            changes(self._attributes.saved, self.annotation.attributes)
        )

    @property
    def image_changed(self) -> bool:
        return self._made_for != self.image

    def apply(self, label: str, annotation: Annotation, *, typing: bool = False) -> None:
        self.history.record(label, annotation, typing=typing)
        self.save()

    def undo(self) -> None:
        self.history.undo()
        self.save()

    def redo(self) -> None:
        self.history.redo()
        self.save()

    def update(self, annotation: Annotation) -> None:
        """Saves a change that is no step of the history, and that undo leaves alone."""
        self.history.current = annotation
        self.save()

    def can_save(self, annotation: Annotation) -> bool:
        """Whether the user would not first have to settle what is wrong with the stored files."""
        if isinstance(self.problem, ImageChangedError):
            only_attributes = replace(annotation, attributes={}) == self._own
            return only_attributes and not self._is_resized
        return not isinstance(self.problem, ConflictError | TooNewError)

    def save(self) -> None:
        if isinstance(self.problem, ImageChangedError):
            self.problem = None
        super().save()
        self.problem = self.problem or self._change_of_image()

    def refresh(self) -> None:
        """Picks up what others have saved, unless there is unsaved work."""
        self.follow_aliases()
        if self.unsaved or not self.store.is_reachable():
            return
        before, stored = self._saved, self._read()
        if self._saved != before:
            self.history.current = stored
        else:
            self._adopt(changes(self.annotation.attributes, stored.attributes))

    def follow_aliases(self) -> None:
        old, new = self._aliases, self.store.aliases
        if old is not new:
            self._aliases, self.annotator = new, new.annotator(self.annotator)
            path = self._file.path
            self._file.follow(self.store.annotation_file(self.annotator, self._name))
            self._saved = edits.rename_classes(self._saved, new.class_from(old))
            self.history.rename_classes(new.class_from(old))
            # After a merge it may show another pass, and a verdict's steps hold people's names.
            if path != self._file.path or self.annotator == VERIFIED:
                self.history.clear()

    def keep_mine(self) -> list[Path]:
        if isinstance(self.problem, TooNewError):
            raise self.problem
        self._follow_picture()
        with self.store.writing():
            kept = [self._file.set_aside()] if self._file.changed_on_disk() else []
            if (kept or self._own != self._saved) and not self._needs_choice:
                self._write_record()
            kept += self._attributes.keep_mine(self.annotation.attributes)
        self.problem = None
        self.save()
        return kept

    def take_theirs(self) -> Path:
        """Of the masks if they are in conflict, and otherwise of the attributes."""
        self._follow_picture()
        with self.store.writing():
            mine = self.annotation
            if self._own != self._saved:
                kept = self._file.write_aside(self._record())
                self.problem = None
                theirs = replace(self._read_record(), attributes=mine.attributes)
            else:
                kept = self._attributes.write_aside(mine.attributes)
                self._attributes.saved = self._attributes.read()
                theirs = replace(mine, attributes=self._attributes.saved)
        self.apply(tr("take the other version"), theirs)
        return kept

    def confirm_masks(self) -> None:
        """Says that the masks, as they are now, fit the changed picture.

        The verified masks of the old picture are confirmed too, unless these had to be edited.
        """
        if self._is_resized:
            raise SkyloupeError(str(self.problem))
        self._follow_picture()
        with self.store.writing():
            self._file.write(self._record(self.image))
            if not self._needs_choice:
                confirm_record(self.store, VERIFIED, self._name, self.image, self._made_for)
        self._made_for, self._saved, self.problem = self.image, self._own, None
        self.save()

    def start_again(self) -> list[Path]:
        """Keeps only what was drawn on the changed picture. Returns where the old work is kept."""
        self._follow_picture()
        with self.store.writing():
            kept = [self._file.set_aside()] if self._file.path.exists() else []
            self._file.write(AnnotationRecord.of(Annotation(), self.image, self.annotator))
        now, old = self.annotation, {each.id for each in self._saved.objects}
        fresh = Annotation(note=now.note, attributes=now.attributes)
        for instance in now.objects:
            if instance.id not in old and self.annotator != VERIFIED:
                fresh = edits.put(fresh, instance)
        self.history = AnnotationHistory(fresh)  # or undo would bring the old masks back
        self._made_for, self._saved, self.problem = self.image, Annotation(), None
        self.save()
        return kept

    @property
    def _own(self) -> Annotation:
        return replace(self.annotation, attributes={})

    @property
    def _is_resized(self) -> bool:
        return self._made_for.frame != self.image.frame

    @property
    def _needs_choice(self) -> bool:
        """Whether saving would put work on the new picture into a record of the old one."""
        now, saved = self.annotation, self._saved
        old, new = ((x.objects, x.proposals, x.waiting) for x in (saved, now))
        return self.image_changed and (old != new or self._is_resized)

    def _adopt(self, values: Mapping[str, str]) -> None:
        """Takes the attributes that somebody else has set."""
        if values:
            self.history.current = edits.set_attributes(self.annotation, values)

    def _read(self) -> Annotation:
        self._follow_picture()
        self.problem = None
        try:
            self._attributes.saved = self._attributes.read()
        except SkyloupeError as error:
            self._attributes.saved, self.problem = {}, error
        annotation = self._read_record()
        self.problem = self.problem or self._change_of_image()
        return replace(annotation, attributes=self._attributes.saved)

    def _read_record(self) -> Annotation:
        self._saved, self._made_for = Annotation(), self.image
        try:
            record = self._file.read()
        except SkyloupeError as error:
            self._file.forget()
            self.problem, record = unusable(error), None
        if record and record.image.matches(self.image):
            self._saved = record.to_annotation()
            return self._saved
        if record and record.has_marks:
            self._made_for = record.image
            if self._is_resized:
                self._file.forget()
            else:
                self._saved = record.to_annotation()
            return self._saved
        if record:  # it has no marks that could mislead, but nobody has seen the new picture
            self._saved = replace(
                record.to_annotation(), inspected=frozenset(), rejected=frozenset(), carried=()
            )
        return self._saved

    def _change_of_image(self) -> ImageChangedError | None:
        if not self.image_changed:
            return None
        if not self._is_resized:
            message = tr("{item} has changed since it was annotated").format(item=self.item)
            return ImageChangedError(message, resized=False)
        old, new = (f"{x.width} × {x.height}" for x in (self._made_for, self.image))
        message = tr("{path}: made for a {old} image, but {item} is now {new}")
        details = {"path": self._file.path, "old": old, "item": self.item, "new": new}
        return ImageChangedError(message.format(**details), resized=True)

    def _write(self) -> None:
        if self._needs_choice:
            self.store.follow_folder()  # or the user would be given a choice that cannot be saved
            return
        self._follow_picture()
        if self.annotation.has_tracks:
            self.store.upgrade(agreed=False)
        with self.store.writing():
            if self._own != self._saved:
                self._write_record()
            if changes(self._attributes.saved, self.annotation.attributes):
                self._adopt(self._attributes.merge(self.annotation.attributes))
                self._attributes.check(self.annotation.attributes)

    def _write_record(self) -> None:
        self._file.write(self._record())
        self._saved = self._own

    def _record(self, image: Fingerprint | None = None) -> AnnotationRecord:
        try:
            return AnnotationRecord.of(self.annotation, image or self._made_for, self.annotator)
        except ValueError as error:
            text = tr("{path}: cannot be saved ({cause})")
            raise SaveError(text.format(path=self._file.path, cause=error)) from error

    def _follow_picture(self) -> None:
        """If it was renamed while it was open, its work goes with it."""
        store, known = self.store, self._state
        if not (store.is_reachable() and store.media.is_dir()):  # a write reports it
            return
        if not known or known == state_of(path := store.media / self._name):
            return
        if not fits_file(self.image, path) and (
            name := store.linker.find_renamed(self.image.sha256, known)
        ):
            store.linker.relink()
            self._name = name
            self._file.follow(store.annotation_file(self.annotator, name))
            self._attributes.file.follow(store.item_file(name))
        self._state = state_of(store.media / self._name)
