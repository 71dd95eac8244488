"""A model in a process of its own, so that torch cannot freeze the window or crash it."""

from collections.abc import Callable
from copy import copy
from threading import Event
from typing import Any, Generic, Self, TypeVar

from skyloupe.workers.child import Call, Child
from skyloupe.workers.protocol import Priority

Info = TypeVar("Info")


class RemoteModel(Generic[Info]):
    """A model that several threads may share. Its calls block, so make them in the background."""

    info: Info

    def __init__(self, child: Child, loading: Call) -> None:
        self._child, self._loading, self.process = child, loading, child.process
        self.priority = Priority.CLICK

    def wait_until_ready(self, stop: Event | None = None) -> Info:
        self.info = self._loading.result(stop)
        return self.info

    def at(self, priority: Priority) -> Self:
        """A view of the ready model whose requests have this priority."""
        view = copy(self)
        view.priority = priority
        return view

    def close(self) -> None:
        self._child.close()

    def _call(
        self, function: Callable[..., object], *arguments: object, failure: str, stop: Event | None
    ) -> Any:
        call = self._child.submit(function, *arguments, failure=failure, priority=self.priority)
        return call.result(stop)
