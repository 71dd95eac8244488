"""Which candidates are open, how two models' are joined, and their order by likeness."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skyloupe.core import carried, edits
from skyloupe.core.annotation import Annotation, Instance, Origin, PendingPrompt, Source
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.prompt import Prompt
from skyloupe.features.detection.candidates import CandidateIndex, Listing, Ranker
from skyloupe.features.detection.detections import Detection, is_reviewed, joined
from skyloupe.features.detection.finder import Found
from skyloupe.features.detection.likeness import appearance_of, likeness, with_appearances
from skyloupe.features.detection.marks import Marks, PersonSizes
from skyloupe.features.detection.search import SavedSearch, SearchJob
from skyloupe.media.picture import read_picture
from tests.detectors import draw_walker, lawn
from tests.support import person

SIZE = 480, 240
PEOPLE = [Box(20 + 70 * n, 20, 44 + 70 * n, 76) for n in range(6)]
STONES = [Box(20 + 70 * n, 150, 56 + 70 * n, 180) for n in range(6)]


def detection(box, confidence, **details):
    return Detection("a.png", box, confidence, round(255 * confidence), **details)


def marked(*boxes, **details):
    return Annotation(instances=tuple(person(Mask.filling(x)) for x in boxes), **details)


class Folder:
    """One picture with a row of people above a row of stones."""

    def __init__(self, root):
        rgb = lawn((), SIZE)
        for number, (walker, stone) in enumerate(zip(PEOPLE, STONES, strict=True)):
            draw_walker(rgb, walker, (200 - 6 * number, 40, 40))
            rgb[stone.slices] = 170 + 4 * number
        Image.fromarray(rgb).save(root / "a.png")
        self.root, self.picture = root, read_picture(root / "a.png")

    def found(self, confidences):
        detections = (detection(*each) for each in confidences.items())
        described = with_appearances(detections, self.picture.rgb)
        return Found(described, "model", False, self.picture.fingerprint)

    def rank(self, confidences, annotation, listing=Listing.PROPOSED):
        index = CandidateIndex(lambda: ["person"])
        index.put("a.png", [self.found(confidences)], annotation)
        return Ranker(self.root.joinpath).rank(index.images, listing)

    def boxes(self, *arguments):
        return [each.detection.box for each in self.rank(*arguments)]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_without_examples_the_model_alone_decides(folder):
    confidences = {PEOPLE[0]: 0.6, STONES[0]: 0.9, PEOPLE[1]: 0.3}
    ranked = folder.rank(confidences, Annotation())
    assert [(x.detection.box, round(x.score, 6)) for x in ranked] == [
        (STONES[0], 0.9),
        (PEOPLE[0], 0.6),
    ]
    assert folder.boxes(confidences, Annotation(), Listing.WITH_WEAK)[2:] == [PEOPLE[1]]


def test_a_rejection_sends_its_like_to_the_end_and_hides_none(folder):
    confidences = dict.fromkeys(STONES, 0.8) | dict.fromkeys(PEOPLE, 0.6)
    order = folder.boxes(confidences, Annotation(rejected=frozenset(STONES[:1])))
    assert (set(order[:6]), set(order[6:])) == (set(PEOPLE), set(STONES[1:]))


@pytest.mark.parametrize("was_candidate", [True, False])
def test_a_mask_brings_up_the_weak_candidates_that_look_like_it(folder, was_candidate):
    confidences = dict.fromkeys(STONES + PEOPLE[not was_candidate :], 0.3)
    ranked = folder.rank(confidences, marked(PEOPLE[0]))
    assert {(x.detection.box, x.is_raised) for x in ranked} == {(x, True) for x in PEOPLE[1:]}


def test_examples_in_colour_say_nothing_of_thermal_images(folder):
    index, found = CandidateIndex(lambda: ["person"]), folder.found(dict.fromkeys(PEOPLE, 0.6))
    index.put("a.png", [folder.found(dict.fromkeys(PEOPLE + STONES, 0.6))], marked(PEOPLE[0]))
    index.put("heat.png", [replace(found, is_thermal=True)], Annotation())
    ranked = Ranker(folder.root.joinpath).rank(index.images)
    assert {round(x.score, 6) for x in ranked if x.detection.item == "heat.png"} == {0.6}
    assert ranked[0].score > 0.7


def test_finished_images_list_only_confident_candidates_and_only_as_missed(folder):
    confidences = {PEOPLE[0]: 0.9, PEOPLE[1]: 0.9, PEOPLE[2]: 0.6}
    finished = edits.finish(marked(PEOPLE[0]))
    assert folder.boxes(confidences, finished, Listing.MISSED) == [PEOPLE[1]]
    assert folder.boxes(confidences, finished, Listing.WITH_WEAK) == []
    assert folder.boxes(confidences, marked(PEOPLE[0]), Listing.MISSED) == []


def test_a_place_is_not_asked_again_however_it_was_taken():
    box, near = Box(10, 10, 30, 50), Box(13, 12, 31, 54)
    proposal = replace(person(Mask.filling(near)), track=carried.new_track(1))
    boxed = Instance(class_name="person", origin=Origin(Source.IMPORT), rect=near.rect)
    for annotation in (
        marked(near),
        marked(Box(16, 12, 22, 20)),  # only the head shows
        Annotation(boxes=(boxed,)),
        Annotation(proposals=(proposal,)),
        Annotation(rejected=frozenset([near])),
        Annotation(waiting=(PendingPrompt(prompt=Prompt(box=box), class_name="person"),)),
    ):
        assert is_reviewed(detection(box, 0.9), annotation)
    assert not is_reviewed(detection(box, 0.9), marked(Box(24, 10, 44, 50)))  # a neighbour


def test_two_models_make_one_list_in_which_agreement_counts():
    mask = Mask.filling(PEOPLE[0])
    first = [detection(x, 0.6, model="detector") for x in PEOPLE[:2]]
    second = [detection(PEOPLE[0], 0.7, mask=mask, model="mine"), detection(PEOPLE[2], 0.7)]
    both, *others = joined(first, second)
    assert (both.mask, both.model) == (mask, "detector and mine")
    assert both.confidence == pytest.approx(0.88)
    assert others == [first[1], second[1]]


def test_each_camera_has_its_own_size_of_person_and_cars_do_not_count():
    small, large, classes = Box.of_size(640, 512), Box.of_size(*SIZE), ["car", "Person"]
    people = [person(Mask.filling(x), "Person") for x in PEOPLE[:3]]
    cars = [person(Mask.filling(large), "car")] * 5
    sizes = PersonSizes(
        [
            Marks.of(Annotation(instances=(*people, *cars)), large, classes),
            Marks.of(Annotation(instances=tuple(people[:2])), small, classes),
        ]
    )
    assert (sizes.of(large), sizes.of(small)) == (64, None)


def test_a_search_is_kept_for_its_picture_model_and_scale(folder):
    path = folder.root / "a.png"

    def place(model="model", person_size=None):
        return SavedSearch.by_finder(model, SearchJob(path, "a.png", person_size))

    (made,) = place().write(folder.found({PEOPLE[0]: 0.9})).detections
    (kept,) = place().read("renamed.png").detections
    assert (kept.item, kept.box, kept.confidence) == ("renamed.png", made.box, 0.9)
    assert np.array_equal(kept.appearance, made.appearance)
    assert (place("other").read(""), place(person_size=16).read("")) == (None, None)
    Image.fromarray(lawn((), SIZE)).save(path)
    place().write(folder.found({}))  # of the picture as it was
    assert place().read("") is None


@given(
    st.integers(0, 39), st.integers(0, 29), st.integers(1, 40), st.integers(1, 30), st.booleans()
)
def test_any_box_has_an_appearance_and_is_like_itself(left, top, width, height, is_flat):
    rgb = np.zeros((30, 40, 3), np.uint8) if is_flat else lawn((), (40, 30))
    box = Box(left, top, min(left + width, 40), min(top + height, 30))
    own, other = appearance_of(rgb, box), appearance_of(lawn(), Box(50, 40, 78, 105))
    liked, unliked = likeness([own, other], [own], [other])
    assert liked > 0 > unliked
