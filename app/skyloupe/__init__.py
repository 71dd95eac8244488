"""Skyloupe's public API: the names in `__init__.pyi`, and no submodule. See `docs/python.md`."""

import lazy_loader

from skyloupe.inference.privacy import switch_off_telemetry

switch_off_telemetry()  # here, so that it comes before any library that would report

# Each name is imported on first use, so a command or a worker loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
