"""Truths of several datasets, and models' maps for them, in any layout."""

from pathlib import Path

from tests.support import block, write_masks

# The datasets reuse file names, as real ones do, so a wrong pairing gives an IoU of 0.
TOPS = {"CAMO": 10, "COD10K": 40, "NC4K": 70}
WIDTHS = {"A": 16, "B": 12, "C": 8}  # of the 20 px target, so the IoU is 0.8, 0.6 and 0.4
STEMS = "1", "2", "3"


def write_truth(pattern, datasets=TOPS):
    for name in datasets:
        target = block(10, TOPS[name], 20, 20)
        write_masks(Path(pattern.format(dataset=name)), **dict.fromkeys(STEMS, target))


def write_maps(pattern, models="AB", datasets=TOPS, spell=str):
    for model in models:
        for name in datasets:
            folder = Path(pattern.format(model=model, dataset=spell(name)))
            write_masks(folder, **dict.fromkeys(STEMS, block(10, TOPS[name], WIDTHS[model], 20)))
