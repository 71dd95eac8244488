"""How a segmenter is to be trained. This module loads no torch."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from skyloupe.core.errors import SkyloupeError
from skyloupe.features.detection.tiles import check_viewing
from skyloupe.features.training.config import TrainConfig
from skyloupe.inference.segmenters.messages import (
    DEFAULT_NETWORK,
    EXPORTED_SUFFIXES,
    NETWORKS,
    SAM_BACKBONES,
    Viewing,
)
from skyloupe.project.record_file import RecordFile
from skyloupe.project.records import Record


@dataclass(frozen=True)
class SegmenterTrainConfig(TrainConfig):
    network: str = DEFAULT_NETWORK
    backbone: str | None = None
    weights: str | None = None  # to start from, in place of those two
    scale: float | None = None
    whole_image: bool = False

    def __post_init__(self) -> None:
        if self.network not in NETWORKS:
            raise SkyloupeError(f"{self.network}: no such network. Choose {', '.join(NETWORKS)}.")
        if self.weights and (self.backbone or self.from_scratch or self.network != DEFAULT_NETWORK):
            raise SkyloupeError(
                "Weights bring their own network, so leave out --network, --backbone and "
                "--from-scratch."
            )
        if self.weights and Path(self.weights).suffix.lower() in EXPORTED_SUFFIXES:
            raise SkyloupeError(f"{self.weights}: an exported model cannot be trained")
        if self.weights and not Path(self.weights).is_file():
            raise SkyloupeError(f"{self.weights}: there is no such file")
        if self.from_scratch and self.backbone_name in SAM_BACKBONES:
            raise SkyloupeError("SAM's encoder is frozen, so it cannot start from scratch.")
        check_viewing(self.scale, self.whole_image)
        super().__post_init__()

    @property
    def backbone_name(self) -> str:
        name = self.backbone or NETWORKS[self.network].backbone
        return name.strip().lower().removeprefix("timm/")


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
