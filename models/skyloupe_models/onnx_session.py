"""Running an exported graph on the CPU. It needs no torch."""

from pathlib import Path
from typing import Any

import onnxruntime

from skyloupe_models.errors import ModelError

ERRORS_ONLY = 3  # a log level of ONNX Runtime


def open_session(path: Path, threads: int) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, ERRORS_ONLY
    # Each session has its own threads, which must not spin while the next session runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors share no other base class
        raise ModelError(
            "{path}: damaged ({cause})", path=path, cause=str(error).splitlines()[0]
        ) from error
