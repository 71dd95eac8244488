"""The small network. Its backbone is convolutional, so it can scan a region of any size."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from skyloupe_models.focustrack.attention_mask import AttentionToMask
from skyloupe_models.focustrack.heads import (
    CentreHead,
    HeadOutputs,
    PresenceHead,
    clipped,
    conv_block,
)

TARGET_SIDE = 16  # crops are scaled so that the target's box has the area of this square
TEMPLATE_SIDE, SEARCH_SIDE = 3 * TARGET_SIDE, 6 * TARGET_SIDE
STRIDE = 8
SEARCH_CELLS = SEARCH_SIDE // STRIDE

_WIDTH = 64


class Template(NamedTuple):
    code: Tensor  # (B, 3 * width, 1, 1)
    size: Tensor  # (B, 2, 1, 1): its box, as fractions of a search crop's side


class Nano(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            conv_block(2, 16, kernel=4, stride=2),
            conv_block(16, 32, stride=2),
            conv_block(32, 32),
            conv_block(32, _WIDTH, stride=2),
            conv_block(_WIDTH, _WIDTH),
        )
        self.describe = nn.Linear(9 * _WIDTH, 3 * _WIDTH)
        self.compare = conv_block(2 * _WIDTH, _WIDTH, kernel=1)
        self.refine = conv_block(_WIDTH, _WIDTH)
        self.decoder = AttentionToMask(_WIDTH, 32, heads=2, stages=1, layers=1, dropout=0)
        self.box_head = CentreHead((_WIDTH, 24))
        self.cls_head = PresenceHead(_WIDTH, 2, SEARCH_CELLS**2)

    def encode_template(self, crops: Tensor, sizes: Tensor) -> Template:
        """Encodes (B, 2, 48, 48) crops, with the (B, 2) width and height of the box in each."""
        middle = self.backbone(crops)[..., 2:5, 2:5]
        code = self.describe(middle.flatten(1))
        return Template(code[..., None, None], sizes[..., None, None] / SEARCH_SIDE)

    def scan(self, template: Template, region: Tensor) -> Tensor:
        """The score of each cell of a region of any size, without the mask."""
        score: Tensor = self.box_head(self._match(template, region), "ctr").sigmoid()
        return score

    def forward(self, template: Template, search: Tensor, *, atm: bool = True) -> HeadOutputs:
        """Finds the template's target in (B, 2, 96, 96) crops."""
        features = self._match(template, search)
        tokens = features.flatten(2).transpose(1, 2)
        centre = self.box_head(features, "ctr")
        mask = self.decoder([tokens]).view_as(centre)
        at_peak = centre.flatten(2).softmax(-1) @ tokens
        return HeadOutputs(
            # The mask scales the score, not its logit, so that a background is near 0 and not 0.5.
            score=clipped(centre.sigmoid() * mask if atm else centre.sigmoid()),
            # As a change from the template's box, whose looseness the pixels do not show.
            size=template.size * (self.box_head(features, "size") / 4).tanh().exp(),
            offset=self.box_head(features, "offset") + 0.5,
            mask=mask,
            presence_logits=self.cls_head(at_peak, tokens),
        )

    def _match(self, template: Template, region: Tensor) -> Tensor:
        features = self.backbone(region)
        gain, bias, wanted = template.code.chunk(3, dim=1)
        evidence = torch.cat([features * (1 + gain) + bias, (features - wanted).abs()], 1)
        compared = self.compare(evidence)
        matched: Tensor = compared + self.refine(compared)
        return matched
