"""The options of a comparison, and the runs that they make. This module loads no torch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.training.segmenter.config import SegmenterTrainConfig
from skyloupe.inference.segmenters.messages import NETWORKS, PAPER_NETWORKS, PAPERS

DEFAULT_SEEDS, MAX_SEEDS = 3, 100
BATCH_SIZE = 8  # on any device, so that a number of steps is the same budget everywhere


@dataclass(frozen=True, slots=True)
class Run:
    """The training of one network with one seed."""

    network: str
    config: SegmenterTrainConfig

    @property
    def name(self) -> str:
        return f"{self.network}-seed{self.config.seed}"


@dataclass(frozen=True, kw_only=True)
class ComparisonConfig:
    networks: Sequence[str] = tuple(PAPER_NETWORKS)
    seeds: int = DEFAULT_SEEDS
    steps: int | None = None
    as_published: bool = False
    backbones: Mapping[str, str] = field(default_factory=dict)  # by a network's or a family's name
    side: int | None = None
    batch_size: int | None = None
    from_scratch: bool = False

    def __post_init__(self) -> None:
        if self.steps is None and not self.as_published:
            raise SkyloupeError(
                "Give a budget: --steps N for each network, or --as-published for the epochs of "
                "its authors, which need a GPU."
            )
        if not 1 <= self.seeds <= MAX_SEEDS:
            raise SkyloupeError(f"The seeds must be from 1 to {MAX_SEEDS}, not {self.seeds}.")

    def runs(self) -> list[Run]:
        """Every network with the first seed, then every network with the second, and so on."""
        # A network's own entry comes last, and so replaces its family's.
        entries = sorted(self.backbones.items(), key=lambda x: x[0].lower() in NETWORKS)
        backbones = {network: backbone for x, backbone in entries for network in _members(x)}
        return [
            Run(network, self._of_run(network, backbones.get(network), seed))
            for seed in range(self.seeds)
            for network in self.networks
        ]

    def arguments(self) -> list[str]:
        """The command's options that give it."""
        numbers = {"seeds": self.seeds, "steps": self.steps, "side": self.side}
        numbers["batch-size"] = self.batch_size
        switches = {"as-published": self.as_published, "from-scratch": self.from_scratch}
        return [
            f"--networks={','.join(self.networks)}",
            *(f"--{name}={value}" for name, value in numbers.items() if value),
            *(f"--{name}" for name, is_on in switches.items() if is_on),
            *(f"--backbone={name}={backbone}" for name, backbone in self.backbones.items()),
        ]

    def _of_run(self, network: str, backbone: str | None, seed: int) -> SegmenterTrainConfig:
        usual_batch = None if self.as_published else BATCH_SIZE
        return SegmenterTrainConfig(
            network=network,
            backbone=backbone,
            whole_image=True,
            side=self.side,
            as_published=self.as_published,
            holds_out=False,
            from_scratch=self.from_scratch,
            steps=self.steps,
            batch_size=usual_batch if self.batch_size is None else self.batch_size,
            seed=seed,
        )


def networks_named(names: str | Sequence[str] | None) -> list[str]:
    """The networks that are given, apart or with commas between them, or else the paper's."""
    words = re.findall(r"[^,\s]+", names if isinstance(names, str) else ",".join(names or ()))
    return list(dict.fromkeys(x for word in words for x in _members(word)) or PAPER_NETWORKS)


def parse_backbones(pairs: Sequence[str] | None) -> dict[str, str]:
    """The backbones in arguments of the form NETWORK=BACKBONE."""
    if wrong := [pair for pair in pairs or () if not re.fullmatch(r"[^=]+=[^=]+", pair)]:
        raise SkyloupeError(
            f"{wrong[0]}: write a backbone as NETWORK=BACKBONE, such as bgnet=resnet50.a1_in1k"
        )
    return dict(pair.split("=") for pair in pairs or ())


def _members(name: str) -> list[str]:
    """The network of this name, or all the variants of the family of this name."""
    if members := [x for x, kind in NETWORKS.items() if name.lower() in (x, kind.family)]:
        return members
    families = (x for x in PAPERS if x not in NETWORKS)
    raise SkyloupeError(
        f"{name}: no such network. Choose from {', '.join(NETWORKS)}, or {', '.join(families)} "
        "for all three variants."
    )
