"""The JSON of the commands that write a file for each item, and of their Python calls."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from skyloupe.reports.results import Figures


def plain_json(summary: Mapping[str, object], items: Iterable[Mapping[str, object]]) -> Figures:
    """What `--json` prints, as Python would read it back. So a path is text."""
    plain: Figures = json.loads(json.dumps({"summary": summary, "items": [*items]}, default=str))
    return plain


def batch_json(results: Sequence[Any], **about: object) -> Figures:
    """The results, which are dataclasses, and how many have each `outcome`."""
    counts = Counter(result.outcome for result in results)
    summary = {outcome: counts[outcome] for outcome in ("written", "kept", "failed")}
    return plain_json(summary | about, map(asdict, results))
