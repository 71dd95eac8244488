"""Setting validation images aside, for data that has no `val` split."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import tr, tr_n
from skyloupe.features.datasets.splits.assignment import CannotSplitError, assign_splits
from skyloupe.features.datasets.splits.leakage import LeakageGraph
from skyloupe.features.training.segmenter.examples import Example
from skyloupe.project.shots import Shot

HELD_OUT_SHARE = 0.1

_LEAST_TO_TRAIN_ON = 3  # images with somebody in them


def hold_out(
    examples: Sequence[Example],
    notice: Callable[[str], None],
    on_progress: OnProgress | None = None,
) -> tuple[list[Example], list[Example]]:
    """The training and the validation examples, divided as a split would divide them.

    Nothing is held out if that would leak or leave too little to train on.
    """
    shots = on_every_core(lambda x: Shot.read(x.name, x.path, x.attributes), examples, on_progress)
    relations = LeakageGraph.find(shots, on_progress)
    shares = {"train": 1 - HELD_OUT_SHARE, "val": HELD_OUT_SHARE}
    strata = {each.name: () for each in examples if each.areas}
    with suppress(CannotSplitError):
        splits = assign_splits(relations, shares, strata, on_progress=on_progress).splits
        train, val = ([x for x in examples if splits[x.name] == name] for name in shares)
        if not (left_out := len(examples) - len(train) - len(val)):
            return train, val
        if sum(bool(each.areas) for each in train) >= _LEAST_TO_TRAIN_ON:
            text = tr_n(
                "Left out: {count:,} image that overlaps the validation images.",
                "Left out: {count:,} images that overlap the validation images.",
                left_out,
            )
            notice(text.format(count=left_out))
            return train, val
    notice(
        tr(
            "The images overlap too much to hold any out, so there is no score and the last "
            "weights are kept. Add images of another place to measure the model."
        )
    )
    return list(examples), []
