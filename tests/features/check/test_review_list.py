from hypothesis import given
from hypothesis import strategies as st

from skyloupe.core.annotation import Annotation, Status
from skyloupe.features.check.doubts import Doubt, ImageCheck, Reason, doubt_key
from skyloupe.features.check.review_list import ReviewList, RowFilter, Show
from skyloupe.project.stages import ImageState, Stage
from tests.support import LEFT_PERSON, RIGHT_PERSON, block, person


def finished(item, *masks):
    first = Annotation(instances=tuple(map(person, masks)), status=Status.DONE)
    return ImageState(item, Stage.FINISHED, "kim", first)


def checked(item, value):
    reasons = (Reason.HALF,) if value > 0.5 else ()
    doubt = Doubt(doubt_key(item, LEFT_PERSON), "id", LEFT_PERSON.box, value, reasons)
    return ImageCheck(item, (doubt,), picture=item)


@given(st.lists(st.floats(0, 1), max_size=12), st.integers(0, 12))
def test_doubts_order_only_the_rows_that_have_not_been_seen(values, seen):
    review, items = ReviewList(), [str(number) for number in range(len(values))]
    for item in items:
        review.put_state(finished(item, LEFT_PERSON))
    review.put_state(finished("empty"))
    review.arrange()
    review.seen = seen
    for item, value in zip(items, values, strict=True):
        review.put_check(checked(item, value))
    review.arrange()
    assert [row.image.item for row in review.rows[:seen]] == items[:seen]
    rest = [round(row.doubt.value, 9) for row in review.rows[seen:]]
    assert rest == sorted((round(value, 9) for value in values[seen:]), reverse=True)
    assert review.unchecked == ["empty"]
    assert review.tally.open[Show.DOUBTFUL] == sum(value > 0.5 for value in values)
    review.start_again(RowFilter(Show.EMPTY))
    review.arrange()
    assert [row.image.item for row in review.rows] == ["empty"]


def test_a_corrected_mask_takes_the_place_of_the_one_that_was_seen():
    review, larger = ReviewList(), LEFT_PERSON | block(10, 28, 10, 6)
    for item in "ab":
        review.put_state(finished(item, LEFT_PERSON))
    review.arrange()
    review.seen = 2
    review.put_state(finished("a", larger))
    review.put_state(finished("b", RIGHT_PERSON))
    review.arrange()
    shown = [(row.entry.instance.mask, row.is_gone) for row in review.rows]
    assert shown == [(larger, False), (LEFT_PERSON, True), (RIGHT_PERSON, False)]


def test_an_image_that_was_approved_before_its_check_still_shows_who_is_missing():
    review, empty = ReviewList(), Annotation(status=Status.CONFIRMED_EMPTY)
    review.put_state(ImageState("a", Stage.VERIFIED, "kim", empty, empty))
    review.put_state(finished("b"))
    assert review.unchecked == ["b", "a"]
    gap = Doubt("gap", None, LEFT_PERSON.box, 0.9, (Reason.MISSING,))
    review.put_check(ImageCheck("a", (gap,), picture="a"))
    review.arrange()
    assert [(row.image.item, row.is_gap, row.is_doubtful) for row in review.rows] == [
        ("a", True, True)
    ]
    review.set_dismissed(review.rows, True)
    review.arrange()
    assert not review.rows
