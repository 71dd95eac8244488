"""FocusTrack's network as published (Wang, Xu and Li, arXiv 2504.13604)."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from skyloupe_models.focustrack.attention_mask import AttentionToMask
from skyloupe_models.focustrack.crops import Image
from skyloupe_models.focustrack.heads import CentreHead, HeadOutputs, PresenceHead, clipped
from skyloupe_models.pixels import DEVIATION, MEAN

TEMPLATE_SIDE, SEARCH_SIDE = 128, 256
TEMPLATE_CELLS, SEARCH_CELLS = 8, 16

_WIDTH, _HEADS, _DEPTH = 768, 12, 12
_TAPS = 7, 5  # the blocks that ATM reads besides the last


def normalised(rgb: Image) -> Image:
    """The network's input, channels first."""
    return ((rgb.astype(np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


class FocusTrack(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = _Backbone()
        self.decoder = AttentionToMask(_WIDTH, 384, heads=_HEADS, stages=3, layers=3, dropout=0.1)
        self.box_head = CentreHead((_WIDTH, 256, 128, 64, 32))
        self.cls_head = PresenceHead(_WIDTH, _HEADS, SEARCH_CELLS**2)

    def forward(self, template: Tensor, search: Tensor, *, atm: bool = True) -> HeadOutputs:
        """Finds the target of (B, 3, 128, 128) templates in (B, 3, 256, 256) normalised crops."""
        blocks, cells = self.backbone(template, search), SEARCH_CELLS**2
        last = self.backbone.norm(blocks[-1][:, -cells:])
        mask = self.decoder([last, *(blocks[tap][:, -cells:] for tap in _TAPS)])
        mask = mask.view(-1, 1, SEARCH_CELLS, SEARCH_CELLS)
        features = last.transpose(1, 2).unflatten(2, (SEARCH_CELLS, SEARCH_CELLS))
        centre = self.box_head(features, "ctr")
        return HeadOutputs(
            score=clipped((centre * mask if atm else centre).sigmoid()),
            size=clipped(self.box_head(features, "size").sigmoid()),
            offset=self.box_head(features, "offset"),
            mask=mask,
            presence_logits=self.cls_head(blocks[-1][:, :1], blocks[-1][:, -cells:]),
        )


class _Backbone(nn.Module):
    """A ViT-B/16 over the class token, the template and the search crop, in that order."""

    def __init__(self) -> None:
        # Late, because importing timm takes seconds that the small network need not spend.
        from timm.layers.patch_embed import PatchEmbed
        from timm.models.vision_transformer import Block

        super().__init__()
        self.cls_token, self.cls_pos_embed = _embedding(1), _embedding(1)
        self.temporal_pos_embed_z, self.temporal_pos_embed_x = _embedding(1), _embedding(1)
        self.pos_embed_z = _embedding(TEMPLATE_CELLS**2)
        self.pos_embed_x = _embedding(SEARCH_CELLS**2)
        self.pos_embed = _embedding(197)  # unused, but in every checkpoint
        self.patch_embed = PatchEmbed(None, 16, 3, _WIDTH)
        norm = partial(nn.LayerNorm, eps=1e-6)
        block = partial(Block, _WIDTH, _HEADS, qkv_bias=True, norm_layer=norm)  # type: ignore[arg-type]
        self.blocks = nn.ModuleList(block(drop_path=0.1 * i / (_DEPTH - 1)) for i in range(_DEPTH))
        self.norm = norm(_WIDTH)

    def forward(self, template: Tensor, search: Tensor) -> list[Tensor]:
        """The tokens after each block."""
        parts = (
            (self.cls_token + self.cls_pos_embed).expand(len(search), -1, -1),
            self.patch_embed(template) + self.pos_embed_z + self.temporal_pos_embed_z,
            self.patch_embed(search) + self.pos_embed_x + self.temporal_pos_embed_x,
        )
        outputs = [torch.cat(parts, 1)]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        return outputs[1:]


def _embedding(tokens: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(1, tokens, _WIDTH))
