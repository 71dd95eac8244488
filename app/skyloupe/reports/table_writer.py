"""A file for a table, checked before the work that fills it."""

from collections.abc import Sequence
from pathlib import Path

from skyloupe.core.files import write_text
from skyloupe.formats.tables import Table, writer_for
from skyloupe.media.output_guard import OutputGuard, check_free, is_report


class TableWriter:
    def __init__(self, path: str | Path, inputs: Sequence[str | Path | None], force: bool) -> None:
        self.path = Path(path)
        OutputGuard(inputs).check(self.path, is_report)
        check_free(self.path, force)
        self._writer = writer_for(self.path)

    def write(self, table: Table) -> None:
        write_text(self.path, self._writer(table))
