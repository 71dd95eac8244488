class SkyloupeError(Exception):
    """Something that the user can put right. The message names the file and the cause."""


class UnfinishedError(SkyloupeError):
    """An image is not finished, so its lack of masks does not mean that it is empty."""


class CancelledError(Exception):
    """Work was stopped because nobody wants its result any more."""


def cause_of(error: BaseException) -> str:
    """One line on why a library call failed, without the path that OSError repeats."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).strip().partition("\n")[0] or type(error).__name__
