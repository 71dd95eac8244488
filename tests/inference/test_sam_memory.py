"""SAM 2's memory, in torch and in the int8 export."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from skyloupe import Mask, iou
from skyloupe.core.errors import SkyloupeError
from skyloupe.features.loupe.windows import square
from skyloupe.features.propagation.appearance import Appearance, Session, look
from skyloupe.inference.sam.engine import SamEngine
from skyloupe.inference.sam.messages import LARGE_SIZE, SMALL_SIZE, SamRequest
from skyloupe.inference.sam.weights import find_weights
from tests.flyovers import FRAME, MIDDLE, Person, camera, shot
from tests.support import display_of

pytestmark = pytest.mark.slow


def recalled(sam, size, *people):
    """SAM's match for a remembered person among these people, and their true masks."""
    (first, [mask]), (later, truths) = shot(camera(), Person(*MIDDLE)), shot(camera(15, 5), *people)
    window = square(mask.box.centre, 110, FRAME)
    appearance = Appearance(display_of(first), window, mask)
    return look(Session(sam, None), display_of(later), window, size, appearance), truths


def test_torch_and_the_export_both_find_the_remembered_person(engine):
    people = Person(*MIDDLE, bend=20), Person(MIDDLE[0] + 45, MIDDLE[1], (40, 60, 220))
    for sam in (engine, SamEngine(device="cpu", int8=False)):
        for size in (SMALL_SIZE, LARGE_SIZE):
            match, truths = recalled(sam, size, *people)
            assert iou(match.mask, truths[0]) > 0.85
            assert match.presence > 1 > recalled(sam, size)[0].presence


def test_weights_for_stills_segment_but_say_that_they_cannot_carry(tmp_path):
    folder = shutil.copytree(find_weights("tiny"), tmp_path / "stills")
    tensors = load_file(folder / "model.safetensors")
    kept = {name: each for name, each in tensors.items() if not name.startswith("memory_")}
    save_file(kept, folder / "model.safetensors", {"format": "pt"})
    sam = SamEngine(str(folder), "cpu", int8=False)
    click = np.float32([[0.5, 0.5]]), np.array([True]), None, None
    rgb = shot(camera(zoom=3), Person(*MIDDLE))[0]
    assert Mask(sam.segment(SamRequest(rgb, SMALL_SIZE, *click)).logits[0] > 0)
    with pytest.raises(SkyloupeError, match="cannot carry a mask"):
        recalled(sam, SMALL_SIZE)
