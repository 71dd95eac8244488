"""Windows' rules for files, played on any system."""

import builtins
import errno
import io
import os
from functools import partial
from pathlib import Path

from skyloupe.core import windows

_NO_LIMIT = "\\\\?\\"


class WindowsRules:
    """Its waits take no time. They are added up in `waited`."""

    def __init__(self, monkeypatch):
        self._monkeypatch, self.waited, self.refusals = monkeypatch, 0, 0
        monkeypatch.setattr(windows, "ON_WINDOWS", True)
        monkeypatch.setattr(windows, "time", self)

    def sleep(self, seconds):
        self.waited += seconds

    def scan(self, seconds):
        """A virus scanner, which has each file open just when it is to be moved or deleted."""
        until = {}

        def refuse(seconds, path, *_):
            if self.waited < until.setdefault(str(path), self.waited + seconds):
                self._deny(path)

        self._before(os, ("replace", "rename"), partial(refuse, seconds))
        self._before(os, ("unlink", "rmdir"), partial(refuse, 0.01))

    def keep_open(self, is_open, *, readable=True):
        """Another program, which has the files open for which `is_open` is true."""

        def refuse(*paths):
            if any(isinstance(x, str | Path) and is_open(Path(x)) for x in paths):
                self._deny(*paths)

        self._before(os, ("replace", "rename", "unlink"), refuse)
        if not readable:
            for module in (io, builtins):
                self._before(module, ("open",), lambda path, *_: refuse(path))

    def limit_paths(self):
        """A path of 260 characters is not found, and a folder of 248 is not made."""

        def limit(length):
            def refuse(*arguments):
                paths = [os.fspath(x) for x in arguments if isinstance(x, str | Path)]
                if any(len(x) >= length and not x.startswith(_NO_LIMIT) for x in paths):
                    raise _error(errno.ENOENT, *filter(os.path.isabs, paths))

            return refuse

        self._before(os, ("stat", "replace", "unlink", "scandir"), limit(260))
        self._before(io, ("open",), limit(260))
        self._before(os, ("mkdir",), limit(248))
        if os.name != "nt":
            lexists = os.path.lexists
            self._monkeypatch.setattr(
                os.path, "lexists", lambda x: lexists(os.fspath(x).removeprefix(_NO_LIMIT))
            )

    def _deny(self, *paths):
        self.refusals += 1
        raise _error(errno.EACCES, *paths)

    def _before(self, module, names, check):
        def checked(real):
            def call(*arguments, **options):
                check(*arguments)
                return real(*arguments, **options)

            return call

        for name in names:
            self._monkeypatch.setattr(module, name, checked(getattr(module, name)))


def _error(number, first, second=None):
    return OSError(number, os.strerror(number), str(first), None, second and str(second))
