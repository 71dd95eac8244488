"""Reading a folder of weights that `transformers` saved."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

READ_ERRORS = OSError, ValueError, RuntimeError, TypeError, SafetensorError


def read_pretrained(kind: Any, folder: Path) -> tuple[Any, list[str]]:
    """The network, and the names of the tensors that the folder lacks. It downloads nothing."""
    from transformers.utils import logging  # it takes seconds

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    net, report = kind.from_pretrained(
        folder,
        use_safetensors=True,
        local_files_only=True,
        output_loading_info=True,
        dtype=torch.float32,
    )
    return net, list(report["missing_keys"])
