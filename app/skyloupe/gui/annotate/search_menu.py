"""The menu that chooses the models of Candidates."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu

from skyloupe.core.translation import tr
from skyloupe.core.wording import shortened
from skyloupe.features.detection.remote_search import ModelChoice
from skyloupe.gui.annotate.detection_review import DetectionReview
from skyloupe.gui.annotate.folder_search import FolderSearch
from skyloupe.gui.common.dialogs import ask_for_folder
from skyloupe.gui.common.widgets import as_menu_text
from skyloupe.gui.detection.model_bar import ask_for_model
from skyloupe.inference.detectors.weights import detector_name


def title_of_choice(search: FolderSearch) -> str:
    return {
        ModelChoice.AUTOMATIC: tr("Model: automatic"),
        ModelChoice.DETECTOR: tr("Model: the detector"),
        ModelChoice.STARTER: tr("Model: the starter"),
        ModelChoice.OWN: tr("Model: your segmenter"),
    }[search.choice]


def offer_search_models(review: DetectionReview, menu: QMenu) -> None:
    search = review.search

    def add(text: str, act: Callable[[], object], is_checked: bool) -> None:
        action = menu.addAction(as_menu_text(text), act)
        action.setCheckable(True)
        action.setChecked(is_checked)

    def choose_folder() -> None:
        title = tr("Choose a detector: a folder with config.json and model.safetensors")
        if folder := ask_for_folder(menu.window(), title):
            search.choose_detector(folder)

    def choose_file() -> None:
        if path := ask_for_model(menu.window()):
            search.join_own(True)
            search.segmenters.load(path)

    own, detector = search.own_segmenter, shortened(detector_name(search.finder.model), 40)
    names = {"detector": detector, "segmenter": shortened(own.stem, 40) if own else ""}
    texts = {
        ModelChoice.AUTOMATIC: tr("Automatic: {detector} for colour, the starter for thermal"),
        ModelChoice.DETECTOR: tr("{detector} for every image"),
        ModelChoice.STARTER: tr("The built-in starter for every image"),
        ModelChoice.OWN: tr("Only {segmenter}") if own else "",
    }
    for choice, text in texts.items():
        if text:
            add(text.format(**names), partial(search.choose, choice), choice is search.choice)
    menu.addSeparator()
    if own and search.choice is not ModelChoice.OWN:
        text = tr("Join in {segmenter}").format(**names)
        add(text, partial(search.join_own, not search.joins_own), search.joins_own)
    menu.addAction(tr("A segmenter from a file…"), choose_file)
    menu.addAction(tr("A detector from a folder…"), choose_folder)
    if search.finder.model:
        menu.addAction(tr("The default detector"), partial(search.choose_detector, None))
    menu.addSeparator()
    toggle = partial(setattr, review, "outlines", not review.outlines)
    add(tr("Let SAM redraw a segmenter's masks"), toggle, review.outlines)
