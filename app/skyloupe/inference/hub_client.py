"""Requests to the hub, which give up in seconds, can be cancelled and resume.

huggingface_hub's own download retries a blocked hub for minutes, deletes a partial file when it
stops, and takes large files from Xet's servers even if a mirror is set.
"""

import os
import re
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import TypeVar

import httpx2

from skyloupe.core.errors import cause_of
from skyloupe.core.translation import tr

Item = TypeVar("Item")

RETRY_PAUSES = 0.2, 0.6, 2.0  # seconds, after failures with no new data between them

_ANSWER_SECONDS, _DATA_SECONDS = 8, 10
_LONGEST_SECONDS = 86_400  # a socket refuses a timeout of years
_POLL_SECONDS = 0.1
_MAX_REDIRECTS = 10


class TransferError(Exception):
    """A request failed. The text is the cause, to be put in brackets."""


class RefusedError(TransferError):
    """The hub answers, but does not give this file. It is of no use to ask again."""


@dataclass(frozen=True, slots=True)
class RemoteFile:
    url: str
    commit: str
    size: int | None
    sha256: str | None  # the hub states it for large files only


def describe_file(url: str, on_wait: Callable[[], None]) -> RemoteFile:
    """Asks the hub about a file. `on_wait` is called all the time, and can cancel by raising."""
    patience = _Patience(_timeout("HF_HUB_ETAG_TIMEOUT", _ANSWER_SECONDS), on_wait)
    while True:
        try:
            (file,) = patience.receive(_head(url, patience.seconds))
            return file
        except TransferError as error:
            patience.pause_or_raise(error)


def download_file(file: RemoteFile, partial: Path, on_wait: Callable[[], None]) -> None:
    """Completes the file at `partial`. Whatever has arrived stays there if this raises."""
    patience = _Patience(_timeout("HF_HUB_DOWNLOAD_TIMEOUT", _DATA_SECONDS), on_wait)
    with partial.open("ab") as output:
        written = most = output.tell() if output.tell() <= (file.size or 0) else 0
        while True:
            try:
                if not written or written != file.size:
                    request = _get(file, written if file.size else 0, patience.seconds)
                    for place, data in patience.receive(request):
                        if place != written or not place:  # some mirrors always start again
                            output.truncate(place)
                        written = place + output.write(data)
                        if written > most:
                            most, patience.failures = written, 0
                if file.size in (None, written):
                    output.flush()
                    os.fsync(output.fileno())
                    return
                raise TransferError(tr("the connection was cut"))
            except TransferError as error:
                patience.pause_or_raise(error)


class _Patience:
    """Gives up after `seconds` of silence, over all attempts, or after several failures."""

    def __init__(self, seconds: float, on_wait: Callable[[], None]) -> None:
        self.seconds, self.failures, self._on_wait = seconds, 0, on_wait
        self._last_heard = time.monotonic()

    def receive(self, request: Generator[Item, None, None]) -> Iterator[Item]:
        """Yields a request's items, which a thread reads.

        A socket's timeout would not do. It leaves out the look-up of the name, and starts again
        for each of the hub's addresses.
        """
        items: SimpleQueue[Item | Exception | None] = SimpleQueue()
        abandoned, limit = Event(), self.seconds
        Thread(target=_read, args=(request, items, abandoned), daemon=True).start()
        try:
            while True:
                self._on_wait()
                try:
                    item = items.get(timeout=_POLL_SECONDS)
                except Empty:
                    if self._silence > limit:
                        raise self._no_answer() from None
                    continue
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise self._explain(item) from item
                yield item
                # If this connection stalls, there is still time to try a new one.
                self._last_heard, limit = time.monotonic(), self.seconds / 2
        finally:
            abandoned.set()

    def pause_or_raise(self, error: TransferError) -> None:
        if isinstance(error, RefusedError) or self.failures == len(RETRY_PAUSES):
            raise error
        if self._silence + (pause := RETRY_PAUSES[self.failures]) >= self.seconds:
            raise error
        self.failures += 1
        for _ in range(round(pause / _POLL_SECONDS)):
            self._on_wait()
            time.sleep(_POLL_SECONDS)

    @property
    def _silence(self) -> float:
        return time.monotonic() - self._last_heard

    def _no_answer(self) -> TransferError:
        return TransferError(tr("no answer in {count:g} seconds").format(count=self.seconds))

    def _explain(self, error: Exception) -> TransferError:
        cause = tr(re.sub(r"^\[\w+ -?\d+\] ", "", cause_of(error)))  # one of SYSTEM_CAUSES
        match error:
            case TransferError():
                return type(error)(*error.args)
            case httpx2.TimeoutException():
                return self._no_answer()
            case httpx2.ProxyError():
                return TransferError(tr("the proxy refused: {cause}").format(cause=cause))
            case httpx2.ConnectError():
                return TransferError(tr("no connection: {cause}").format(cause=cause))
            case httpx2.ReadError() | httpx2.RemoteProtocolError():
                return TransferError(tr("the connection was cut"))
        return TransferError(cause)  # such as a proxy's address that cannot be used


def _read(
    request: Generator[Item, None, None],
    items: SimpleQueue[Item | Exception | None],
    abandoned: Event,
) -> None:
    try:
        with closing(request):
            for item in request:
                if abandoned.is_set():
                    return
                items.put(item)
        items.put(None)
    except Exception as error:  # raised again on the thread that waits
        items.put(error)


def _head(url: str, seconds: float) -> Generator[RemoteFile, None, None]:
    with _client(seconds) as client:
        answers = [client.head(url)]
        # The redirect to a large file describes it. The server behind it knows only its bytes.
        while (onward := answers[-1].next_request) and "X-Linked-Size" not in answers[-1].headers:
            if len(answers) > _MAX_REDIRECTS:
                raise RefusedError(tr("it redirects without end"))
            answers.append(client.send(onward))
    _check_status(last := answers[-1])

    def stated(header: str, pattern: str) -> str | None:
        values = (x.headers.get(header, "").removeprefix("W/").strip('"') for x in answers)
        return next((value for value in values if re.fullmatch(pattern, value)), None)

    if not (commit := stated("X-Repo-Commit", "[0-9a-f]{40}")):
        raise TransferError(tr("what answered is not a model hub, but perhaps a login page"))
    length = "" if "Content-Encoding" in last.headers else last.headers.get("Content-Length", "")
    size = stated("X-Linked-Size", "[0-9]{1,15}") or length
    sha256 = stated("X-Linked-Etag", "[0-9a-f]{64}")
    yield RemoteFile(url, commit, int(size) or None if size.isdecimal() else None, sha256)


def _get(file: RemoteFile, start: int, seconds: float) -> Generator[tuple[int, bytes], None, None]:
    """Yields pieces of a file as they arrive, each with its place in the file."""
    headers = {"Range": f"bytes={start}-"} if start else {}
    with (
        _client(seconds) as client,
        client.stream("GET", file.url, headers=headers, follow_redirects=True) as answer,
    ):
        _check_status(answer)
        sent = re.match(r"bytes (\d+)-", answer.headers.get("Content-Range", ""))
        place = int(sent[1]) if sent else 0
        for data in answer.iter_bytes():
            if (place > start and sent) or (file.size and place + len(data) > file.size):
                raise RefusedError(tr("it sent other data than it had announced"))
            yield place, data
            place, sent = place + len(data), None


def _client(seconds: float) -> httpx2.Client:
    """A client with the proxies of this moment. It knows nothing of a Hugging Face login."""
    headers = {"User-Agent": f"skyloupe/{version('skyloupe')}", "Accept-Encoding": "identity"}
    return httpx2.Client(headers=headers, timeout=seconds)


def _check_status(answer: httpx2.Response) -> None:
    if answer.is_error:
        code = answer.status_code
        kind = TransferError if code in (408, 429) or answer.is_server_error else RefusedError
        status = f"{code} {httpx2.codes.get_reason_phrase(code)}".strip()
        raise kind(tr("it answered {status}").format(status=status))


def _timeout(variable: str, default: float) -> float:
    with suppress(ValueError):
        if (seconds := float(os.environ.get(variable, ""))) > 0:
            return min(seconds, _LONGEST_SECONDS)
    return default
