"""The cost of each network, and of a whole frame beside SAM's encoder.

python benchmarks/segmenter_speed.py [--frames]

Apart from the starter and SAM, the weights are random, which changes no time.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import numpy as np
import psutil
import torch
from PIL import Image

from skyloupe.core.box import Box
from skyloupe.features.demo.scenes import generate_scene
from skyloupe.features.detection.tiles import TileBlender
from skyloupe.inference.segmenters.backbone_weights import find_backbone
from skyloupe.inference.segmenters.messages import (
    LARGE_CROP,
    NETWORKS,
    SMALL_CROP,
    NetworkConfig,
    Viewing,
)
from skyloupe.inference.segmenters.remote import RemotePredictor
from skyloupe_models.sam.sam2 import read_sam2
from skyloupe_models.segmenters.cost import cost_of
from skyloupe_models.segmenters.networks import Network


def seconds(work, *arguments):
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def built(name, crop=LARGE_CROP):
    design = NetworkConfig(
        name, NETWORKS[name].backbone, Viewing(1, crop), shallow=crop == SMALL_CROP
    )
    return Network(design, find_backbone, pretrained=False).eval().requires_grad_(False)


def networks():
    print("| Network | Input | Parameters, M | Multiply-adds, G | ms | Times SINet's |")
    times = {}
    for name in sorted(NETWORKS, key=lambda name: name != "sinet-base"):
        side = NETWORKS[name].side
        net = built(name, side).to(memory_format=torch.channels_last)
        pixels = torch.randn(1, side, side, 3).permute(0, 3, 1, 2)
        size, work = cost_of(net)
        time = times[name] = median(seconds(net, pixels) for _ in range(5))
        speed = f"{1000 * time:.0f} | {time / times['sinet-base']:.2f}"
        print(f"| {name} | {side} | {size / 1e6:.2f} | {work / 1e9:.1f} | {speed} |", flush=True)


def frames(rgb, scratch):
    """Through the model's process, as the window does it, and in turns with SAM's encoder."""
    print("| Model | First tile, s | 1080p, s | SAM's encoder, s | Ratio |")
    encoder, pixels = (
        read_sam2(find_backbone("sam2.1-tiny")).vision_encoder,
        torch.randn(1, 3, 1024, 1024),
    )
    models = {"starter": None}
    for name, crop in (("rgam-lite", LARGE_CROP), ("rgam-sam", SMALL_CROP)):
        path = models[f"{name}, crops of {crop}"] = scratch / f"{name}.safetensors"
        path.write_bytes(built(name, crop).serialised({}))
    for name, weights in models.items():
        predictor, rounds = RemotePredictor(weights, "cpu"), []
        predictor.wait_until_ready()
        for _ in range(3):
            blender = TileBlender(predictor, rgb)
            first = seconds(blender.advance, Box.of_size(1920, 1080))
            with torch.inference_mode():
                rounds.append((first, first + seconds(blender.finish), seconds(encoder, pixels)))
        predictor.close()
        first, whole, sam = np.median(rounds, axis=0)
        print(f"| {name} | {first:.2f} | {whole:.2f} | {sam:.2f} | {whole / sam:.2f} |", flush=True)


def peak_megabytes(*words):
    process, peak = psutil.Popen([sys.executable, *words], stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        sleep(0.01)
    if process.returncode:
        raise SystemExit(f"{words} failed")
    return peak / 1e6


def memory(rgb, scratch):
    Image.fromarray(np.tile(rgb, (6, 5, 1))[:6000, :8000]).save(image := scratch / "large.jpg")
    ours = peak_megabytes("-m", "skyloupe", "predict", image, "-o", scratch / "maps")
    bare = f"import numpy, torch, PIL.Image; numpy.array(PIL.Image.open({str(image)!r}))"
    peer = peak_megabytes("-c", bare)
    print(f"48 MP: {ours:.0f} MB, {ours / peer:.2f} times the {peer:.0f} MB of torch and the image")


def main():
    rgb = generate_scene(0, "meadow", 3).rgb
    if "--frames" not in sys.argv:
        networks()
    with tempfile.TemporaryDirectory() as scratch:
        frames(rgb, Path(scratch))
        memory(rgb, Path(scratch))


if __name__ == "__main__":
    main()
