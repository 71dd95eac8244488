"""Remembers the stores that are kept apart from their media, and asks when one is out of reach."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from PySide6.QtWidgets import QWidget

from skyloupe.core.translation import tr
from skyloupe.gui.common.dialogs import ask_for_folder
from skyloupe.gui.common.notices import Notices
from skyloupe.gui.common.preferences import PreferencesFile
from skyloupe.project.location import UnreachableStoreError, existing_store, set_pointer
from skyloupe.project.store import Store
from skyloupe.project.store_choice import choose_store

_TOPIC = "unreachable store"

Retry = Callable[[Path | None], object]  # opens the same path again, in this store if there is one


class StoreFinder:
    def __init__(self, parent: QWidget, notices: Notices, file: PreferencesFile) -> None:
        self._parent, self._notices = parent, notices
        self._file, self._preferences = file, file.preferences
        self._ignored: set[Path] = set()  # for this run only
        self._seen: WeakKeyDictionary[Store, tuple[Path, Path]] = WeakKeyDictionary()

    def chooser(
        self, path: Path, given: Path | None
    ) -> Callable[[], tuple[Path | None, list[str]]]:
        """A call of `choose_store` for the background, with all the known stores."""
        self._notices.withdraw(_TOPIC)
        self._file.save()  # which also reads what other windows have saved
        known = {
            Path(media): [store for store in map(Path, stores) if store not in self._ignored]
            for media, stores in self._preferences.stores.items()
        }
        return partial(choose_store, path, given, known)

    def remember(self, store: Store) -> None:
        """Records a store once it holds work, and again when it or its media have moved."""
        now = store.media, store.folder
        if (before := self._seen.get(store)) == now or not store.exists:
            return
        if before and before[0] != store.media:
            self._preferences.rename_media(before[0], store.media)
        if before and before[1] != store.folder:
            self._preferences.forget_store(before[1])
        if store.is_apart:
            self._preferences.remember_store(*now)
        self._seen[store] = now
        self._file.save()

    def ask(self, problem: UnreachableStoreError, given: Path | None, retry: Retry) -> None:
        def use(store: Path | None) -> None:
            if problem.pointed_from:
                set_pointer(problem.pointed_from, store)
            retry(store or given)

        def find() -> None:
            title = tr("Choose the folder where the work is now")
            if folder := ask_for_folder(self._parent, title):
                store = existing_store(folder)
                self._preferences.forget_store(problem.store)
                use(store)

        def do_without() -> None:
            self._ignored.add(problem.store)
            use(None)

        def forget() -> None:
            self._preferences.forget_store(problem.store)
            use(None)

        choices: dict[str, Callable[[], object]] = {
            tr("Try again"): partial(retry, given),
            tr("Find it…"): partial(self._notices.attempt, find),
        }
        if problem.pointed_from:
            choices[tr("Use the older copy")] = partial(self._notices.attempt, do_without)
        else:
            choices |= {tr("Open without it"): do_without, tr("Forget it"): forget}
        self._notices.post(_TOPIC, str(problem), choices)
