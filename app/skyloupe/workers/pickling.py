"""What travels between a command and its workers."""

import io
import pickle
from typing import Any

from skyloupe.core.errors import SkyloupeError
from skyloupe.project.sequences.track_document import TrackDocument


class _Packer(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        if isinstance(value, SkyloupeError):  # some take other arguments than their message
            return _error, (type(value), str(value))
        if isinstance(value, TrackDocument):  # the command applies corrections, not a worker
            return type(None), ()
        return NotImplemented


def pack(value: object) -> bytes:
    _Packer(packed := io.BytesIO()).dump(value)
    return packed.getvalue()


def unpack(data: bytes) -> Any:
    return pickle.loads(data)


def _error(kind: type[SkyloupeError], message: str) -> SkyloupeError:
    return kind.__new__(kind, message)
