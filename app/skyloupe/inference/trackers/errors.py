"""Explains what went wrong in a tracker's process, with the traceback of the user's code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import FrameSummary, StackSummary, TracebackException

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.places import as_sentence, with_place
from skyloupe.core.tracking import TrackerError
from skyloupe.core.translation import tr
from skyloupe.inference.model_errors import describe_model_error
from skyloupe.inference.trackers.user_code import is_library
from skyloupe_models.errors import ModelError


@contextmanager
def explaining_errors(what: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise SkyloupeError(describe_model_error(error)) from error
    except SkyloupeError as error:
        raise SkyloupeError(with_place(what, as_sentence(error))) from error
    except (Exception, SystemExit, KeyboardInterrupt) as error:  # other people's code may exit
        raise _explained(error, what) from error


def _explained(error: BaseException, what: str) -> SkyloupeError:
    report = TracebackException.from_exception(error)
    frames = [x for x in report.stack if not _is_loading(x)]
    report.stack = StackSummary.from_list(frames)
    places = [(x.filename, x.lineno) for x in frames]
    cause = cause_of(error)
    if isinstance(error, SyntaxError) and error.filename:
        cause, places = error.msg, [*places, (error.filename, error.lineno)]
    summary = tr("{failure} with {error}").format(failure=what, error=type(error).__name__)
    if str(error).strip():
        summary = with_place(summary, cause.removesuffix("."))
    if not places:
        return SkyloupeError(tr("{message}.").format(message=summary))
    file, line = ([x for x in places if not is_library(x[0])] or places)[-1]
    traceback = "".join(report.format()).rstrip()
    text = tr("{summary} ({file}, line {line}).")
    return TrackerError(text.format(summary=summary, file=Path(file).name, line=line), traceback)


def _is_loading(frame: FrameSummary) -> bool:
    """Whether it lies in Python's or our code that loads and calls trackers."""
    file = Path(frame.filename)
    return (
        file.parent == Path(__file__).parent
        or file.name.startswith("<frozen importlib")
        or (is_library(frame.filename) and bool({"importlib", "contextlib.py"} & {*file.parts}))
    )
