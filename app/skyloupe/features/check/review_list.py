"""What a verifier goes through: every mask of a project, the most doubtful first."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from operator import attrgetter

from skyloupe.core.annotation import Instance
from skyloupe.features.agreement.review_entries import WHOLE_IMAGE, Entry, EntryState, entries_of
from skyloupe.features.check.doubts import Doubt, ImageCheck, Reason
from skyloupe.media.folders import natural_order
from skyloupe.project.stages import ImageState, Stage

RowKey = tuple[str, str]  # an image, and the key of one of its entries

_OVERVIEW = "overview"


class Show(IntEnum):
    OPEN = auto()  # masks, and images whose passes differ
    DOUBTFUL = auto()
    EMPTY = auto()  # apart from the masks, since a missed person cannot be seen in a small crop
    MARKED = auto()  # the other images, whole, for the same reason
    SENT_BACK = auto()
    CORRECTED = auto()
    ALL = auto()


@dataclass(frozen=True, slots=True)
class RowFilter:
    show: Show = Show.OPEN
    items: Collection[str] | None = None  # all, if None
    annotator: str | None = None


@dataclass(frozen=True, slots=True)
class Tally:
    """Counts of the flight and the annotator that the filter chooses."""

    stages: Counter[Stage] = field(default_factory=Counter)  # of images
    open: Counter[Show] = field(default_factory=Counter)  # of rows, in each list


@dataclass(slots=True, eq=False)
class Row:
    """One crop. It is replaced, and never changed."""

    image: ImageState
    entry: Entry
    doubt: Doubt | None = None
    masks: tuple[Instance, ...] = ()  # all of the image's, as they would be if approved
    problem: str = ""  # why the image cannot be verified
    is_gone: bool = False  # it no longer exists, and only keeps the rows after it in their places
    is_open: bool = field(init=False)  # it can be approved, and waits for that
    lists: tuple[Show, ...] = field(init=False)
    rank: float = field(init=False)

    def __post_init__(self) -> None:
        """Works out once what each sorting of many thousand rows needs."""
        self.is_open = self.entry.state is EntryState.OPEN and not (
            self.is_gone or self.is_overview
        )
        self.lists = tuple(show for show in Show if _is_shown(self, show))
        self.rank = _rank(self)

    @property
    def key(self) -> RowKey:
        return self.image.item, self.entry.key

    @property
    def is_overview(self) -> bool:
        """Whether it shows a whole image with its masks, which needs no verdict of its own."""
        return self.entry.key == _OVERVIEW

    @property
    def is_open_image(self) -> bool:
        """Whether it is a whole image that waits, as one does that was finished as empty."""
        return self.is_open and self.entry.place is None

    @property
    def is_doubtful(self) -> bool:
        return bool(self.is_open and self.doubt and self.doubt.reasons and not self.doubt.dismissed)

    @property
    def is_gap(self) -> bool:
        """Whether it is a place where the check misses a person, and no entry of the image."""
        return bool(self.doubt and self.doubt.instance is None)


class ReviewList:
    """Rows that have been `seen` keep their places. New doubts reorder only those after them."""

    def __init__(self) -> None:
        self.states: dict[str, ImageState] = {}
        self.rows: list[Row] = []
        self.seen = 0
        self.filter = RowFilter()
        self.tally = Tally()
        self.to_check: set[str] = set()
        self.checked: set[str] = set()
        self.searched: set[str] = set()  # for unmarked people
        self._checks: dict[str, ImageCheck] = {}
        self._unmarked: dict[str, Sequence[Doubt]] = {}
        self._dismissed: dict[str, bool] = {}  # since the checks were made
        self._by_item: dict[str, dict[RowKey, Row]] = {}

    @property
    def unchecked(self) -> list[str]:
        """The images that still need their doubts: the filter's first, and verified ones last."""
        return self._waiting(self.checked)

    @property
    def unsearched(self) -> list[str]:
        """Likewise, those that the detector has yet to run on."""
        return self._waiting(self.searched)

    @property
    def open_unmarked(self) -> int:
        """The number of places where the detector sees an unmarked person, with no verdict yet."""
        rows = (row for item in self._unmarked for row in self._by_item[item].values())
        return sum(x.is_open and bool(x.doubt and Reason.UNMARKED in x.doubt.reasons) for x in rows)

    def _waiting(self, done: set[str]) -> list[str]:
        states = [self.states[item] for item in sorted(self.to_check - done)]
        states.sort(key=lambda x: (x.stage is Stage.VERIFIED, not self._is_chosen(x)))
        return [state.item for state in states]

    def put_state(self, state: ImageState, problem: str = "") -> None:
        item, old = state.item, self.states.get(state.item)
        if state == old and not (problem or any(x.problem for x in self._by_item[item].values())):
            return
        if old and old.first.instances != state.first.instances:
            self._checks.pop(item, None)
            self.checked.discard(item)
            self._unmarked.pop(item, None)
            self.searched.discard(item)
        self.states[item] = state
        (self.to_check.add if needs_check(state) else self.to_check.discard)(item)
        rows = [Row(state, Entry(WHOLE_IMAGE, EntryState.COMPARED), problem=problem)]
        self._by_item[item] = {x.key: x for x in (rows if problem else self._rows_of(state))}

    def put_check(self, check: ImageCheck) -> None:
        self._checks[check.item] = check
        self.checked.add(check.item)
        self._renew(check.item)

    def put_unmarked(self, item: str, places: Sequence[Doubt]) -> None:
        self._unmarked[item] = places
        self.searched.add(item)
        self._renew(item)

    def set_dismissed(self, rows: Iterable[Row], dismissed: bool) -> None:
        for row in rows:
            if row.doubt:
                self._dismissed[row.doubt.key] = dismissed
                self._renew(row.image.item)

    def start_again(self, chosen: RowFilter) -> None:
        """Lets the next `arrange` move every row."""
        self.filter, self.seen = chosen, 0

    def arrange(self) -> None:
        """Brings `rows` up to date."""
        seen = self.rows[: self.seen]
        taken = {row.key for row in seen}
        kept = [self._by_item[x.image.item].get(x.key) or self._successor(x, taken) for x in seen]
        states = [state for state in self.states.values() if self._is_chosen(state)]
        if self.filter.show is Show.MARKED:  # to be followed from frame to frame
            states.sort(key=lambda state: natural_order(state.item))
        rows = [row for state in states for row in self._by_item[state.item].values()]
        placed, show = set(kept), self.filter.show
        rest = (row for row in rows if show in row.lists and row not in placed)
        self.rows = kept + sorted(rest, key=attrgetter("rank"))
        lists = Counter(show for row in rows if row.is_open for show in row.lists)
        self.tally = Tally(Counter(state.stage for state in states), lists)

    def _successor(self, row: Row, taken: set[RowKey]) -> Row:
        """What stands for a row that has gone: a new one at its place, such as a corrected mask."""
        for key, new in self._by_item[row.image.item].items():
            place, new_place = row.entry.place, new.entry.place
            if key not in taken and place and new_place and place.overlap(new_place):
                taken.add(key)
                return new
        return row if row.is_gone else replace(row, is_gone=True)

    def _is_chosen(self, state: ImageState) -> bool:
        items, annotator = self.filter.items, self.filter.annotator
        return (items is None or state.item in items) and annotator in (None, state.annotator)

    def _renew(self, item: str) -> None:
        if not any(row.problem for row in self._by_item[item].values()):
            self._by_item[item] = {row.key: row for row in self._rows_of(self.states[item])}

    def _rows_of(self, state: ImageState) -> Iterator[Row]:
        check, entries = self._checks.get(state.item), entries_of(state)
        masks = tuple(each.instance for each in entries if each.instance)
        for entry in entries:
            doubt = check.doubt_of(entry.original.mask) if check and entry.original else None
            yield Row(state, entry, doubt and self._present(doubt), masks)
        if masks and state.stage is not Stage.UNFINISHED:
            yield Row(state, Entry(_OVERVIEW, EntryState.OPEN), masks=masks)
        handled = [x.place for x in entries if x.place and not x.original]
        gaps = [x for x in (check.doubts if check else ()) if not x.instance]
        unmarked = self._unmarked.get(state.item, ())
        gaps += [x for x in unmarked if not any(x.box.overlap(gap.box) for gap in gaps)]
        for gap in map(self._present, gaps):
            if not any(place.overlap(gap.box) for place in handled):
                decided = EntryState.APPROVED if gap.dismissed else EntryState.OPEN
                yield Row(state, Entry(gap.key, decided, gap.box), gap, masks)

    def _present(self, doubt: Doubt) -> Doubt:
        return replace(doubt, dismissed=self._dismissed.get(doubt.key, doubt.dismissed))


def needs_check(state: ImageState) -> bool:
    """A verified image needs it too, since approving its masks says nothing of a missing one."""
    return bool(state.annotator and (state.stage.needs_verdict or state.stage is Stage.VERIFIED))


def _is_shown(row: Row, show: Show) -> bool:
    stage, entry = row.image.stage, row.entry
    if row.is_overview or show is Show.MARKED:
        return row.is_overview and show is Show.MARKED
    if stage is Stage.UNFINISHED:
        return bool(row.problem) and show in (Show.OPEN, Show.ALL)
    match show:
        case Show.OPEN if entry.state is EntryState.COMPARED:
            return stage.needs_verdict
        case Show.OPEN:
            return row.is_open and not row.is_open_image
        case Show.DOUBTFUL:
            return row.is_doubtful
        case Show.EMPTY:
            return row.is_open_image
        case Show.SENT_BACK:
            is_compared = entry.state is EntryState.COMPARED and stage is Stage.SENT_BACK
            return is_compared or entry.send_back is not None
        case Show.CORRECTED:
            return entry.state.is_correction
    return True


def _rank(row: Row) -> float:
    """Doubtful masks, those that have come back, other masks, whole images, and the rest."""
    entry, doubt = row.entry, row.doubt
    if not row.is_open:
        return 10
    if row.is_doubtful:
        group = 0
    elif entry.send_back or entry.earlier:
        group = 2
    else:
        group = 4 if doubt else 6 if entry.place else 8
    return group - (doubt.value if doubt and not doubt.dismissed else 0)
