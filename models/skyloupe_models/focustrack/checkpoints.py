"""Loading either size of FocusTrack from a file."""

from pathlib import Path

import torch
from torch.nn import functional

from skyloupe_models.errors import ModelError
from skyloupe_models.focustrack.nano import Nano
from skyloupe_models.focustrack.nano_weights import read_weights
from skyloupe_models.focustrack.published import SEARCH_CELLS, TEMPLATE_CELLS, FocusTrack
from skyloupe_models.weight_files import Tensors, load_strictly, read_tensors

# Plain attribute holders, which the authors' trainer saves beside the weights.
_AUTHORS_CLASSES = (
    "lib.train.admin.settings.Settings",
    "lib.train.admin.local.EnvironmentSettings",
    "lib.train.admin.stats.AverageMeter",
    "lib.train.admin.stats.StatValue",
)


def load_nano(path: Path, built_in: Path) -> Nano:
    net = Nano()
    net.load_state_dict({name: torch.tensor(x) for name, x in read_weights(path, built_in).items()})
    return net


def load_published(path: Path, *, to_train: bool = False) -> tuple[FocusTrack, bool]:
    """The network, and whether its presence head is trained: a stage 1 checkpoint has none.

    Training may start from a ViT-B/16 alone, such as DropMAE's.
    """
    stub_classes = (*_AUTHORS_CLASSES, "argparse.Namespace")
    tensors = read_tensors(path, inside=("net", "model"), stub_classes=stub_classes)
    if "describe.weight" in tensors:
        raise ModelError(
            "{path}: weights for the tracker focustrack-nano, not focustrack", path=path
        )
    net = FocusTrack()
    has_presence = any(name.startswith("cls_head.") for name in tensors)
    if to_train and "patch_embed.proj.weight" in tensors:
        tensors = _with_pretrained_backbone(tensors, net.state_dict())
    elif not has_presence:
        tensors |= net.cls_head.state_dict(prefix="cls_head.")
    load_strictly(net, tensors, path, "focustrack")
    return net, has_presence


def _with_pretrained_backbone(vit: Tensors, fresh: Tensors) -> Tensors:
    pretrained = "backbone.blocks.", "backbone.patch_embed.", "backbone.norm.", "backbone.cls_token"
    tensors = {name: value for name, value in fresh.items() if not name.startswith(pretrained)}
    tensors |= {full: value for name, value in vit.items() if (full := f"backbone.{name}") in fresh}
    positions = vit.get("pos_embed", torch.empty(0))
    if positions.shape != fresh["backbone.pos_embed"].shape:
        return tensors | {"backbone.pos_embed": positions}  # refused by name, as a wrong shape
    grid = positions[:, 1:].transpose(1, 2).unflatten(2, (14, 14))
    for name, cells in (("z", TEMPLATE_CELLS), ("x", SEARCH_CELLS)):
        resized = functional.interpolate(grid, (cells, cells), mode="bicubic")
        tensors[f"backbone.pos_embed_{name}"] = resized.flatten(2).transpose(1, 2)
    return tensors | {"backbone.cls_pos_embed": positions[:, :1]}
