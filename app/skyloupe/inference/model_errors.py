"""The models know nothing of the app, so their errors become ours here."""

from collections.abc import Iterator
from contextlib import contextmanager

from skyloupe.core.errors import SkyloupeError
from skyloupe_models.errors import ModelError


@contextmanager
def for_user() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise SkyloupeError(str(error)) from error
