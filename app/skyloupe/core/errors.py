class SkyloupeError(Exception):
    """An error that the user can put right. The message names the file and the cause."""

    def __reduce__(self) -> tuple[object, ...]:
        # Unpickling skips `__init__`, whose arguments differ from `args` in some subclasses.
        return Exception.__new__, (type(self), *self.args), vars(self)


class UnfinishedError(SkyloupeError):
    """An image is not finished, so its lack of masks does not mean that it is empty."""


class CancelledError(Exception):
    """Work was stopped because nobody wants its result any more."""


def cause_of(error: BaseException) -> str:
    """One line on why a library call failed, without the path that OSError repeats."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).strip().partition("\n")[0] or type(error).__name__
