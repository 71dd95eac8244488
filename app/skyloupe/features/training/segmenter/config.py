"""How a segmenter is to be trained. This module loads no torch."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.detection.tiles import check_viewing
from skyloupe.features.training.config import TrainConfig
from skyloupe.inference.segmenters.messages import (
    DEFAULT_NETWORK,
    DINO_BACKBONE,
    EXPORTED_SUFFIXES,
    NETWORKS,
    PAPER_NETWORKS,
    SAM_BACKBONES,
    SIDES,
    Viewing,
)
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import Record

AUTO = "auto"  # the network that suits the sizes of the targets
NETWORK_CHOICES = AUTO, *NETWORKS


@dataclass(frozen=True)
class SegmenterTrainConfig(TrainConfig):
    network: str = AUTO
    backbone: str | None = None
    weights: str | None = None  # to start from, in place of those two
    scale: float | None = None
    whole_image: bool = False
    side: int | None = None  # of a whole image, in place of the network's own
    as_published: bool = False  # with its authors' optimiser, schedule, batch size and epochs
    holds_out: bool = True  # whether images are set aside for validation, if there is no `val`

    def __post_init__(self) -> None:
        if self.network not in NETWORK_CHOICES:
            choices = ", ".join(NETWORK_CHOICES)
            raise SkyloupeError(f"{self.network}: no such network. Choose {choices}.")
        is_named = self.network not in (AUTO, DEFAULT_NETWORK)
        if self.weights and (self.backbone or self.from_scratch or is_named):
            raise SkyloupeError(
                "Weights bring their own network, so leave out --network, --backbone and "
                "--from-scratch."
            )
        if self.weights and Path(self.weights).suffix.lower() in EXPORTED_SUFFIXES:
            raise SkyloupeError(f"{self.weights}: an exported model cannot be trained")
        if self.weights and not Path(self.weights).is_file():
            raise SkyloupeError(f"{self.weights}: there is no such file")
        if self.from_scratch and self.backbone_name in (*SAM_BACKBONES, DINO_BACKBONE):
            raise SkyloupeError(f"{self.backbone_name} is frozen, so it cannot start from scratch.")
        check_viewing(self.scale, self.whole_image)
        if (self.side or self.as_published) and not self.whole_image:
            raise SkyloupeError("--side and --as-published apply only with --whole-image.")
        if self.side is not None and self.side not in SIDES:
            raise SkyloupeError(
                f"The side must be a multiple of {SIDES.step} from {SIDES[0]} to {SIDES[-1]:,}, "
                f"not {self.side}."
            )
        if self.as_published and self.network not in PAPER_NETWORKS:
            raise SkyloupeError(
                f"--as-published needs a network of the paper: {', '.join(PAPER_NETWORKS)}."
            )
        super().__post_init__()

    @property
    def backbone_name(self) -> str:
        network = NETWORKS[DEFAULT_NETWORK if self.network == AUTO else self.network]
        name = (self.backbone or network.backbone).strip().lower()
        return name.removeprefix("timm/").removeprefix("facebook/")


class TrainingRunRecord(Record, kw_only=True):
    """A run's options and images. A resumed run keeps them, though more may be finished by now."""

    config: SegmenterTrainConfig = msgspec.field(name="recipe")
    viewing: Viewing
    train: list[str] = msgspec.field(name="taught")
    held_out: list[str]
    # For each image that it learns from: the SHA-256 of the file, and a digest of the masks.
    sources: dict[str, tuple[str, str]] = msgspec.field(default_factory=dict)


def run_file(output: Path) -> RecordFile[TrainingRunRecord]:
    return RecordFile(output.with_name(f"{output.name}.run.json"), TrainingRunRecord)
