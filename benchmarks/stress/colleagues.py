"""Several processes save to one project at once. Then every accepted edit must be in its files."""

import multiprocessing
import os
import random
import time
from collections import Counter
from functools import partial

from benchmarks.stress import harness, material
from skyloupe.core import edits
from skyloupe.core.mask import Mask
from skyloupe.media.picture import read_fingerprint
from skyloupe.project import renaming
from skyloupe.project.assignments import Assignments
from skyloupe.project.change_sets import ChangeSet, ItemEdit
from skyloupe.project.flights import Flights
from skyloupe.project.guideline import Guideline
from skyloupe.project.project import Project
from skyloupe.project.record_file import ConflictError
from skyloupe.project.store import SaveError
from tests.footage import write_video
from tests.support import person
from tests.videos import draw, open_video

PEOPLE = "kim", "kim", "lee", "pat"  # kim has two windows open
SHARED_IMAGES = 2  # on which they all work, so that their saves meet
MASK = Mask([[True]], 5, 5)


class Colleague:
    """Makes each kind of edit once a round, through the documents that the window saves with."""

    def __init__(self, root, number, seed):
        self.number, self.chance = number, random.Random(f"{seed} {number}")
        self.project = Project(root / "images", annotator=PEOPLE[number])
        self.store = self.project.store
        self.video = open_video(root / "videos", annotator=PEOPLE[number])
        self.documents = [
            self.project.document(item, read_fingerprint(self.project.path_of(item)))
            for item in self.project.items[:SHARED_IMAGES]
        ]
        self.conflicts = 0

    def mask(self, name):
        document, new = self.chance.choice(self.documents), person(MASK)
        self._save(document, lambda: document.apply(name, edits.put(document.annotation, new)))
        return document.annotator, document.item, new.id

    def attribute(self, name):
        document = self.chance.choice(self.documents)
        change = partial(edits.set_attribute, name=name, value="set")
        self._save(document, lambda: document.apply(name, change(document.annotation)))
        return document.item, name

    def track(self, _):
        frame, tracks = self.chance.randrange(5), []
        self._save(self.video, lambda: tracks.append(draw(self.video, frame, MASK, None)))
        return self.video.annotator, tracks[-1]

    def new_class(self, name):
        self.store.declare(class_name=name)
        return name

    def new_attribute(self, name):
        self.store.declare(attribute=name)
        return name

    def renaming(self, name):
        self.store.upgrade()
        self.store.declare(class_name=f"old {name}")
        self.store.rename(renaming.plan_class(self.store, f"old {name}", f"new {name}"))
        return f"old {name}", f"new {name}"

    def guideline(self, name):
        guideline = Guideline(self.store)
        text = f"{guideline.read()}\n{name}"
        while True:
            try:
                guideline.write(text)
                return name
            except ConflictError:
                self.conflicts, text = self.conflicts + 1, guideline.merged(text)

    def assignment(self, name):
        item = self.project.items[int(name.split()[0])]
        Assignments(self.store, Flights()).change({item: (name,)}, self.project.annotator)
        return item, name

    def _save(self, document, edit):
        """At a conflict, it takes the other version and makes its edit again, as a user would."""
        edit()
        while isinstance(document.problem, ConflictError):
            self.conflicts += 1
            document.take_theirs()
            edit()
        if document.problem:
            raise document.problem


KINDS = [name for name in vars(Colleague) if not name.startswith("_")]


def save_edits(root, number, seed, rounds, start, send):
    colleague, accepted, refused, longest = Colleague(root, number, seed), [], [], 0
    start.wait()
    for round_ in range(rounds):
        for kind in colleague.chance.sample(KINDS, len(KINDS)):
            began = time.monotonic()
            try:
                made = getattr(colleague, kind)(f"{round_ * len(PEOPLE) + number} {kind}")
                accepted.append((kind, made))
            except SaveError as problem:
                refused.append(f"{kind}: {problem}")
            longest = max(longest, time.monotonic() - began)
    send((accepted, refused, colleague.conflicts, longest))


def change_all_images(root, start, send):
    """As kim, in one change set, so it also meets the files that kim's two windows save."""
    project, new = Project(root / "images", annotator="kim"), person(MASK)

    def change(old):
        return edits.set_attribute(edits.put(old, new), "bulk", "set")

    changes = ChangeSet.plan(project, [ItemEdit(item, change) for item in project.items])
    start.wait()
    changes.apply()
    accepted = [("mask", ("kim", item, new.id)) for item in project.items]
    send((accepted + [("attribute", (item, "bulk")) for item in project.items], [], 0, 0))


def stored_edits(root):
    """What a new process finds. Files that were set aside do not count."""
    project = Project(root / "images", annotator="kim")
    store, assignments = project.store, Assignments(project.store, Flights())
    for name in set(PEOPLE):
        for item in project.items:
            annotation, _ = project.as_annotator(name).read(item)
            yield from (("mask", (name, item, each.id)) for each in annotation.instances)
        for record in open_video(root / "videos", annotator=name).video.records.values():
            yield from (("track", (name, each.track)) for each in record.objects)
    for item in project.items:
        yield from (("attribute", (item, name)) for name in project.attributes_of(item))
        yield from (("assignment", (item, name)) for name in assignments.of(item))
    yield from (("new_class", name) for name in store.classes)
    yield from (("new_attribute", name) for name in store.attributes)
    for old in {each.old for each in store.aliases.renames}.difference(store.classes):
        if (new := store.aliases.class_name(old)) in store.classes:
            yield "renaming", (old, new)
    yield from (("guideline", line) for line in Guideline(store).read().splitlines())


def stress(scratch, seed, projects, rounds, images):
    counts, longest = Counter(), 0
    for number in range(projects):  # each is new, so that their first saves create its store
        root, start = scratch / str(number), multiprocessing.Barrier(len(PEOPLE) + 1, timeout=300)
        material.write_images(root / "images", max(images, rounds * len(PEOPLE)), annotators=())
        write_video(root / "videos/flight.mp4", 5)
        jobs = [partial(save_edits, root, x, (seed, number), rounds) for x in range(len(PEOPLE))]
        children = [
            harness.fork(partial(x, start)) for x in (*jobs, partial(change_all_images, root))
        ]
        accepted = []
        for pid, messages in children:
            for made, refused, conflicts, seconds in messages:
                accepted += made
                counts["conflicts"] += conflicts
                longest = max(longest, seconds)
                yield from (f"project {number}: a save was refused: {each}" for each in refused)
            if os.waitpid(pid, 0)[1]:
                yield f"project {number}: a process failed"
        counts.update(f"accepted edits: {kind}" for kind, _ in accepted)
        lost = Counter(kind for kind, _ in set(accepted).difference(stored_edits(root)))
        yield from (f"project {number}: lost {count} of kind {x}" for x, count in lost.items())
    print(*(f"{count:,} {what}" for what, count in sorted(counts.items())), sep="\n")
    print(f"The slowest edit took {longest:.1f} s")


if __name__ == "__main__":
    harness.run(stress, __doc__, projects=5, rounds=10, images=300)
