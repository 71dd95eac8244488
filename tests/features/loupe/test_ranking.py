"""The choice among SAM's masks, on logits drawn by hand."""

import numpy as np

from skyloupe import Box
from skyloupe.core.prompt import Click, Prompt
from skyloupe.features.loupe import ranking
from skyloupe.features.loupe.candidates import Candidate
from tests.support import block

FRAME, WINDOW, CLICK = Box.of_size(2000, 2000), Box(872, 872, 1128, 1128), Click(1000, 1000)


def square(side, score=0.8, shift=0, window=WINDOW):
    mask = block(1000 - side // 2 + shift, 1000 - side // 2, side, side)
    return Candidate.of_logits(np.where(mask.within(window), 9, -9).astype("f4"), score, window)


def test_the_whole_person_beats_a_crisper_part_and_a_mask_that_is_barely_clicked():
    person, hat, neighbour = square(40, 0.6), square(10, 0.9), square(44, 0.9, shift=19)
    assert ranking.for_one_click([hat, neighbour, person], CLICK, FRAME)[0] is person


def test_the_consensus_leaves_out_what_one_mask_adds_alone():
    masks_by_crop = [[square(40)], [square(40)], [square(60)]]
    agreed = ranking.with_consensus(masks_by_crop, CLICK, FRAME, ranking.SMALL)[0]
    assert agreed.mask == square(40).mask


def test_a_mask_that_fills_the_window_grows_it_unless_sam_is_sure_of_something_small():
    ground, sure, unsure = square(600), square(30, 0.9), square(30, 0.3)
    assert ranking.is_inside_target([ground, unsure], unsure, FRAME)
    assert not ranking.is_inside_target([ground, sure], sure, FRAME)


def test_an_uncertain_mask_is_replaced_by_a_large_object_but_not_by_the_ground():
    spot = square(20, 0.5, shift=8)
    assert ranking.is_uncertain(spot, CLICK)
    assert not ranking.is_uncertain(square(20, 0.5), CLICK)
    answers = [
        ranking.shows_larger_object(square(n, window=FRAME), spot, CLICK) for n in (200, 800, 2000)
    ]
    assert answers == [False, True, False]


def test_a_mask_stays_in_its_box_unless_a_click_lies_outside():
    found, boxed = [square(40)], Prompt(box=Box(990, 990, 1010, 1010))
    assert ranking.for_guided(found, boxed)[0].mask == block(990, 990, 20, 20)
    assert ranking.for_guided(found, boxed.with_click(Click(1015, 1000)))[0] is found[0]
