"""The messages between a `Child` and its `Server`.

The parent sends a `Request`, or a request's number to cancel it. The child replies with any
number of items and events, and then with one result or error.
"""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import Any


class Priority(IntEnum):
    """The order in which waiting requests are served."""

    CLICK = auto()
    PREVIEW = auto()
    BACKGROUND = auto()


class Reply(Enum):
    ITEM = auto()
    EVENT = auto()  # a `ModelEvent`, for those who watch in the parent
    RESULT = auto()
    ERROR = auto()  # a `SkyloupeError` or `CancelledError`, which the parent raises
    UNEXPECTED = auto()  # the cause of any other exception, as text


@dataclass(order=True)
class Request:
    priority: Priority
    number: int
    payload: bytes
    cancelled: bool = field(default=False, compare=False)

    @cached_property
    def work(self) -> tuple[Callable[..., object], tuple[Any, ...]]:
        """The function and its arguments. Unpickled late, as that imports modules and may fail."""
        function, arguments = pickle.loads(self.payload)
        return function, arguments
