"""Keeps other people's libraries from reporting on the user. They read this when imported."""

import os


def switch_off_telemetry() -> None:
    """Switches off the libraries' telemetry, in this process and its children."""
    # Or each download would describe this machine, after a further request of its own.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # ONNX Runtime starts its uploader before its API for this can be called.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
