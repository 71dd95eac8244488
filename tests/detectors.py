"""Photos in which the real detector finds people, and small detectors in folders."""

import cv2
import numpy as np
import torch
import transformers
from PIL import Image

from skyloupe.core.box import Box

WALKERS = Box(50, 40, 78, 105), Box(150, 60, 178, 125)


def draw_walker(rgb, box, shirt=(200, 40, 40)):
    """Draws a person who fills the box."""
    canvas = cv2.resize(rgb[box.slices], (112, 260))
    skin, trousers = (224, 172, 140), (30, 40, 80)
    for points, colour, width in (
        ([(46, 135), (38, 190), (30, 246)], trousers, 21),
        ([(66, 135), (76, 190), (78, 246)], trousers, 21),
        ([(30, 252), (18, 254)], (20, 20, 20), 12),
        ([(78, 252), (92, 254)], (20, 20, 20), 12),
        ([(30, 60), (14, 100), (8, 140)], skin, 12),
        ([(82, 60), (98, 100), (102, 140)], skin, 12),
        ([(20, 84), (32, 56), (80, 56), (92, 84)], shirt, 17),
        ([(46, 62), (46, 124), (66, 124), (66, 62)], shirt, 26),
        ([(56, 16), (56, 18)], (50, 30, 20), 32),
        ([(56, 26), (56, 33)], skin, 25),
    ):
        cv2.polylines(canvas, [np.array(points)], False, colour, width, cv2.LINE_AA)
    rgb[box.slices] = cv2.resize(canvas, (box.width, box.height), interpolation=cv2.INTER_AREA)


def lawn(people=WALKERS, size=(240, 160), seed=0):
    """A colour photo of grass with these people on it."""
    noise = np.random.default_rng(seed).normal(0, 16, size[::-1])
    rgb = (cv2.GaussianBlur(noise, (0, 0), 0.8)[..., None] + (105, 145, 75)).astype(np.uint8)
    for box in people:
        draw_walker(rgb, box)
    return rgb


def write_lawn(path, people=WALKERS, size=(240, 160), seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(lawn(people, size, seed)).save(path, quality=95)
    return path


def write_yolos(folder, labels=("car", "Person"), sees="Person"):
    """A tiny detector of another family than DETR. It sees one class in the middle of any tile."""
    config = transformers.YolosConfig(
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        image_size=[64, 64],
        patch_size=32,
        num_detection_tokens=2,
        id2label=dict(enumerate(labels)),
    )
    net = transformers.YolosForObjectDetection(config)
    classes, boxes = net.class_labels_classifier.layers[-1], net.bbox_predictor.layers[-1]
    with torch.no_grad():
        for values in (*classes.parameters(), boxes.weight):
            values.zero_()
        classes.bias[labels.index(sees)] = 6
        boxes.bias.copy_(torch.tensor([0.5, 0.5, 0.25, 0.25]).logit())
    net.save_pretrained(folder)
    transformers.YolosImageProcessor().save_pretrained(folder)
    return folder
