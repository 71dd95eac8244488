"""Notices about work that an opened project does not show."""

from skyloupe.core.translation import tr
from skyloupe.core.wording import first_and_more, joined
from skyloupe.formats.layouts.scan import Scan
from skyloupe.media.folders import STORE_FOLDER
from skyloupe.project.location import is_used_despite_pointer
from skyloupe.project.second_versions import second_versions
from skyloupe.project.store import Store


def describe_left_out(scan: Scan) -> list[str]:
    sentence = tr("{folder} has a project of its own. Open that folder to see the work done there.")
    return scan.notices() + [sentence.format(folder=name) for name in scan.inner_projects]


def describe_uncounted(store: Store) -> list[str]:
    notices = []
    if store.is_apart and is_used_despite_pointer(old := store.media / STORE_FOLDER):
        sentence = tr(
            "Work was saved in {old} after this project had moved to {new}. It is not counted."
        )
        notices.append(sentence.format(old=old, new=store.folder))
    if copies := second_versions(store):
        sentence = tr(
            "A second version of the work on {images}, such as a sync program leaves, is not "
            "counted. Open the image as its annotator to choose a version."
        )
        notices.append(sentence.format(images=first_and_more({x.copy.item for x in copies})))
    return notices


def describe_other_annotators(store: Store, annotator: str) -> list[str]:
    """A notice that only others have masks here, since the project would look empty."""
    if store.annotated_items(annotator) or not (others := store.annotators()):
        return []
    sentence = tr(
        "{annotator} has no masks here yet. To see those of {others}, go to the Verify tab, or "
        "change the annotator."
    )
    return [sentence.format(annotator=annotator, others=joined(others))]
