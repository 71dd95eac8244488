"""Turns a `ModelError` into a `SkyloupeError`, since the models cannot import the app."""

from collections.abc import Iterator
from contextlib import contextmanager

from skyloupe.core.errors import SkyloupeError
from skyloupe_models.errors import ModelError


@contextmanager
def translate_model_errors() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise SkyloupeError(str(error)) from error
