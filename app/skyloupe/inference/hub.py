"""Weights on huggingface.co, and their copies in the Hugging Face cache.

Every model is downloaded by `HubModel.fetch`. The libraries for that are imported late, to keep
them out of the window's start-up.
"""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.events import Download, DownloadError, report
from skyloupe.core.files import discard, move, read_limited, remove, write_atomically
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.inference.hub_mirror import EXAMPLE_MIRROR, endpoint, without_login

if TYPE_CHECKING:
    from skyloupe.inference.hub_client import RemoteFile

CONFIG, TENSORS = "config.json", "model.safetensors"

# Files that the user brought have a revision of their own, so other programs never get them.
DOWNLOADED, IMPORTED = "main", "skyloupe-import"

_REPORT_SECONDS = 0.1
_MAX_JSON_BYTES = 10**7


class HubUnreachableError(DownloadError):
    """The hub gave no useful answer, so other models would fail too."""


@dataclass(frozen=True, slots=True)
class HubModel:
    title: str
    repository: str
    megabytes: int | None = None
    licence: str = "Apache-2.0"
    files: tuple[str, ...] = (CONFIG, TENSORS)

    @property
    def storage(self) -> Path:
        """Its folder in the cache, which has `snapshots`, `refs` and partial files in `blobs`."""
        return cache_folder() / f"models--{self.repository.replace('/', '--')}"

    def cached(self) -> Path | None:
        """The folder that holds all its files. Asks nothing of the network."""
        from huggingface_hub import try_to_load_from_cache

        for revision in (IMPORTED, DOWNLOADED):
            with suppress(OSError):
                place = cache_folder(), revision
                paths = [try_to_load_from_cache(self.repository, x, *place) for x in self.files]
                if all(isinstance(path, str) for path in paths):
                    return Path(str(paths[0])).parent
        return None

    def partial_megabytes(self) -> int:
        """How much a download that was stopped has left to go on from."""
        return sum(map(_size, self.storage.glob("blobs/*.partial"))) // 10**6

    def fetch(self, on_download: OnProgress | None = None, advice: str = "") -> Path:
        """Its folder, after downloading what is missing. `advice` is a choice for the error."""
        if folder := self.cached():
            return folder
        try:
            with self.storage_errors():
                return _Downloader(self, on_download).run()
        except DownloadError as error:
            error.add_note(f"{self._choices}\n{advice}".rstrip())
            report(error)
            raise

    def publish(self, revision: str, snapshot: Path) -> None:
        """Makes a complete snapshot the one that `cached` finds."""
        write_atomically(self.storage / "refs" / revision, snapshot.name.encode())

    @contextmanager
    def storage_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            text = tr(
                "{folder}: {model} cannot be kept here ({cause}). "
                "Set HF_HOME to a folder that has room and can be written."
            )
            raise SkyloupeError(
                text.format(folder=cache_folder(), model=self.title, cause=cause_of(error))
            ) from error

    @property
    def _choices(self) -> str:
        return (
            "You can:\n"
            "  try again, which keeps what has arrived;\n"
            f"  use a mirror, as in: skyloupe models --mirror {EXAMPLE_MIRROR}\n"
            f"  take it from a folder or a pack: skyloupe models {self.repository} --from PATH"
        )


class _Downloader:
    """One attempt to complete a model's files."""

    def __init__(self, model: HubModel, on_download: OnProgress | None) -> None:
        self._model, self._on_download = model, on_download
        self._total, self._next_report = model.megabytes or 1, 0.0
        self._places: list[Path] = []  # of its files, whether complete or partial

    def run(self) -> Path:
        from huggingface_hub import constants

        from skyloupe.inference.hub_client import RefusedError, TransferError

        model, address = self._model, endpoint()
        try:
            if constants.HF_HUB_OFFLINE:
                raise TransferError(tr("HF_HUB_OFFLINE forbids downloads"))
            folder = self._download(address)
        except TransferError as error:
            kind = DownloadError if isinstance(error, RefusedError) else HubUnreachableError
            text = tr("{model} could not be downloaded from {hub} ({cause}).")
            hub = without_login(address).partition("://")[2]
            message = text.format(model=model.title, hub=hub, cause=error)
            raise kind(message, model.repository) from error
        self._report(self._total)
        return folder

    def _download(self, address: str) -> Path:
        from skyloupe.inference.hub_client import describe_file

        model = self._model
        base = f"{address}/{model.repository}/resolve/{DOWNLOADED}"
        files = {name: describe_file(f"{base}/{name}", self._wait) for name in model.files}
        commit = files[model.files[0]].commit
        snapshot, blobs = model.storage / "snapshots" / commit, model.storage / "blobs"
        partials = {name: blobs / f"{commit}-{name}.partial" for name in files}
        self._places = [*partials.values(), *(snapshot / name for name in files)]
        self._total = round(sum(x.size or 0 for x in files.values()) / 1e6) or self._total
        blobs.mkdir(parents=True, exist_ok=True)
        with _locked(cache_folder() / ".locks" / model.storage.name / "skyloupe.lock", self._wait):
            for name, file in files.items():
                if not (snapshot / name).is_file():
                    self._complete(file, partials[name], snapshot / name)
            model.publish(DOWNLOADED, snapshot)
            for left in blobs.glob("*.partial"):  # of an older commit
                discard(left)
        return snapshot

    def _complete(self, file: "RemoteFile", partial: Path, target: Path) -> None:
        from skyloupe.inference.hub_client import RefusedError, download_file

        download_file(file, partial, self._wait)
        is_changed = file.sha256 and _sha256(partial, self._wait) != file.sha256
        if is_changed or not is_well_formed(partial, target.suffix):
            remove(partial, patient=True)
            raise RefusedError(tr("{name} arrived damaged").format(name=target.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        move(partial, target, patient=True)

    def _wait(self) -> None:
        """Reports what is on the disk, so a process that waits for another shows progress too."""
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _REPORT_SECONDS
            here = sum(map(_size, self._places)) // 10**6
            self._report(min(here, self._total - 1))

    def _report(self, done: int) -> None:
        report(Download(self._model.title, self._model.repository, done, self._total))
        if self._on_download:
            self._on_download(done, self._total)


def cache_folder() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def is_well_formed(path: Path, suffix: str) -> bool:
    """Whether a model's file is whole and of its kind, as far as its format can tell."""
    try:
        if suffix == ".safetensors":
            with safe_open(path, "numpy"):
                pass
        elif suffix == ".json":
            json.loads(read_limited(path, _MAX_JSON_BYTES))
    except (SafetensorError, SkyloupeError, ValueError, RecursionError):
        return False
    return True


@contextmanager
def _locked(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    lock = FileLock(path, timeout=_REPORT_SECONDS)
    while not lock.is_locked:
        on_wait()
        with suppress(Timeout):
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _sha256(path: Path, on_wait: Callable[[], None]) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while data := file.read(2**20):
            digest.update(data)
            on_wait()
    return digest.hexdigest()


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
