import shlex
import sys
from contextlib import suppress
from dataclasses import replace
from html import unescape

import cv2
import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from skyloupe.core import edits
from skyloupe.core.annotation import Instance, Origin, Source, Status
from skyloupe.core.box import Box
from skyloupe.core.mask import Mask
from skyloupe.core.prompt import Click
from skyloupe.formats import mask_png
from skyloupe.media.display import Display
from skyloupe.media.picture import Fingerprint, Picture, read_picture
from skyloupe.project.project import Project

FRAME = Box.of_size(160, 120)

masks = st.builds(
    Mask,
    arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12)), fill=st.nothing()),
    st.integers(0, 14),
    st.integers(0, 14),
)


def block(left, top, width, height):
    return Mask(np.ones((height, width), bool), left, top)


LEFT_PERSON, RIGHT_PERSON = block(10, 10, 10, 20), block(100, 60, 6, 12)


def person(mask, class_name="person"):
    return Instance(mask=mask, class_name=class_name, origin=Origin(Source.BRUSH))


def noise_image(path, size=(FRAME.width, FRAME.height), seed=0, **options):
    pixels = np.random.default_rng(seed).integers(40, 120, (size[1], size[0], 3), np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return pixels


def open_document(project, item):
    return project.document(item, read_picture(project.path_of(item)).fingerprint)


def annotate(folder, name, people, *, finish=True, project=None, **attributes):
    """Replaces the masks of the images that `people` names."""
    opened = Project(folder, annotator=name, project=project)
    for item, drawn in people.items():
        document = open_document(opened, item)
        annotation = replace(
            document.annotation,
            instances=tuple(map(person, drawn)),
            status=Status.IN_PROGRESS,
            attributes={**document.annotation.attributes, **attributes},
        )
        document.apply("annotate", edits.finish(annotation) if finish else annotation)
    return opened


def write_masks(folder, frame=FRAME, **masks):
    for stem, mask in masks.items():
        mask_png.write(folder / f"{stem}.png", mask, frame)
    return folder


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def display_of(rgb):
    return Display(Picture(rgb, Fingerprint(rgb.shape[1], rgb.shape[0], "")))


def middle_of(mask):
    depth = cv2.distanceTransform(np.pad(mask.pixels, 1).view(np.uint8), cv2.DIST_L2, 5)
    y, x = divmod(int(depth.argmax()), depth.shape[1])
    return Click(mask.box.left + x - 1, mask.box.top + y - 1)


def stroke(document, mask):
    document.apply("add", edits.put(document.annotation, person(mask)))


def rename(folder, names):
    """All at once, so that files can swap names."""
    spares = {old: (folder / old).rename(folder / f".{n}") for n, old in enumerate(names)}
    for old, new in names.items():
        (folder / new).parent.mkdir(parents=True, exist_ok=True)
        spares[old].replace(folder / new)


def link(path, target):
    """Windows refuses a symbolic link to most users, and Wine makes none without saying so."""
    with suppress(OSError):
        path.symlink_to(target, target.is_dir())
    if not path.is_symlink():
        pytest.skip("this user may not make symbolic links")
    return path


def command_in(report):
    """The arguments of the command that makes this HTML report again."""
    lexer = shlex.shlex(unescape(report.split("<pre>")[1].split("</pre>")[0]), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.quotes, lexer.escape = '"', ""
    return list(lexer)[1:]
