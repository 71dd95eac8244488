"""Each job at ten times its usual size, and the window's memory over many changes of image."""

import os
from functools import partial
from statistics import median

import skyloupe
from benchmarks.stress import harness, material
from benchmarks.stress.driver import WindowDriver
from skyloupe.gui.annotate.item_model import KEPT_THUMBNAILS
from skyloupe.project.project import Project

TINY = 3
FRAMES = 1000  # in a sequence, about as in Anti-UAV410
# Ten times the work may cost this much more, beside a floor under which figures are noise.
MOST_GROWTH, NOISE_SECONDS, NOISE_MEGABYTES = 15, 1, 20
MOST_LEAK = 10  # MB


def open_window(root):
    driver = WindowDriver(root.parent).open(root)
    driver.wait(lambda: driver.panels.items.model.surveyed)
    assert not driver.errors, driver.errors
    return sum(each.instances > 0 for each in driver.panels.items.model.summaries.values())


def relink(root):
    """Finds the work of a folder that was renamed, moves it, and then does the same back."""
    for old, new in (("Imgs", "Images"), ("Images", "Imgs")):
        (root / old).rename(root / new)
        project = Project(root, annotator="kim")
        with project.store.writing():
            moved = project.store.annotation_file("kim", project.items[0]).path.parent
    return sum(1 for _ in moved.iterdir())


def agree(root):
    return len(skyloupe.agree(*material.ANNOTATORS, project=root)["items"])


def stats(root):
    return len(skyloupe.stats(root, annotator="kim")["items"])


def split(root):
    return len(skyloupe.split(root, annotator="kim")["items"])


def convert(root):
    result = skyloupe.convert(root, root.parent / "out", "coco", annotator="kim", force=True)
    return result["summary"]["exported"]


def score_tracks(folders):
    return len({each["sequence"] for each in skyloupe.score_tracks(*folders)["items"]})


def measure(job, tiny, subject):
    """How many items it did, its CPU seconds, and how far it raised the peak memory."""
    job(tiny)  # or loading the libraries would hide the growth
    harness.forget_peak()
    before, start, count = harness.megabytes(), sum(os.times()[:4]), job(subject)
    return count, sum(os.times()[:4]) - start, harness.megabytes("VmHWM") - before


def compare(job, sizes, subjects):
    tiny, *subjects = subjects
    small, large = (harness.forked(partial(measure, job, tiny, each)) for each in subjects)
    name, ratio = job.__name__.replace("_", " "), large[1] / max(small[1], 0.01)
    print(
        f"| {name} | {sizes[1]:,} | {small[1]:.1f} | {large[1]:.1f} | {ratio:.1f} "
        f"| {small[2]:.0f} | {large[2]:.0f} |"
    )
    if (small[0], large[0]) != sizes:
        yield f"{name}: did {small[0]} and {large[0]} items, of {sizes}"
    for index, what, noise in ((1, "time", NOISE_SECONDS), (2, "memory", NOISE_MEGABYTES)):
        if large[index] > MOST_GROWTH * small[index] + noise:
            yield f"{name}: its {what} grows faster than the work"


def change_images(root, changes):
    """The memory at the start and the end. It swings by some MB, so each is a median."""
    driver, readings = WindowDriver(root.parent).open(root), []
    model, items = driver.panels.items.model, driver.editor.project.items
    driver.wait(lambda: model.surveyed)
    # The thumbnails' cache is bounded, and must be full first. Scrolling cancels what is loading.
    driver.wait(lambda: model.thumbnail(items[0]) is not None)
    model.load_thumbnails(first := items[:KEPT_THUMBNAILS])
    driver.wait(lambda: model.thumbnail(first[-1]) is not None)
    for item in items[1:]:
        driver.keys("D")
        driver.wait_for_image(item)
        driver.window.repaint()
        readings.append(harness.megabytes())
    assert not driver.errors, driver.errors
    some = max(1, changes // 10)
    return median(readings[changes - some : changes]), median(readings[-some:])


def stress(scratch, seed, images, sequences, changes):
    print("| Job | Size | CPU s, a tenth | CPU s | Ratio | MB, a tenth | MB |")
    sizes = images // 10, images
    write = partial(material.write_images, seed=seed)
    roots = [
        harness.forked(partial(write, scratch / f"{n} images/media", n)) for n in (TINY, *sizes)
    ]
    for job in (open_window, relink, agree, stats, split, convert):
        yield from compare(job, sizes, roots)
    sizes, write = (sequences // 10, sequences), material.write_labelled_sequences
    sets = [
        harness.forked(partial(write, scratch / f"{n} videos", n, FRAMES)) for n in (TINY, *sizes)
    ]
    yield from compare(score_tracks, sizes, sets)

    yield from browse(scratch / "browsing/media", seed, changes)


def browse(root, seed, changes):
    write = partial(material.write_images, size=(640, 480), annotators=["kim"])
    harness.forked(partial(write, root, 2 * changes + 1, seed))
    before, after = harness.forked(partial(change_images, root, changes))
    print(f"Memory before {changes} changes of image: {before:.0f} MB. After: {after:.0f} MB.")
    if after - before > MOST_LEAK:
        yield "the window's memory grows with each change of image"


if __name__ == "__main__":
    harness.run(stress, __doc__, images=10_000, sequences=1200, changes=500)
