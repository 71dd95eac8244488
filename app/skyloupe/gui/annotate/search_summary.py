"""The sentences of the Candidates panel. None may suggest that an image has been looked through."""

from skyloupe.core.translation import tr, tr_n
from skyloupe.core.wording import first_and_more, shortened
from skyloupe.features.detection.candidates import Listing
from skyloupe.gui.annotate.candidate_list import MOST_LISTED
from skyloupe.gui.annotate.detection_review import DetectionReview
from skyloupe.gui.annotate.folder_search import FolderSearch
from skyloupe.gui.commands.keymap import with_keys
from skyloupe.project.project import Project


def describe_models(search: FolderSearch) -> str:
    """Which models have run on which kind of image."""
    kinds = {False: tr("Colour: {models}"), True: tr("Thermal: {models}")}
    lines = [
        text.format(models=" + ".join(shortened(x, 24) for x in search.models_used[is_thermal]))
        for is_thermal, text in kinds.items()
        if is_thermal in search.models_used
    ]
    if search.choice.uses_finder and search.finder.problem:
        lines.append(tr("The detector is unavailable."))
    return "\n".join(lines) or tr("No model has run on the folder yet.")


def describe_progress(project: Project | None, review: DetectionReview) -> str:
    search, count = review.search, len(review.listed)
    found = tr_n("{count:,} candidate.", "{count:,} candidates.", count)
    if count >= MOST_LISTED:
        found = tr("The best {count:,}.")
    progress = tr("Run on {done:,} of {total:,} images.").format(
        done=len(search.done), total=len(project.items) if project else 0
    )
    if search.export_percent is not None:
        progress = tr("Preparing the detector: {percent}%").format(percent=search.export_percent)
    lines = [f"{progress} {found.format(count=count)}"]
    if search.problems:
        lines.append(tr("⚠ Left out: {names}.").format(names=first_and_more(search.problems)))
    return "\n".join([*lines, tr("Models miss people. Look through each image yourself too.")])


def empty_hint(review: DetectionReview) -> str:
    search = review.search
    if search.is_running or review.candidates.is_ranking:
        return tr("Candidates appear here as the model suggests them. You can work meanwhile.")
    if not search.done:
        return with_keys(tr("Press {search_folder}, and a model suggests where people may be."))
    text = tr("No candidate is left to judge. That does not mean that nobody is there.")
    if review.candidates.listing is Listing.PROPOSED:
        advice = tr("For people who are hard to see, choose “With the weak ones” above.")
        return f"{text}\n\n{advice}"
    return text
