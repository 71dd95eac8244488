"""Keeps other people's libraries from reporting on the user. They read this when imported."""

import os


def switch_off_telemetry() -> None:
    """Worker processes inherit it."""
    # Or each download would describe this machine, after a further request of its own.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # ONNX Runtime starts its uploader before its API for this can be called.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def download_anonymously() -> None:
    """For timm's own downloads. Not for the Python API, whose caller may need their login."""
    os.environ.setdefault("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
