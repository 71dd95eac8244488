"""The PySODMetrics half of `mask_metrics.py`. It runs in an environment of its own."""

import json
import sys
import time
from pathlib import Path

import cv2
import py_sod_metrics as peer


def score(pairs):
    s, e, f = peer.Smeasure(), peer.Emeasure(), peer.Fmeasure()
    weighted, mae = peer.WeightedFmeasure(), peer.MAE()
    for values, truth in pairs:
        for measure in (s, e, f, weighted, mae):
            measure.step(pred=values, gt=truth)
    figures = {
        "s": s.get_results()["sm"],
        "f_weighted": weighted.get_results()["wfm"],
        "mae": mae.get_results()["mae"],
    }
    for name, results in (("e", e.get_results()["em"]), ("f", f.get_results()["fm"])):
        curve = results["curve"]
        figures |= {
            f"{name}_adaptive": results["adp"],
            f"{name}_mean": curve.mean(),
            f"{name}_max": curve.max(),
        }
    return {key: float(value) for key, value in figures.items()}


def main():
    maps, truths = map(Path, sys.argv[1:])
    start = time.perf_counter()
    pairs = [
        [cv2.imread(str(folder / path.name), cv2.IMREAD_GRAYSCALE) for folder in (maps, truths)]
        for path in sorted(truths.iterdir())
    ]
    read = time.perf_counter()
    figures = score(pairs)
    end = time.perf_counter()
    print(json.dumps({"figures": figures, "arrays": end - read, "folder": end - start}))


if __name__ == "__main__":
    main()
