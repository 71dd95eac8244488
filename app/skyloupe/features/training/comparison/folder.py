"""A comparison's folder, with the weights of each run and a record of how they were made."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import remove
from skyloupe.core.wording import first_and_more
from skyloupe.features.training.comparison.config import Run
from skyloupe.features.training.config import check_output, checkpoint_of
from skyloupe.features.training.segmenter.config import SegmenterTrainConfig
from skyloupe.features.training.segmenter.examples import Example
from skyloupe.media.picture import sha256_of
from skyloupe.project import records
from skyloupe.project.record_file import RecordFile


class RunRecord(records.Record, kw_only=True):
    config: SegmenterTrainConfig
    data: str  # a digest of the images and masks of `train` and `val`


@dataclass(frozen=True, slots=True)
class RunFolder:
    path: Path

    def weights(self, run: Run) -> Path:
        return self.path / f"{run.name}.safetensors"

    def is_finished(self, run: Run) -> bool:
        """Until its checkpoint is gone, a run's weights are only the best so far."""
        return self.weights(run).exists() and not checkpoint_of(self.weights(run)).exists()

    def prepare(self, runs: Sequence[Run], examples: Sequence[Example], *, force: bool) -> None:
        """Records the runs. Work with other data or options is refused or, by `force`, removed."""
        if self.path.is_file():
            raise SkyloupeError(f"{self.path}: a file, where the folder of weights should go")
        data = _digest(examples)
        wanted = {
            x: RunRecord(version=records.FORMAT_VERSION, config=x.config, data=data) for x in runs
        }
        files = {run: RecordFile(self.path / f"{run.name}.json", RunRecord) for run in runs}
        changes = {run: _change(files[run].read(), wanted[run]) for run in runs}
        stale = {run: change for run, change in changes.items() if change and self._work(run)}
        if stale and not force:
            names = first_and_more([run.name for run in stale])
            raise SkyloupeError(
                f"{self.path}: holds {names}, trained with {next(iter(stale.values()))}. "
                "Use --force to train them again, or another output."
            )
        for run in stale:
            check_output(self.weights(run), None, force)
            for path in self._work(run):
                remove(path, patient=True)
        for run in filter(changes.get, runs):
            files[run].write(wanted[run])

    def _work(self, run: Run) -> list[Path]:
        return [x for x in (self.weights(run), checkpoint_of(self.weights(run))) if x.exists()]


def _change(earlier: RunRecord | None, wanted: RunRecord) -> str | None:
    if earlier is None:
        return "options that were not recorded"
    old, new = (asdict(x.config) | {"backbone": x.config.backbone_name} for x in (earlier, wanted))
    if options := [f"--{name.replace('_', '-')}" for name in new if old[name] != new[name]]:
        return f"other options ({', '.join(options)})"
    return "other images or masks" if earlier.data != wanted.data else None


def _digest(examples: Sequence[Example]) -> str:
    facts = [(x.name, sha256_of(x.path), x.masks_digest, x.is_val) for x in examples]
    return hashlib.sha256(repr(facts).encode()).hexdigest()
