"""Reading the small network's weights, without torch."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from skyloupe_models.errors import ModelError
from skyloupe_models.focustrack.crops import Image
from skyloupe_models.weight_checks import check_weights

NAME = "focustrack-nano"


def read_weights(path: Path, built_in: Path) -> dict[str, Image]:
    """The arrays of a file, which must have the names and shapes of the built-in file's."""
    try:
        weights = safetensors.numpy.load(path.read_bytes())
    except OSError as error:
        raise ModelError(
            "{path}: cannot be read ({cause})", path=path, cause=error.strerror or error
        ) from error
    except (safetensors.SafetensorError, LookupError) as error:
        raise ModelError(
            "{path}: not a weights file of {name}, or an incomplete one. The authors' checkpoint "
            "is for the tracker focustrack.",
            path=path,
            name=NAME,
        ) from error
    if "backbone.cls_token" in weights:
        raise ModelError(
            "{path}: weights for the tracker focustrack, not {name}", path=path, name=NAME
        )
    expected = safetensors.numpy.load(built_in.read_bytes())
    weights = _upgraded(weights, expected)
    check_weights(weights, {name: each.shape for name, each in expected.items()}, path, NAME)
    return {name: each.astype(expected[name].dtype) for name, each in weights.items()}


def _upgraded(weights: dict[str, Image], expected: dict[str, Image]) -> dict[str, Image]:
    """Weights from before the motion and the recent template, with zeros for those inputs."""
    if "describe_recent.weight" in weights:
        return weights
    added = {x: np.zeros_like(expected[x]) for x in expected if x.startswith("describe_recent.")}
    for name, inputs in (("backbone.0.0.weight", 1), ("compare.0.weight", 64)):
        if name in weights and weights[name].ndim == 4:
            added[name] = np.pad(weights[name], [(0, 0), (0, inputs), (0, 0), (0, 0)])
    return weights | added
