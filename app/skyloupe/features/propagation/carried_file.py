"""A carried mask as a file. Its tag says how each person was found, so that a run can resume."""

from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path

import msgspec
import numpy as np

from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.mask import union
from skyloupe.features.propagation.carrier import CarryResult, Outcome
from skyloupe.features.propagation.follower import Sighting
from skyloupe.formats import mask_png
from skyloupe.project.records import MaskRecord


class PersonRecord(msgspec.Struct, omit_defaults=True):
    outcome: Outcome
    doubt: str = ""
    mask: MaskRecord | None = None
    pose: list[list[float]] | None = None
    windows: list[tuple[int, int, int, int]] = []

    @classmethod
    def of(cls, result: CarryResult) -> "PersonRecord":
        if not (seen := result.sighting):
            return cls(result.outcome)
        pose = None if seen.pose is None else seen.pose.tolist()
        windows = [astuple(each) for each in seen.windows]
        return cls(result.outcome, result.doubt, MaskRecord.of(seen.mask), pose, windows)

    def to_sighting(self) -> Sighting | None:
        if self.mask is None:
            return None
        pose = None if self.pose is None else np.array(self.pose)
        windows = tuple(Box(*each) for each in self.windows)
        return Sighting(self.mask.to_mask(), self.doubt, pose, windows)


People = dict[str, PersonRecord]


class _Tag(msgspec.Struct):
    inputs: str  # a digest of the model, the given mask, and the frames from there to here
    people: People


def write(path: Path, results: Mapping[str, CarryResult], frame: Box, inputs: str) -> People:
    tag = _Tag(inputs, {track: PersonRecord.of(result) for track, result in results.items()})
    mask = union(result.mask for result in results.values())
    mask_png.write(path, mask, frame, msgspec.json.encode(tag).decode())
    return tag.people


def read(path: Path, inputs: str) -> People | None:
    """What an earlier run found, or None if the file was made from other inputs."""
    try:
        tag = msgspec.json.decode(mask_png.read_provenance(path) or "", type=_Tag)
    except (SkyloupeError, msgspec.DecodeError):
        return None
    return tag.people if tag.inputs == inputs else None
