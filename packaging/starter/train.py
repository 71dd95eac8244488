"""Trains the built-in starter. A stopped run goes on from its checkpoint.

python packaging/starter/train.py THERMAL SEA GROUND COCO -o OUTPUT [--threshold LOGIT]

THERMAL and SEA are made by outline_boxes.py. GROUND holds photos with nobody in them, and COCO
holds images and instances.json. The model's card says where each comes from.
"""

import argparse
import zlib
from pathlib import Path

import torch
from crops import Material
from material import (
    coco_material,
    demo_scenes,
    drawn_sprites,
    ground_photos,
    outlined_photos,
    rocky_scenes,
)
from task import BATCH_SIZE, starter_task
from tqdm import tqdm

from skyloupe.features.detection.image_keys import image_keys
from skyloupe.inference.segmenters.messages import (
    DEFAULT_NETWORK,
    NETWORKS,
    SMALL_CROP,
    NetworkConfig,
    Viewing,
)
from skyloupe.inference.segmenters.training import network_to_train
from skyloupe.inference.segmenters.training_record import TRAINING_IMAGES
from skyloupe.inference.training import SINGLE_PROCESS, TrainPlan, train
from skyloupe.media.picture import read_fingerprint
from skyloupe_models.segmenters.predictor import PEAK_LOGIT

# The steps, the share of thermal crops, and the learning rate.
STAGES = (7200, 0.3, 3e-3), (750, 0.7, 1e-3)


def is_held_out(path):
    """One in seven of HIT-UAV's settings, which start a name: day or night, altitude and angle."""
    return zlib.crc32("_".join(path.stem.split("_")[:3]).encode()) % 7 == 1


@torch.no_grad()
def set_threshold(net, logit):
    """Scales the output, so that a mark needs this peak to be shown. Outlines stay as they are."""
    for parameter in *net.decoder.joins[-1].head.parameters(), *net.decoder.detail.parameters():
        parameter *= PEAK_LOGIT / logit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "thermal", "sea", "ground", "coco":
        parser.add_argument(name, type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--threshold", type=float, default=2.1)
    given = parser.parse_args()
    thermal, sea = outlined_photos(given.thermal), outlined_photos(given.sea)
    ground, (coco, *cut_outs) = ground_photos(given.ground), coco_material(given.coco)
    material = Material(
        [x for x in thermal if not is_held_out(x.path)],
        sea,
        ground,
        coco,
        demo_scenes(40),
        rocky_scenes(90, ground),
        *drawn_sprites(5000),
        *cut_outs,
    )
    viewing, backbone = Viewing(1, SMALL_CROP, adapts=True), NETWORKS[DEFAULT_NETWORK].backbone
    config = NetworkConfig(DEFAULT_NETWORK, backbone, viewing, shallow=True)
    net = network_to_train(config, None, None, SINGLE_PROCESS, pretrained=True, seed=0)
    checkpoints = [Path(f"{given.output}.{number}.checkpoint") for number in range(len(STAGES))]
    for seed, (steps, thermal_share, rate) in enumerate(STAGES):
        task = starter_task(net, material, seed, thermal_share, rate)
        with tqdm(total=steps) as bar:
            plan = TrainPlan(checkpoints[seed], "starter", steps)
            train(task, plan, lambda state: bar.update(state.step - bar.n))
    set_threshold(net, given.threshold)
    # The held-out stills are listed too, since they chose the threshold.
    photos = *thermal, *sea, *ground, *coco
    keys = sorted(key for x in photos for key in image_keys(read_fingerprint(x.path), None))
    metadata = {"steps": sum(x[0] for x in STAGES), "batch_size": BATCH_SIZE, TRAINING_IMAGES: keys}
    given.output.write_bytes(net.serialised(metadata))
    for checkpoint in checkpoints:
        checkpoint.unlink()


if __name__ == "__main__":
    main()
