"""One pass over a dataset, which keeps a few numbers for each image and none of its pixels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from skyloupe.core.annotation import Annotation, Origin, Status
from skyloupe.core.box import Box
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.places import without_place
from skyloupe.core.progress import OnProgress, on_every_core
from skyloupe.core.translation import tr, tr_n, translatable
from skyloupe.formats.layouts.vocabulary import content_folders
from skyloupe.formats.splits import attribute_value, split_named, split_of
from skyloupe.media.folders import fold
from skyloupe.media.picture import Fingerprint
from skyloupe.metrics import mistakes
from skyloupe.metrics.detection import SizeClass
from skyloupe.project.dataset import Dataset, DatasetItem, DatasetNotes
from skyloupe.project.dataset_rule import HeldBackError

SCENE = translatable("scene")
NOT_SET = translatable("(not set)")


@dataclass(frozen=True, slots=True)
class Target:
    class_name: str
    pixels: int
    share: float  # of the frame
    x: float  # of its box's centre, as a fraction of the width
    y: float
    origin: Origin


@dataclass(frozen=True, slots=True)
class SuspectedMistake:
    kind: str  # `translatable`, since the card and JSON count by it
    evidence: str


@dataclass(frozen=True, slots=True, eq=False)
class ImageSurvey:
    item: str
    status: Status = Status.TODO
    image: Fingerprint | None = None
    targets: Sequence[Target] = ()
    attributes: Mapping[str, str] = field(default_factory=dict)
    suspected: Sequence[SuspectedMistake] = ()
    embedded: bool = False
    problem: str | None = None
    verified: bool = False

    @property
    def size(self) -> str:
        """The size class of its largest target, as an English word that `tr` knows."""
        if not self.status.finished:
            return translatable("unfinished")
        if not self.targets:
            return translatable("empty")
        return SizeClass.of(max(x.share for x in self.targets))

    @property
    def split(self) -> str | None:
        return split_of(self.item, self.attributes)

    def value(self, attribute: str) -> str | None:
        return attribute_value(self.attributes, attribute)


def survey(dataset: Dataset, on_progress: OnProgress | None) -> tuple[list[ImageSurvey], list[str]]:
    """Measures every image. Also returns the notices about the dataset's files."""
    notes = DatasetNotes()
    images = on_every_core(partial(_survey_image, dataset, notes), dataset.items, on_progress)
    return images, [*dataset.notices, *notes.lines()]


def scenes_of(images: Sequence[ImageSurvey], attribute: str) -> dict[ImageSurvey, str]:
    """Each image's scene: its attribute or, if no image has a scene, its subfolder."""
    if any(image.value(attribute) for image in images):
        return {image: image.value(attribute) or NOT_SET for image in images}
    if fold(attribute) != SCENE:
        known = sorted({name for image in images for name in image.attributes})
        text = tr("No image has the attribute {attribute}.")
        if known:
            text = tr("No image has the attribute {attribute}. Choose from {known}.")
        raise SkyloupeError(text.format(attribute=attribute, known=", ".join(known)))
    folders = {image: _subfolder(image.item) for image in images}
    differ = len(set(folders.values())) > 1
    return {image: (differ and folder) or NOT_SET for image, folder in folders.items()}


def scene_title(scene: str) -> str:
    return tr(NOT_SET) if scene == NOT_SET else scene


def _subfolder(item: str) -> str:
    return "/".join(x for x in content_folders(item) if not split_named(x))


def _survey_image(dataset: Dataset, notes: DatasetNotes, item: str) -> ImageSurvey:
    try:
        loaded = dataset.read(item)
    except SkyloupeError as problem:
        return _unusable(dataset, item, problem)
    notes.take(item, loaded)
    return survey_item(item, loaded)


def survey_item(item: str, loaded: DatasetItem) -> ImageSurvey:
    annotation, image = loaded.annotation, loaded.image
    return ImageSurvey(
        item,
        annotation.status,
        image,
        _targets(annotation, image.frame) if image else [],
        annotation.attributes,
        list(_suspected_mistakes(annotation)),
        embedded=bool(loaded.embedded),
        verified=loaded.verified,
    )


def _unusable(dataset: Dataset, item: str, problem: SkyloupeError) -> ImageSurvey:
    """The survey of an unusable image. Its attributes keep it in its flight and its split."""
    attributes: Mapping[str, str] = {}
    with suppress(SkyloupeError):
        attributes = dataset.attributes_of(item)
    held = []
    if isinstance(problem, HeldBackError):
        held.append(SuspectedMistake(problem.reason.value, without_place(item, problem)))
    return ImageSurvey(item, attributes=attributes, suspected=held, problem=str(problem))


def _targets(annotation: Annotation, frame: Box) -> list[Target]:
    targets = []
    for each in annotation.instances:
        (x, y), area = each.mask.box.centre, each.mask.area
        place = x / frame.width, y / frame.height
        targets.append(Target(each.class_name, area, area / frame.area, *place, each.origin))
    return targets


def _suspected_mistakes(annotation: Annotation) -> Iterator[SuspectedMistake]:
    masks = [each.mask for each in annotation.instances]
    for number, mask in enumerate(masks, start=1):
        if mask.area <= mistakes.SPECK_PIXELS:
            text, box = tr("instance {number} is {pixels} px, at x {x}, y {y}"), mask.box
            evidence = text.format(number=number, pixels=mask.area, x=box.left, y=box.top)
            yield SuspectedMistake(translatable("speck"), evidence)
        elif specks := mistakes.count_specks(mask):
            text = tr_n(
                "instance {number} has {count:,} stray speck",
                "instance {number} has {count:,} stray specks",
                specks,
            )
            yield SuspectedMistake(translatable("speck"), text.format(number=number, count=specks))
    for first, second, iou in mistakes.duplicate_pairs(masks):
        evidence = tr("instances {first} and {second} have an IoU of {iou:.2f}").format(
            first=first + 1, second=second + 1, iou=iou
        )
        yield SuspectedMistake(translatable("near-identical instances"), evidence)
    if annotation.boxes:
        evidence = tr("{count:,} for SAM to outline").format(count=len(annotation.boxes))
        yield SuspectedMistake(translatable("box with no mask"), evidence)
