"""The measures pixel by pixel, straight from their definitions, to check the quick ones by."""

import numpy as np
from scipy import ndimage

EPS = 2.0**-52


def figures(values, truth):
    p = values / 255
    if p.max() > p.min():
        p = (p - p.min()) / (p.max() - p.min())
    result = {
        "s": s_measure(p, truth),
        "f_weighted": weighted_f(p, truth),
        "mae": abs(p - truth).mean(),
    }
    for name, measure in (("e", e_measure), ("f", f_measure)):
        curve = [measure(np.floor(255 * p) >= level, truth) for level in range(256)]
        result[f"{name}_adaptive"] = measure(p >= min(2 * p.mean(), 1), truth)
        result[f"{name}_mean"], result[f"{name}_max"] = np.mean(curve), max(curve)
    return result


def f_measure(marked, truth):
    if not (hits := (marked & truth).sum()):
        return 0
    precision, recall = hits / marked.sum(), hits / truth.sum()
    return 1.3 * precision * recall / (0.3 * precision + recall)


def e_measure(marked, truth):
    a, b = marked - marked.mean(), truth - truth.mean()
    scores = (1 + 2 * a * b / (a * a + b * b + EPS)) ** 2 / 4
    if truth.all() or not truth.any():
        scores = marked == truth
    return scores.sum() / (truth.size - 1 + EPS)


def s_measure(p, truth):
    share = truth.mean()
    if share in (0, 1):
        return p.mean() if share else 1 - p.mean()
    objects = share * object_score(p[truth]) + (1 - share) * object_score(1 - p[~truth])
    row, column = np.argwhere(truth).mean(axis=0).round().astype(int) + 1
    blocks = [(r, c) for r in (np.s_[:row], np.s_[row:]) for c in (np.s_[:column], np.s_[column:])]
    regions = sum(p[at].size * similarity(p[at], truth[at]) for at in blocks if p[at].size)
    return max(0, (objects + regions / p.size) / 2)


def object_score(x):
    return 2 * x.mean() / (x.mean() ** 2 + 1 + (x.std(ddof=1) if x.size > 1 else 0) + EPS)


def similarity(p, truth):
    x, y, n = p.mean() if np.ptp(p) else p.max(), truth.mean(), p.size - 1 + EPS
    a = 4 * x * y * ((p - x) * (truth - y)).sum() / n
    b = (x * x + y * y) * (((p - x) ** 2).sum() + ((truth - y) ** 2).sum()) / n
    return a / (b + EPS) if a else float(b == 0)


def weighted_f(p, truth):
    if not truth.any():
        return 0
    errors = abs(p - truth)
    distances, nearest = ndimage.distance_transform_edt(~truth, return_indices=True)
    blurred = ndimage.gaussian_filter(errors[tuple(nearest)], 5, radius=3, mode="constant")
    missed = np.minimum(errors, blurred)[truth].sum()
    false = (errors * (2 - 0.5 ** (distances / 5)))[~truth].sum()
    hits = truth.sum() - missed
    precision, recall = hits / (hits + false + EPS), hits / truth.sum()
    return 2 * precision * recall / (precision + recall + EPS)
