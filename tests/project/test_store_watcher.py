"""Finding colleagues' saves without notifications."""

import os
import shutil

from skyloupe.project.store import Store
from skyloupe.project.store_watcher import StoreWatcher
from tests.support import LEFT_PERSON, RIGHT_PERSON, annotate


def found(watcher, **options):
    changes = watcher.poll(**options)
    return {(file.folder, file.item) for file in changes.files} | changes.others


def test_each_save_is_reported_once(folder):
    annotate(folder, "kim", {"a.png": [LEFT_PERSON]})
    watcher = StoreWatcher(store := Store.open(folder))
    assert not found(watcher)
    annotate(folder, "lee", {"a.png": [LEFT_PERSON]}, scene="snow")
    Store.open(folder).declare(class_name="dog")
    assert found(watcher) == {("annotations/lee", "a.png"), ("items", "a.png"), "project.json"}
    assert not found(watcher)
    shutil.rmtree(store.folder / "annotations" / "lee")
    assert found(watcher) == {("annotations/lee", "a.png")}


def test_a_sweep_finds_what_a_folder_does_not_show(folder):
    path = annotate(folder, "kim", {"a.png": [LEFT_PERSON]}).store.folder / "annotations" / "kim"
    watcher, times = StoreWatcher(Store.open(folder)), path.stat()
    assert not found(watcher) | found(watcher)
    annotate(folder, "kim", {"a.png": [LEFT_PERSON, RIGHT_PERSON]})
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert not found(watcher)
    assert found(watcher, sweep=True) == {("annotations/kim", "a.png")}


def test_a_drive_that_is_away_changes_nothing(folder):
    store = annotate(folder, "kim", {"a.png": [LEFT_PERSON]}).store
    found(watcher := StoreWatcher(store))
    away = folder.rename(folder.with_name("away"))
    assert not found(watcher, sweep=True)
    away.rename(folder)
    assert not found(watcher, sweep=True)
