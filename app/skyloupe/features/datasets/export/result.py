"""What an export or an import did."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import first_and_more
from skyloupe.features.datasets.export.changes import describe_changes
from skyloupe.formats.tables import Column, Table
from skyloupe.media.location import describe_location
from skyloupe.project.dataset import DatasetNotes
from skyloupe.reports.results import Figures, describe_layout


@dataclass(frozen=True, slots=True)
class ExportResult:
    exported: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    verified: list[str] = field(default_factory=list)  # the exported ones with a verifier's mask
    missing: list[str] = field(default_factory=list)  # the exported ones with no image
    changed_pixels: dict[str, int] = field(default_factory=dict)  # on reading the export back
    skipped: dict[str, int] = field(default_factory=dict)
    lossy: bool = False
    held_back: list[str] = field(default_factory=list)  # the failed ones that await a decision
    excluded: list[str] = field(default_factory=list)  # by the split, to keep its parts apart
    located: list[str] = field(default_factory=list)  # the exported ones that had a position
    stripped: bool | None = None  # of the location; None where no picture is passed on
    layout: str = ""  # how the source's folder was read
    unverified: list[str] | None = None  # the finished ones; None if the source is no project
    verified_only: bool = False  # if so, those are left out
    card: str | None = None  # the name of the dataset card in the destination
    changes: Figures = field(default_factory=dict)  # counts, if it corrects a published dataset

    @property
    def left_unverified(self) -> list[str]:
        return (self.unverified or []) if self.verified_only else []

    def left_out(self) -> dict[str, list[str]]:
        """The images that were not exported, by the reason."""
        return {
            "not verified": self.left_unverified,
            "unfinished": self.unfinished,
            "excluded to keep the splits apart": self.excluded,
            "held back or unreadable": [*self.failed],
        }

    def close(self, remarks: DatasetNotes) -> None:
        self.skipped.update(remarks.skipped)
        self.warnings.extend(remarks.lines())
        if self.missing:
            text = tr(
                "No image was found for {images}. The masks have the size that their file "
                "declares. If the images are elsewhere, add --images."
            )
            self.warnings.append(text.format(images=first_and_more(self.missing)))

    def describe(self, destination: Path) -> str:
        text = tr("Dataset in {destination}: {counts}.")
        sentences = [text.format(destination=destination, counts=self._describe_counts())]
        if self.changed_pixels:
            sentences.append(_describe_check(sum(self.changed_pixels.values()), lossy=self.lossy))
        if count := len(self.unverified or ()):
            sentences.append(_describe_unverified(count, left_out=self.verified_only))
        if count := len(self.excluded):
            text = tr_n(
                "The split leaves out {count:,} image.",
                "The split leaves out {count:,} images.",
                count,
            )
            sentences.append(text.format(count=count))
        if self.stripped is not None:
            sentences.append(describe_location(len(self.located), stripped=self.stripped))
        if self.changes:
            sentences += describe_changes(self.changes)
        if self.card:
            sentences.append(tr("Its card is {name}.").format(name=self.card))
        if self.layout:
            sentences.append(describe_layout(tr("the source"), self.layout))
        return " ".join(sentences).strip()

    def as_json(self) -> dict[str, Any]:
        summary = {outcome: len(images) for outcome, images in self._outcomes().items()} | {
            "verified": None if self.unverified is None else len(self.verified),
            "unverified": None if self.unverified is None else len(self.unverified),
            "verified_only": self.verified_only,
            "card": self.card,
            "changes": self.changes or None,
            "missing": len(self.missing),
            "changed_pixels": sum(self.changed_pixels.values()),
            "lossy": self.lossy,
            "location_stripped": bool(self.stripped),
            "positions_dropped": len(self.located) if self.stripped else 0,
            "layout": self.layout or None,
            "skipped": self.skipped,
            "notices": self.warnings,
        }
        return {"summary": summary, "items": self.table().rows}

    def table(self) -> Table:
        missing, verified = set(self.missing), set(self.verified)
        rows = [
            {
                "image": image,
                "outcome": outcome,
                "problem": self.failed.get(image),
                "missing": image in missing,
                "changed_pixels": self.changed_pixels.get(image),
                "verified": None if self.unverified is None else image in verified,
            }
            for outcome, images in self._outcomes().items()
            for image in images
        ]
        keys = "image", "outcome", "problem", "missing", "changed_pixels", "verified"
        return Table("Images", [Column(key, key) for key in keys], rows)

    def _describe_counts(self) -> str:
        exported, held = tr("{count:,} exported"), len(self.held_back)
        if self.verified:
            exported = tr("{count:,} exported ({verified:,} with verified masks)")
        counts = (
            exported.format(count=len(self.exported), verified=len(self.verified)),
            tr("{count:,} left out as unfinished").format(count=len(self.unfinished)),
            tr("{count:,} held back").format(count=held) if held else "",
            tr("{count:,} failed").format(count=len(self.failed) - held),
        )
        return tr(", ").join(filter(None, counts))

    def _outcomes(self) -> dict[str, list[str]]:
        return {
            "exported": self.exported,
            "unfinished": self.unfinished,
            "unverified": self.left_unverified,
            "excluded": self.excluded,
            "failed": [*self.failed],
        }


def _describe_check(count: int, *, lossy: bool) -> str:
    if lossy:
        text = tr_n(
            "Read back, {count:,} pixel changed (this format is lossy).",
            "Read back, {count:,} pixels changed (this format is lossy).",
            count,
        )
    else:
        text = tr_n(
            "Read back, {count:,} pixel changed.", "Read back, {count:,} pixels changed.", count
        )
    return text.format(count=count)


def _describe_unverified(count: int, *, left_out: bool) -> str:
    if left_out:
        text = tr_n(
            "{count:,} finished image is not verified, and was left out.",
            "{count:,} finished images are not verified, and were left out.",
            count,
        )
    else:
        text = tr_n(
            "{count:,} of the exported images is not verified.",
            "{count:,} of the exported images are not verified.",
            count,
        )
    return text.format(count=count)
