"""Pickling of a batch's context and tasks."""

import io
import pickle
from typing import Any

from skyloupe.project.sequences.track_document import TrackDocument


class _Packer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, TrackDocument):  # the command applies corrections, not a worker
            return type(None), ()
        return NotImplemented


def pack(value: object) -> bytes:
    _Packer(packed := io.BytesIO()).dump(value)
    return packed.getvalue()
