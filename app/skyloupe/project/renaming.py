"""Renaming and merging classes and annotators."""

from collections.abc import Collection

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined
from skyloupe.formats.annotations.labels import clean_class_name
from skyloupe.media.folders import natural_order
from skyloupe.project.aliases import RenameRecord
from skyloupe.project.annotators import annotator_id, distinct, same_annotator
from skyloupe.project.assignments import read_assignments
from skyloupe.project.audit_record import MAX_NAME
from skyloupe.project.exchanges import copy_file
from skyloupe.project.sequences.video_passes import name_in
from skyloupe.project.store import VERIFIED, Store
from skyloupe.project.stored_files import VIDEOS


def plan_class(store: Store, old: str, new: str, others: Collection[str] = ()) -> RenameRecord:
    """Checks a renaming. `others` are classes that the project does not list, as a video's."""
    _refuse_copy(store)
    known, new = list(dict.fromkeys([*store.classes, *others])), clean_class_name(_checked(new))
    if old not in known:
        text = tr("There is no class “{name}”. Choose from {names}.")
        raise SkyloupeError(text.format(name=old, names=joined(known)))
    if new == old or len(old) > MAX_NAME:
        raise SkyloupeError(tr("Choose another name."))
    return RenameRecord.of("class", old, new, merges=new in known)


def plan_annotator(store: Store, old: str, new: str, others: Collection[str] = ()) -> RenameRecord:
    """Checks a renaming. `others` are people who may have no work yet, as the user."""
    _refuse_copy(store)
    aliases, new = store.aliases, " ".join(_checked(new).split())
    people = {annotator_id(name): name for name in distinct([*people_in(store), *others])}
    if (key := annotator_id(aliases.annotator(old))) not in people:
        text = tr("Nobody here is called {name}. Choose from {names}.")
        raise SkyloupeError(text.format(name=old, names=joined(people.values())))
    old, owner = people[key], aliases.annotator(new)
    if new == old or any(same_annotator(new, name) for name in (VERIFIED, "verified")):
        raise SkyloupeError(tr("Choose another name."))
    if not (same_annotator(owner, new) or same_annotator(owner, old)):
        text = tr("{name} is an earlier name of {owner}, and still stands for them in old files.")
        raise SkyloupeError(text.format(name=new, owner=owner))
    if merges := annotator_id(new) in people and not same_annotator(new, old):
        _check_merge(store, old, new := people[annotator_id(new)])
    return RenameRecord.of("annotator", old, new, merges=merges)


def people_in(store: Store) -> list[str]:
    """Everybody who has work on an image or a video, is in an audit, or is named in assignments."""
    names = [*store.annotators(), *map(name_in, store.folder.glob(f"{VIDEOS}/*/[!.]*/"))]
    names += [name for x in store.audits()[0] for name in (x.annotator, x.auditor)]
    for record in read_assignments(store)[0]:
        names += [*filter(None, [record.lead]), *(y for x in record.shares for y in x.annotators)]
    return sorted(distinct(map(store.aliases.annotator, names)), key=natural_order)


def shared_items(store: Store, rename: RenameRecord) -> list[str]:
    """The images that both annotators of a merge have work on."""
    theirs = set(store.annotated_items(rename.new) if rename.merges else ())
    return [item for item in store.annotated_items(rename.old) if item in theirs]


def _refuse_copy(store: Store) -> None:
    if copy_file(store.folder).path.exists() or any(x.packaged for x in store.audits()[0]):
        raise SkyloupeError(tr("This is a copy from a package. Ask your lead to change the name."))


def _checked(name: str) -> str:
    if not name.strip():
        raise SkyloupeError(tr("Type the new name."))
    if len(name) > MAX_NAME or not "".join(name.split()).isprintable():
        text = tr("A name may have up to {count} printable characters.")
        raise SkyloupeError(text.format(count=MAX_NAME))
    return name


def _check_merge(store: Store, *names: str) -> None:
    ids = set(map(annotator_id, names))
    for audit in store.audits()[0]:
        if annotator_id(audit.auditor) in ids and annotator_id(audit.annotator) in ids:
            text = tr("The audit {audit} compares these two, so they must stay apart.")
            raise SkyloupeError(text.format(audit=audit.name))
        if annotator_id(audit.auditor) in ids and not audit.closed:
            text = tr("{name} is making a blind pass. Close the audit {audit} first.")
            raise SkyloupeError(text.format(name=audit.auditor, audit=audit.name))
    for video in store.folder.glob(f"{VIDEOS}/*/"):
        if all(any((video / x).is_dir() for x in store.aliases.ids_of(name)) for name in names):
            text = tr("Both have annotated one video, and its tracks cannot be merged ({folder}).")
            raise SkyloupeError(text.format(folder=video))
