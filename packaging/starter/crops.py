"""Draws the starter's training crops, each with the numbers of its people."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from material import IGNORED, Photo
from solids import PERSON_PIXELS
from terrain import pave, shade

from skyloupe_models.segmenters.config import ENLARGEMENT, SMALL_CROP

SIDE = SMALL_CROP
HEIGHTS = 17, 72  # of a standing person in a crop, in pixels
_FIRST_PASTED = 200  # a number above those of any photo's own people


@dataclass(frozen=True)
class Crop:
    rgb: np.ndarray
    numbers: np.ndarray
    photo: Photo | None = None
    matrix: np.ndarray | None = None  # from the photo to the crop
    is_thermal: bool = False

    def add_mistake(self, x, y):
        """Notes a false alarm, so that later crops are taken around it."""
        if self.photo:
            zoom = np.sqrt(abs(np.linalg.det(self.matrix[:, :2])))
            self.photo.add_mistake(*cv2.invertAffineTransform(self.matrix) @ (x, y, 1), zoom)


@dataclass(frozen=True)
class Material:
    thermal: list
    sea: list
    ground: list
    coco: list
    demo: list
    rocks: list
    drawn_people: list
    drawn_things: list
    real_people: list
    real_things: list

    def draw(self, random, thermal_share):
        if random.random() < thermal_share:
            return self._thermal(random)
        shares = {self._composite: 0.84, self._coco: 0.07, self._sea: 0.045, self._demo: 0.045}
        return random.choice(list(shares), p=list(shares.values()))(random)

    def _thermal(self, random):
        zoom = ENLARGEMENT * _spread(random, 0.25)
        crop = _crop(self.thermal, random, zoom, 0.6, random.choice([12, 12, 180]))
        levels = np.linspace(0, 1, 256) ** _spread(random, 0.3)
        levels = (levels - 0.5) * _spread(random, 0.25) * random.choice([1, -1], p=[0.9, 0.1])
        table = (255 * (levels + random.uniform(0.42, 0.58))).clip(0, 255).astype(np.uint8)
        return replace(crop, rgb=cv2.LUT(crop.rgb, table), is_thermal=True)

    def _sea(self, random):
        crop = _crop(self.sea, random, 0.75 * _spread(random, 0.4), 0.6, 180)
        return replace(crop, rgb=_photographed(_recoloured(crop.rgb, random), random))

    def _demo(self, random):
        crop = _crop(self.demo, random, 1.1 * _spread(random, 0.3), 0.75, 180)
        return replace(crop, rgb=_photographed(crop.rgb, random))

    def _coco(self, random):
        """Real people in their own surroundings."""
        weights = np.sqrt([len(x.people) for x in self.coco])
        photo = random.choice(self.coco, p=weights / weights.sum())
        left, top, right, bottom = random.choice(list(photo.people.values()))
        zoom = min(1.3, _height(random) / (bottom - top))
        centre = np.array([left + right, top + bottom]) / 2 + random.uniform(-45, 45, 2) / zoom
        crop = _view(photo, centre, zoom, random, 15)
        return replace(crop, rgb=_photographed(_recoloured(crop.rgb, random), random))

    def _composite(self, random):
        crop, height = self._background(random), _height(random)
        image = crop.rgb.astype(np.float32)

        def paste(sprites, place, spread, number=0):
            size = height * _spread(random, spread)
            _paste(image, crop.numbers, _any(sprites, random), place, size, number, random)

        for _ in range(random.choice([0, 1, 2, 4])):
            things = self.drawn_things if random.random() < 0.7 else self.real_things
            paste(things, random.uniform(0, SIDE, 2), 0.4)
        place = None
        for index in range(random.choice(5, p=[0.15, 0.2, 0.25, 0.25, 0.15])):
            if index and random.random() < 0.3:  # people walk side by side
                place = place + height * random.uniform((0.3, -0.3), (0.7, 0.3))
            else:
                place = random.uniform(8, SIDE - 8, 2)
            people = self.drawn_people if random.random() < 0.8 else self.real_people
            paste(people, place, 0.12, _FIRST_PASTED + index)
        if random.random() < 0.2:
            image *= shade(SIDE, random)
        rgb = _recoloured(image.clip(0, 255).astype(np.uint8), random, 0.4)
        return replace(crop, rgb=_photographed(rgb, random))

    def _background(self, random):
        source = random.random()
        if source < 0.2:
            crop = _crop(self.rocks, random, 0.8 * _spread(random, 0.5), 0, 180)
            return replace(crop, rgb=_recoloured(crop.rgb, random))
        if source < 0.68:
            crop = _crop(self.ground, random, 0.75 * _spread(random, 0.65), 0, 180)
        elif source < 0.9:
            crop = _crop(self.coco, random, 0.8 * _spread(random, 0.6), 0, 40)
        else:  # the only real streets that may be trained on, in made-up colours
            crop = _crop(self.thermal, random, 1.3 * _spread(random, 0.4), 0, 20)
            ramp = np.linspace(*random.permutation([30, 225]), 5)[:, None]
            ramp = (ramp + random.normal(0, 16, (5, 3))).clip(0, 255).astype(np.uint8)
            rgb = cv2.LUT(crop.rgb, cv2.resize(ramp[None], (256, 1)))
            crop = Crop(rgb, np.where(crop.numbers, IGNORED, crop.numbers))
        if not crop.numbers.any() and random.random() < 0.27:
            return Crop(pave(crop.rgb, random), crop.numbers)
        rgb = crop.rgb
        if random.random() < 0.25:  # leaves turn to autumn leaves, heather or scree
            rgb = cv2.transform(rgb, random.dirichlet(np.full(3, 0.5), 3))
        return replace(crop, rgb=_recoloured(rgb, random, random.choice([1, 1.6])))


def _any(items, random):
    return items[random.integers(len(items))]


def _spread(random, logarithm):
    return np.exp(random.uniform(-logarithm, logarithm))


def _height(random):
    return np.exp(random.uniform(*np.log(HEIGHTS)))


def _crop(photos, random, zoom, on_person, turn):
    """A crop around a person, around one of the network's mistakes, or at a random place."""
    is_on_person = random.random() < on_person
    weights = np.array([len(x.people if is_on_person else x.mistakes) for x in photos]) ** 0.7
    if weights.any() and (is_on_person or random.random() < 0.65):
        photo = photos[random.choice(len(photos), p=weights / weights.sum())]
        if is_on_person:
            centre = np.reshape(_any(list(photo.people.values()), random), (2, 2)).mean(0)
        else:
            *centre, then = _any(list(photo.mistakes.values()), random)
            zoom = then**0.75 * zoom**0.25  # near the size at which it misled
        return _view(photo, centre + random.uniform(-45, 45, 2) / zoom, zoom, random, turn)
    photo = _any(photos, random)
    return _view(photo, random.uniform(0, photo.numbers.shape[::-1]), zoom, random, turn)


def _view(photo, centre, zoom, random, turn):
    """The crop around a point. People who come out too small or too large are ignored."""
    size = np.array(photo.numbers.shape[::-1])
    reach = np.minimum(SIDE / zoom, size) / 2
    centre = np.clip(centre, reach, size - reach)
    linear = cv2.getRotationMatrix2D((0, 0), random.uniform(-turn, turn), zoom)[:, :2]
    linear = linear * (random.choice([-1, 1]), 1) * np.exp(random.uniform(-0.08, 0.08, 2))
    matrix = np.column_stack([linear, (SIDE - 1) / 2 - linear @ centre])
    fine = int(np.ceil(0.9 / zoom))  # warping alone would alias what it shrinks
    finer = fine * matrix + np.array([0, 0, (fine - 1) / 2])
    rgb = cv2.warpAffine(photo.rgb, finer, (fine * SIDE,) * 2, borderMode=cv2.BORDER_REFLECT)
    numbers = cv2.warpAffine(
        photo.numbers, matrix, (SIDE, SIDE), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT
    )
    table = np.arange(256, dtype=np.uint8)
    for number, (left, top, right, bottom) in photo.people.items():
        if not 8 < zoom * max(right - left, bottom - top) < 1.4 * HEIGHTS[1]:
            table[number] = IGNORED
    rgb = cv2.resize(rgb, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return Crop(rgb, cv2.LUT(numbers, table), photo, matrix)


def _paste(image, numbers, sprite, place, height, number, random):
    """Pastes a sprite and its shadow, in the light and the haze of the ground around it."""
    is_real = not sprite.shadow.any()
    zoom = height / PERSON_PIXELS * np.array([1, random.uniform(0.65, 1) if is_real else 1])
    rgba, shadow = (
        cv2.resize(x, None, fx=zoom[0], fy=zoom[1], interpolation=cv2.INTER_AREA)
        for x in (sprite.rgba, sprite.shadow)
    )
    x, y, width, tall = cv2.boundingRect(np.ascontiguousarray(rgba[..., 3]))
    turn = 14 if sprite.is_upright and random.random() < 0.8 else 180
    linear = cv2.getRotationMatrix2D((0, 0), random.uniform(-turn, turn), 1)[:, :2]
    linear = linear * (random.choice([-1, 1]), 1)
    matrix = np.column_stack([linear, place - linear @ (x + width / 2, y + tall / 2)])
    rgba, shadow = (cv2.warpAffine(x, matrix, (SIDE, SIDE)) for x in (rgba, shadow))
    x, y, width, tall = cv2.boundingRect(rgba[..., 3] | shadow)
    if not width:
        return
    part = np.s_[y : y + tall, x : x + width]
    ground, colours, alpha = image[part], rgba[part][..., :3], rgba[part][..., 3:] / 255
    if is_real and random.random() < 0.5:
        colours = (colours + colours[..., random.permutation(3)]) / 2
    around = ground.mean((0, 1))
    light = (around.mean() / 120) ** 0.3 * _spread(random, 0.2)
    haze = random.uniform(0.25, 0.5) if random.random() < 0.08 else random.uniform(0, 0.22)
    colours = (1 - haze) * light * colours + haze * alpha * around
    if random.random() < 0.12:  # partly behind something
        leaves = cv2.resize(random.normal(size=(4, 4)), (width, tall))[..., None]
        shown = (4 * (leaves + 0.5)).clip(0, 1)
        if (alpha * shown).sum() > 0.55 * alpha.sum():
            colours, alpha = colours * shown, alpha * shown
    # Somebody whom no eye could find would teach the network to see people in any clutter.
    contrast = abs(colours - alpha * ground).max(2).sum() / (alpha.sum() + 1)
    if number and contrast < 14 + 0.6 * ground.std((0, 1)).mean():
        number = IGNORED
    ground *= 1 - shadow[part][..., None] / 255 * np.array([1.04, 1, 0.9])
    ground[:] = ground * (1 - alpha) + colours
    numbers[part][alpha[..., 0] > 0.4] = number


def _recoloured(rgb, random, strength=1):
    saturation, contrast = np.exp(strength * random.uniform((-0.8, -0.3), (0.4, 0.4)))
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    mix *= contrast * np.exp(strength * random.uniform(-0.1, 0.1, (3, 1)))
    lift = 110 * (1 - contrast) + strength * random.uniform(-25, 35)
    return cv2.transform(rgb, np.column_stack([mix, np.full(3, lift)]))


def _photographed(rgb, random):
    """Adds a camera's blur, sharpening, grain and compression."""
    rgb = cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.25, 0.85))
    if random.random() < 0.5:
        amount = random.uniform(0.2, 1.2)
        rgb = cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (0, 0), 1.2), -amount, 0)
    grain = random.standard_normal((SIDE, SIDE, 1), np.float32) * random.uniform(0, 3)
    rgb = (rgb + grain).clip(0, 255).astype(np.uint8)
    if random.random() < 0.35:
        return rgb
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 95))]
    return cv2.imdecode(cv2.imencode(".jpg", rgb[..., ::-1], quality)[1], cv2.IMREAD_COLOR_RGB)
