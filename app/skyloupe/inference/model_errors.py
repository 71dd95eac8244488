"""Turns a `ModelError` into a `SkyloupeError`, since the models cannot import the app."""

from collections.abc import Iterator
from contextlib import contextmanager

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.translation import tr
from skyloupe_models.errors import ModelError


@contextmanager
def translate_model_errors() -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise SkyloupeError(describe_model_error(error)) from error


def describe_model_error(error: ModelError) -> str:
    """Its message in the window's language."""
    fields = {
        name: describe_model_error(value) if isinstance(value, ModelError) else value
        for name, value in error.fields.items()
    }
    return tr(error.sentence).format(**fields)
