"""Checking that a file's weights fit a network. It loads no torch."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skyloupe_models.errors import ModelError


def check_weights(
    weights: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]], path: Path, name: str
) -> None:
    """Checks arrays or tensors. All must be there, so that no part keeps random weights."""
    given = {key: value.shape for key, value in weights.items()}
    if wrong := sorted(key for key in {*shapes, *given} if shapes.get(key) != given.get(key)):
        raise ModelError(
            "{path}: not weights for {name}. {count:,} tensors are missing, extra or of another "
            "shape, such as {example}.",
            path=path,
            name=name,
            count=len(wrong),
            example=wrong[0],
        )
    if broken := next((x for x in weights if not (abs(weights[x]) < math.inf).all()), None):
        raise ModelError(
            "{path}: damaged, as {broken} holds values that are not numbers",
            path=path,
            broken=broken,
        )
