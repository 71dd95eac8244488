import tracemalloc
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from skyloupe import Annotation, Status
from skyloupe.core import edits
from skyloupe.core.annotation import Origin, Source
from skyloupe.core.cleanup import fill_holes
from skyloupe.core.history import AnnotationHistory
from tests.support import block, masks, person

EDITS = {
    "add": lambda old, ids, mask: edits.put(old, person(mask)),
    "paint": lambda old, ids, mask: edits.reshape(old, ids[:1], lambda m: m | mask),
    "erase": lambda old, ids, mask: edits.reshape(old, ids, lambda m: m - mask),
    "fill": lambda old, ids, mask: edits.reshape(old, ids, fill_holes),
    "merge": lambda old, ids, mask: edits.merge(old, ids[-2:]),
    "delete": lambda old, ids, mask: edits.delete(old, ids[:1]),
    "class": lambda old, ids, mask: edits.set_class(old, ids[-1:], "dog"),
    "note": lambda old, ids, mask: edits.set_note(old, repr(mask)),
    "attribute": lambda old, ids, mask: edits.set_attribute(old, "scene", str(mask.area)),
    "finish": lambda old, ids, mask: edits.finish(old),
}


@given(st.lists(st.tuples(st.sampled_from(["add", "add", *EDITS]), masks), max_size=15))
def test_undo_and_redo_pass_through_every_state(steps):
    history, states = AnnotationHistory(Annotation()), [Annotation()]
    for name, mask in steps:
        old = history.current
        history.record(name, EDITS[name](old, [each.id for each in old.instances], mask))
        if history.current != old:
            states.append(history.current)
    for state in reversed(states[:-1]):
        history.undo()
        assert history.current == state
    assert history.undo_label is None
    for state in states[1:]:
        history.redo()
        assert history.current == state


def test_a_redone_acceptance_replaces_the_proposal_that_was_renewed_meanwhile():
    seen = replace(person(block(5, 5, 5, 5)), track="1-a", origin=Origin(Source.PROPOSAL))
    history = AnnotationHistory(Annotation(proposals=(seen,)))
    history.record("accept", edits.put(history.current, seen))
    history.undo()
    history.current = edits.propose(history.current, seen.with_mask(block(7, 5, 5, 5)))
    history.redo()
    assert (history.current.instances, history.current.proposals) == ((seen,), ())


def test_typing_undoes_as_one_step():
    history = AnnotationHistory(Annotation())
    for text in ("t", "tr", "tree"):
        history.record("note", edits.set_note(history.current, text), typing=True)
    history.undo()
    assert history.current.note == ""
    history.redo()
    assert history.current.note == "tree"


def test_history_keeps_the_changed_pixels_only():
    field = person(block(0, 0, 1000, 1000))
    history = AnnotationHistory(edits.put(Annotation(), field))
    tracemalloc.start()
    for x in range(1, 21):
        dab = block(x, 9, 1, 1)
        history.record("erase", edits.reshape(history.current, [field.id], lambda m, d=dab: m - d))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2 * field.mask.pixels.nbytes


def test_merging_keeps_the_oldest_instance_with_holes_and_pieces():
    ring, dot = person(block(0, 0, 9, 9) - block(3, 3, 2, 2)), person(block(40, 40, 1, 1), "dog")
    (merged,) = edits.merge(Annotation(instances=(ring, dot)), {dot.id, ring.id}).instances
    assert (merged.id, merged.class_name, merged.mask) == (ring.id, "person", ring.mask | dot.mask)


def test_an_image_is_confirmed_empty_only_on_purpose():
    someone = person(block(0, 0, 3, 3))
    assert edits.finish(Annotation()).status is Status.CONFIRMED_EMPTY
    assert edits.put(edits.finish(Annotation()), someone).status is Status.IN_PROGRESS
    done = edits.finish(edits.put(Annotation(), someone))
    assert edits.reshape(done, [someone.id], lambda m: m | block(3, 0, 1, 1)).status is Status.DONE
    erased = edits.reshape(done, [someone.id], lambda m: m - m)
    assert (erased.instances, erased.status, erased.has_verdict) == ((), Status.IN_PROGRESS, False)
