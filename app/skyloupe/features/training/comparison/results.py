"""The figures of a comparison: each run's, and their mean and spread for each network."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import stdev

from skyloupe.features.mask_eval.columns import COLUMNS
from skyloupe.features.training.comparison.config import ComparisonConfig, Run
from skyloupe.inference.segmenters.messages import NETWORKS, NetworkFacts
from skyloupe.metrics.averages import mean_of
from skyloupe.reports.results import ComparisonResult, Figures

_KEYS = [column.key for column in COLUMNS]


@dataclass(frozen=True, slots=True)
class ScoredRun:
    run: Run
    weights: Path
    facts: NetworkFacts
    figures: Figures  # on the test images


@dataclass(frozen=True, eq=False)
class NetworkComparison(ComparisonResult):
    config: ComparisonConfig
    runs: Sequence[ScoredRun]
    blank: Figures
    train_images: int
    val_images: int

    def summary(self) -> Figures:
        options = asdict(self.config)
        return {
            **{key: options[key] for key in ("seeds", "steps", "as_published", "from_scratch")},
            "train_images": self.train_images,
            "val_images": self.val_images,
            "test_images": self.blank["images"],
            "networks": {name: self.of_network(name) for name in self.config.networks},
            "blank": {key: self.blank[key] for key in _KEYS},
            "problems": self.problems,
        }

    def items(self) -> list[Figures]:
        return [
            {
                "network": each.run.network,
                "seed": each.run.config.seed,
                "weights": str(each.weights),
                **asdict(each.facts),
                **{key: each.figures[key] for key in _KEYS},
            }
            for network in self.config.networks
            for each in self._runs_of(network)
        ]

    def of_network(self, name: str) -> Figures:
        """The mean of each measure over the seeds, and under `KEY_sd` its standard deviation."""
        runs, kind = self._runs_of(name), NETWORKS[name]
        figures: Figures = {"family": kind.family, "variant": kind.variant, "seeds": len(runs)}
        for key in ("backbone", "side", "parameters", "multiply_adds"):
            figures[key] = getattr(runs[0].facts, key) if runs else None
        for key in _KEYS:
            values = [x.figures[key] for x in runs if x.figures[key] is not None]
            figures[key] = mean_of(values)
            figures[f"{key}_sd"] = stdev(values) if len(values) > 1 else None
        return figures

    def _runs_of(self, network: str) -> list[ScoredRun]:
        return [each for each in self.runs if each.run.network == network]
