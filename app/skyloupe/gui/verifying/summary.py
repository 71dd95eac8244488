"""The Verify tab's sentences on what is left to do."""

from skyloupe.core.translation import tr
from skyloupe.features.check.review_list import RowFilter, Show
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.gui.verifying.loader import ReviewLoader
from skyloupe.project.stages import Stage


def describe_progress(loader: ReviewLoader) -> str:
    review, project = loader.review, loader.project
    if not (project and loader.is_loaded):
        return ""
    stages, chosen, waiting = review.tally.stages, review.filter, review.tally.open
    total = stages.total() if chosen.annotator else len(chosen.items or project.items)
    counts = {
        tr("images still to read: {count:,}"): len(loader.backlog),
        tr("masks open: {count:,}"): waiting[Show.OPEN],
        tr("empty images open: {count:,}"): waiting[Show.EMPTY],
        tr("sent back: {count:,}"): stages[Stage.SENT_BACK],
        tr("passes differ: {count:,}"): stages[Stage.DIFFERING],
    }
    text = tr("{count:,} of {total:,} images verified")
    parts = [text.format(count=count) for text, count in counts.items() if count]
    return " · ".join([text.format(count=stages[Stage.VERIFIED], total=total), *parts])


def step_after(loader: ReviewLoader) -> str:
    """What to do once no crop is open, or nothing before that."""
    tally = loader.review.tally
    if loader.backlog or not loader.review.rows or tally.open[Show.ALL]:
        return ""
    if tally.stages[Stage.DIFFERING]:
        return tr("No mask is open. Double-click each image whose passes differ, to judge it.")
    if tally.stages[Stage.SENT_BACK]:
        return tr("No mask is open. What you sent back returns here when it is corrected.")
    return tr(
        "No mask is open. Show “Images with masks” to look for missed people. "
        "{export} exports the dataset."
    )


def empty_hint(loader: ReviewLoader) -> str:
    project, review = loader.project, loader.review
    if not project:
        return with_keys(tr("Open a folder of annotated images ({open_folder}) to verify it."))
    if loader.problem:
        return loader.problem
    if loader.backlog or not loader.is_loaded:
        return tr("Reading the masks…")
    if review.filter.show is Show.OPEN and review.tally.open[Show.EMPTY]:
        return with_keys(tr("No mask waits for you. {accept} goes on to the empty images."))
    stages = review.tally.stages
    if stages[Stage.VERIFIED] == len(project.items):
        return with_keys(
            tr(
                "Every image is verified. {export} exports the dataset.\n\n"
                "To look for people whom everybody missed, show “Images with masks” above."
            )
        )
    if review.filter != RowFilter():
        return tr("Nothing here matches. Choose something else above.")
    if stages.total() > stages[Stage.UNFINISHED]:
        return tr("Nothing waits for you. Images appear here as the annotators finish them.")
    if project.references and not project.store.link:
        return tr(
            "There is nothing to verify yet.\n\n"
            "To verify the masks that came with the images, "
            "choose Dataset › Start correcting this dataset."
        )
    return tr(
        "There is nothing to verify yet.\n\n"
        "Finish images in the Annotate tab, or import annotations from the Dataset menu.\n"
        "To verify a published dataset, choose Dataset › Start correcting this dataset."
    )
