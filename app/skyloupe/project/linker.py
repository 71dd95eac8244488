"""Keeps the links between a store's files and its images up to date."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from threading import RLock, get_ident

from skyloupe.core.progress import OnProgress
from skyloupe.formats.layouts.scan import Scan, scan_folder
from skyloupe.project.image_hashes import FileState, ImageHashes, state_of
from skyloupe.project.links import Links
from skyloupe.project.relinking import LinkSearch
from skyloupe.project.stored_files import ITEMS, StoredFile, all_files, files_in

# Other threads read while files move. All linkers share the lock, so that stores can be pickled.
_LOCK = RLock()


class Linker:
    """Finds the stored files of images, even after the images were renamed.

    Work is read under the new name at once, and its files move with the next write. `media` and
    `store` are updated when either has moved.
    """

    def __init__(self, media: Path, store: Path) -> None:
        self.media, self.store = media, store
        self._links: Links | None = None
        self._hashes: ImageHashes | None = None
        self._watched: dict[str, FileState | None] = {}  # shows when another window moves files
        self._moves_made = 0
        self._writer: int | None = None  # the thread that holds the store's lock

    @property
    def links(self) -> Links:
        with _LOCK:
            links = self._links
            is_outdated = any(state_of(self.store / x) != y for x, y in self._watched.items())
        return self.relink() if links is None or is_outdated else links

    @property
    def is_writing(self) -> bool:
        """Whether this thread holds the store's lock."""
        return self._writer == get_ident()

    def relink(
        self,
        images: Iterable[str] | None = None,
        *,
        quick: bool = False,
        on_progress: OnProgress | None = None,
    ) -> Links:
        """Matches files to images. With `quick`, it hashes only if an image is missing."""
        while True:
            moves_made = self._moves_made
            links = self._search(images, quick, on_progress)
            with _LOCK:
                if moves_made == self._moves_made:
                    self._use(links)
                    return links

    def path_of(self, folder: str, item: str) -> Path:
        return self.locate(StoredFile.record(folder, item).path)

    def locate(self, path: str) -> Path:
        """Where the file that belongs at `path` is. For a writer, it is first moved there."""
        links = self.links
        if links.moves and self.is_writing:
            links = self._move_files(links)
        return self.store / links.sources.get(path, path)

    def items_in(self, folder: str) -> set[str]:
        """The images that have a record in the folder."""
        moves = self.links.moves
        with _LOCK:
            moves = moves if self._watched else {}
            files = [moves.get(file, file) for file in files_in(self.store, folder)]
        return {file.item for file in files if not file.is_copy}

    def scan(self) -> Scan:
        """Lists the media. A file that somebody has annotated is a picture, whatever its name."""
        files = all_files(self.store)
        return scan_folder(self.media, keep=(x.item for x in files if x.folder != ITEMS))

    def states_of(self, images: Iterable[str] | None) -> dict[str, FileState]:
        """The file state of each image. Without `images`, the folder is scanned."""
        if images is None:
            images = self.scan().images if self.media.is_dir() else ()
        return {name: state for name in images if (state := state_of(self.media / name))}

    def hash_of(self, item: str) -> str:
        """An image's hash, as of an earlier opening if it is unchanged. Empty if it is missing."""
        state = state_of(self.media / item)
        return self._cache().of_file(item, state) if state else ""

    def find_renamed(self, sha256: str, old: FileState) -> str | None:
        """The new name of the file that had this hash and state."""
        states = self.states_of(None)
        before = self.links.states
        alike = [name for name, now in states.items() if now.size == old.size]
        # Of identical files, the one that was moved comes first.
        alike.sort(key=lambda x: (states[x].inode != old.inode, states[x] == before.get(x)))
        return next((x for x in alike if self._cache().of_file(x, states[x]) == sha256), None)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Marks this thread as the one that holds the store's lock."""
        self._writer = get_ident()
        try:
            yield
        finally:
            self._writer = None

    def _search(
        self, images: Iterable[str] | None, quick: bool, on_progress: OnProgress | None
    ) -> Links:
        files = all_files(self.store)
        states = self.states_of(images) if files or images else {}
        if not files or (quick and all(x.item in states for x in files if not x.is_copy)):
            return Links(states, [file for file in files if file.is_copy], is_checked=not files)
        hashes = self._cache()
        try:
            return LinkSearch(self.store, files, states, hashes, on_progress).run()
        finally:
            hashes.save()

    def _move_files(self, links: Links) -> Links:
        with _LOCK:
            self._moves_made += 1
            self._use(None)  # after a failure midway, the search is made again
            self._use(moved := links.move_files(self.store, self.media))
            return moved

    def _use(self, links: Links | None) -> None:
        first = islice(links.moves if links else (), 1)
        self._links, self._watched = links, {x.path: state_of(self.store / x.path) for x in first}

    def _cache(self) -> ImageHashes:
        if self._hashes is None or self._hashes.media != self.media:
            self._hashes = ImageHashes(self.media)
        return self._hashes
