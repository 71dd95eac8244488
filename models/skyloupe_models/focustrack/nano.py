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
from skyloupe_models.focustrack.nano_inputs import SEARCH_CELLS, SEARCH_SIDE

_WIDTH = 64


class Template(NamedTuple):
    first: Tensor  # (B, 3 * width, 1, 1): the target as the user marked it
    recent: Tensor  # the same, as it was last seen clearly
    size: Tensor  # (B, 2, 1, 1): its box, as fractions of a search crop's side


class Nano(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            conv_block(3, 16, kernel=4, stride=2),
            conv_block(16, 32, stride=2),
            conv_block(32, 32),
            conv_block(32, _WIDTH, stride=2),
            conv_block(_WIDTH, _WIDTH),
        )
        self.describe = nn.Linear(9 * _WIDTH, 3 * _WIDTH)
        self.describe_recent = nn.Linear(9 * _WIDTH, 3 * _WIDTH)
        self.compare = conv_block(3 * _WIDTH, _WIDTH, kernel=1)
        self.refine = conv_block(_WIDTH, _WIDTH)
        self.decoder = AttentionToMask(_WIDTH, 32, heads=2, stages=1, layers=1, dropout=0)
        self.box_head = CentreHead((_WIDTH, 24))
        self.cls_head = PresenceHead(_WIDTH, 2, SEARCH_CELLS**2)

    def encode_template(self, first: Tensor, recent: Tensor, sizes: Tensor) -> Template:
        """Encodes (B, 3, 48, 48) crops, with the (B, 2) width and height of the first box."""
        middles = self.backbone(torch.cat([first, recent]))[..., 2:5, 2:5].flatten(1).chunk(2)
        parts = self.describe(middles[0]), self.describe_recent(middles[1]), sizes / SEARCH_SIDE
        return Template(*(part[..., None, None] for part in parts))

    def scan(self, template: Template, region: Tensor) -> Tensor:
        """The score of each cell of a region of any size, without the mask."""
        score: Tensor = self.box_head(self._match(template, region), "ctr").sigmoid()
        return score

    def forward(self, template: Template, search: Tensor, *, atm: bool = True) -> HeadOutputs:
        """Finds the template's target in (B, 3, 96, 96) crops."""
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
        gain, bias, _ = (template.first + template.recent).chunk(3, dim=1)
        differences = [(features - code[:, -_WIDTH:]).abs() for code in template[:2]]
        compared = self.compare(torch.cat([features * (1 + gain) + bias, *differences], 1))
        matched: Tensor = compared + self.refine(compared)
        return matched
