"""One pass over a dataset, which keeps a few numbers for each image and none of its pixels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from skyloupe.core.annotation import Annotation, Status
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.wording import counted
from skyloupe.formats.splits import side_named, side_of
from skyloupe.media.folders import MASK_FOLDERS, PICTURE_FOLDERS, fold
from skyloupe.media.picture import Fingerprint
from skyloupe.metrics import mistakes
from skyloupe.metrics.detection import Size
from skyloupe.project.dataset import Dataset, Remarks
from skyloupe.project.dataset_rule import HeldBackError

SCENE = "scene"
NOT_SET = "(not set)"


@dataclass(frozen=True, slots=True)
class Target:
    class_name: str
    pixels: int
    share: float  # of the frame
    x: float  # of its box's centre, as a fraction of the width
    y: float


@dataclass(frozen=True, slots=True)
class Suspicion:
    kind: str
    evidence: str


@dataclass(frozen=True, slots=True, eq=False)
class Surveyed:
    item: str
    status: Status = Status.TODO
    image: Fingerprint | None = None
    targets: Sequence[Target] = ()
    attributes: Mapping[str, str] = field(default_factory=dict)
    suspicions: Sequence[Suspicion] = ()
    embedded: bool = False
    problem: str | None = None
    verified: bool = False

    @property
    def size(self) -> str:
        """The band of its largest target."""
        if not self.status.finished:
            return "unfinished"
        return Size.of(max(x.share for x in self.targets)) if self.targets else "empty"

    @property
    def side(self) -> str | None:
        return side_of(self.item, self.attributes)

    def value(self, attribute: str) -> str | None:
        return next(
            (x for name, x in self.attributes.items() if fold(name) == fold(attribute)), None
        )


def survey(dataset: Dataset, on_progress: OnProgress | None) -> tuple[list[Surveyed], list[str]]:
    """Also what there is to say of the dataset's files."""
    remarks = Remarks()
    images = on_every_core(partial(_survey_image, dataset, remarks), dataset.items, on_progress)
    return images, [*dataset.notices, *remarks.lines()]


def scenes_of(images: Sequence[Surveyed], attribute: str) -> dict[Surveyed, str]:
    """By the attribute or, where no image has a scene, by subfolder."""
    if any(image.value(attribute) for image in images):
        return {image: image.value(attribute) or NOT_SET for image in images}
    if fold(attribute) != SCENE:
        known = sorted({name for image in images for name in image.attributes})
        others = f" Choose from {', '.join(known)}." if known else ""
        raise SkyloupeError(f"No image has the attribute {attribute}.{others}")
    folders = {image: _subfolder(image.item) for image in images}
    differ = len(set(folders.values())) > 1
    return {image: (differ and folder) or NOT_SET for image, folder in folders.items()}


def _subfolder(item: str) -> str:
    layout = PICTURE_FOLDERS | MASK_FOLDERS
    parts = PurePosixPath(item).parent.parts
    return "/".join(x for x in parts if fold(x) not in layout and not side_named(x))


def _survey_image(dataset: Dataset, remarks: Remarks, item: str) -> Surveyed:
    try:
        reading = dataset.read(item)
    except SkyloupeError as problem:
        return _unusable(dataset, item, problem)
    remarks.take(item, reading)
    annotation, image = reading.annotation, reading.image
    return Surveyed(
        item,
        annotation.status,
        image,
        _targets(annotation, image.frame) if image else [],
        annotation.attributes,
        list(_suspicions(annotation)),
        embedded=bool(reading.embedded),
        verified=reading.verified,
    )


def _unusable(dataset: Dataset, item: str, problem: SkyloupeError) -> Surveyed:
    """It keeps its attributes, so that it keeps its flight and its split."""
    attributes: Mapping[str, str] = {}
    with suppress(SkyloupeError):
        attributes = dataset.attributes_of(item)
    held = []
    if isinstance(problem, HeldBackError):
        held.append(Suspicion(problem.reason.value, str(problem).removeprefix(f"{item}: ")))
    return Surveyed(item, attributes=attributes, suspicions=held, problem=str(problem))


def _targets(annotation: Annotation, frame: Box) -> list[Target]:
    targets = []
    for each in annotation.instances:
        (x, y), area = each.mask.box.centre, each.mask.area
        place = x / frame.width, y / frame.height
        targets.append(Target(each.class_name, area, area / frame.area, *place))
    return targets


def _suspicions(annotation: Annotation) -> Iterator[Suspicion]:
    masks = [each.mask for each in annotation.instances]
    for number, mask in enumerate(masks, start=1):
        if mask.area <= mistakes.SPECK_PIXELS:
            place = f"x {mask.box.left}, y {mask.box.top}"
            yield Suspicion("speck", f"instance {number} is {mask.area} px, at {place}")
        elif specks := mistakes.count_specks(mask):
            yield Suspicion("speck", f"instance {number} has {counted(specks, 'stray speck')}")
    for first, second, iou in mistakes.twins(masks):
        evidence = f"instances {first + 1} and {second + 1} have an IoU of {iou:.2f}"
        yield Suspicion("near-identical instances", evidence)
    if annotation.boxes:
        yield Suspicion("box with no mask", f"{len(annotation.boxes):,} for SAM to outline")
