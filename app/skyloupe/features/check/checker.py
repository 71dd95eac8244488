"""Checks a dataset's masks, for the window and the command alike."""

from collections.abc import Iterable, Iterator, Sequence
from threading import Event

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import Mask
from skyloupe.core.prompt import Prompt
from skyloupe.features.check.cache import Assessment, Cache
from skyloupe.features.check.doubts import Doubt, ImageCheck, Reason, doubt_key
from skyloupe.features.loupe.loupe import Loupe
from skyloupe.inference.sam.messages import SamModel
from skyloupe.inference.sam.weights import DEFAULT_MODEL, identity_of
from skyloupe.media.display import Display
from skyloupe.media.picture import read_picture, sha256_of
from skyloupe.metrics.masks import iou
from skyloupe.project.dataset import Dataset
from skyloupe.project.dismissals import dismissed_keys
from skyloupe.project.store import Store


class Checker:
    """The doubts about a dataset's masks. Its calls read files, so make them in the background.

    `store` holds the dismissals, and `model` names the SAM that `run` is given.
    """

    def __init__(self, dataset: Dataset, store: Store, model: str = DEFAULT_MODEL) -> None:
        self._dataset, self._store, self._cache = dataset, store, Cache(identity_of(model))

    def stored(self, items: Sequence[str] | None = None) -> Iterator[ImageCheck]:
        """The checks that need no more work, without SAM or decoding a picture."""
        return self._checks(items, None, None)

    def run(
        self, sam: SamModel, stop: Event | None = None, items: Sequence[str] | None = None
    ) -> Iterator[ImageCheck]:
        """Yields each image's check. Only new masks cost time. `stop` raises `CancelledError`."""
        return self._checks(items, sam, stop)

    def _checks(
        self, items: Iterable[str] | None, sam: SamModel | None, stop: Event | None
    ) -> Iterator[ImageCheck]:
        dismissed = dismissed_keys(self._store)[0]
        for item in self._dataset.items if items is None else items:
            try:
                instances = self._dataset.read(item).annotation.instances
                picture = sha256_of(path := self._dataset.path_of(item))
                keys = [doubt_key(picture, each.mask) for each in instances]
                record = self._cache.read(picture)
                new = {x: y for x, y in zip(keys, instances, strict=True) if x not in record.masks}
                if new and not sam:
                    continue
                if new and sam:
                    loupe = Loupe(sam, Display(read_picture(path)))
                    record.masks |= {x: _assess(loupe, y.mask, stop) for x, y in new.items()}
                    self._cache.write(picture, record)
            except SkyloupeError as problem:
                yield ImageCheck(item, problem=str(problem))
                continue
            doubts = [
                Doubt(key, each.id, each.box, found.value, found.reasons, key in dismissed)
                for key, each in zip(keys, instances, strict=True)
                for found in [record.masks[key]]
            ]
            yield ImageCheck(item, tuple(sorted(doubts, key=lambda x: -x.value)), picture)


def _assess(loupe: Loupe, mask: Mask, stop: Event | None) -> Assessment:
    value = 1 - (iou(mask, loupe.segment(Prompt(box=mask.box), stop=stop).best.mask) or 0)
    return Assessment(value, (Reason.OUTLINE,) if value > 0.4 else ())
