"""The time to save one edit of a video, beside saving the whole video as format 1 did.

python benchmarks/video_edits.py [--repeats 15] [--tracks 1]
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

import msgspec
import numpy as np

from skyloupe.core import edits
from skyloupe.core.annotation import Instance, Origin, Source
from skyloupe.core.files import write_atomically
from skyloupe.core.keyframes import TARGET
from skyloupe.core.mask import Mask
from skyloupe.media.picture import Fingerprint
from skyloupe.project.records import MaskRecord
from skyloupe.project.sequences.frame_document import FrameDocument
from skyloupe.project.sequences.sequence_set import SequenceSet

LENGTHS = 100, 1_000, 10_000
FRAME = Fingerprint(640, 512, "")


def person(frame):
    """An ellipse of 12 × 24 px that walks across the frame."""
    y, x = np.ogrid[-1:1:26j, -1:1:14j]
    return Mask(x**2 + y**2 <= 1, frame % 600, 200)


def open_video(labels):
    sequences = SequenceSet(labels, annotator="kim")
    return sequences.document(sequences.sequences[0])


def generate(folder, masks, tracks):
    """A sequence with every track on every frame. Edits read no footage, so it has none."""
    folder.mkdir()
    np.savetxt(labels := folder / "walk.txt", [x.box.rect for x in masks[::tracks]], "%d", ",")

    def draw(edit):
        ids = [TARGET, *(edit.add_track(TARGET) for _ in range(1, tracks))]
        about = {"class_name": TARGET, "origin": Origin(Source.SAM, "SAM 2.1 tiny")}
        for number, mask in enumerate(masks):
            edit.put(number // tracks, Instance(mask=mask, track=ids[number % tracks], **about))

    open_video(labels).edit("draw", draw)
    return labels


def ours(document, frame):
    picture = FrameDocument(document, frame, FRAME, TARGET)
    dab = Mask(np.ones((2, 2), bool), frame % 600, 200)
    ids = [picture.annotation.instances[0].id]
    picture.apply("brush", edits.reshape(picture.annotation, ids, lambda mask: mask ^ dab))
    assert not document.unsaved, document.problem


def peer(path, masks):
    keyframes = {n: {"box": x.box.rect, "mask": MaskRecord.of(x)} for n, x in enumerate(masks, 1)}
    data = msgspec.json.encode({"version": 1, "keyframes": keyframes, "absent": [], "notes": {}})
    write_atomically(path, msgspec.json.format(data, indent=1))


def timed(work, *arguments):
    start = perf_counter()
    work(*arguments)
    return 1000 * (perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--tracks", type=int, default=1, help="masks on each frame")
    options, random = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        masks = {length: [person(frame) for frame in range(length)] for length in LENGTHS}
        videos = {
            x: open_video(generate(Path(scratch, str(x)), masks[x], options.tracks))
            for x in LENGTHS
        }
        opening = {x: timed(getattr, videos[x], "video") for x in LENGTHS}
        times = {length: [] for length in LENGTHS}
        # The lengths and the two ways take turns, so that a busy spell slows them alike.
        for length in LENGTHS * options.repeats:
            edit = timed(ours, videos[length], int(random.integers(length // options.tracks)))
            times[length].append((edit, timed(peer, Path(scratch, "whole.json"), masks[length])))
    print("| Masks | One edit, ms | Whole video, ms | Ratio | Opening, ms |")
    for length, pairs in times.items():
        a, b = map(median, zip(*pairs, strict=True))
        print(f"| {length:,} | {a:.1f} | {b:.1f} | {a / b:.3f} | {opening[length]:.0f} |")


if __name__ == "__main__":
    main()
