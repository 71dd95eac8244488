"""Exporting the small network to ONNX, without its weights, so that one graph serves them all."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from skyloupe_models.focustrack.nano import Nano
from skyloupe_models.focustrack.nano_inputs import SEARCH_SIDE, TEMPLATE_SIDE
from skyloupe_models.focustrack.onnx_nano import INPUTS, graph_path


class _Search(Nano):
    def forward(self, first: Tensor, recent: Tensor, sides: Tensor, crop: Tensor) -> list[Tensor]:  # type: ignore[override]
        maps = super().forward(self.encode_template(first, recent, sides), crop, atm=False)
        cells = torch.arange(maps.score.numel())[None]
        return [maps.score, maps.mask, maps.boxes_at(cells), maps.presence]


class _Scan(Nano):
    def forward(self, first: Tensor, recent: Tensor, sides: Tensor, crop: Tensor) -> Tensor:  # type: ignore[override]
        return self.scan(self.encode_template(first, recent, sides), crop)


def export(folder: Path) -> None:
    """Writes both graphs. Run it whenever the network changes."""
    onnx.save(_traced(_Search(), {}), graph_path(folder, "search"))
    onnx.save(_traced(_Scan(), {"crop": {2: "rows", 3: "columns"}}), graph_path(folder, "scan"))


def _traced(net: nn.Module, free_axes: dict[str, dict[int, str]]) -> onnx.ModelProto:
    shapes = *[(3, TEMPLATE_SIDE, TEMPLATE_SIDE)] * 2, (2,), (3, SEARCH_SIDE, SEARCH_SIDE)
    for number, value in enumerate(net.state_dict().values()):
        value.fill_(number + 1)  # the exporter would merge equal weights
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            net.eval(),
            tuple(torch.ones(1, *shape) for shape in shapes),
            file,  # type: ignore[arg-type]
            input_names=list(INPUTS),
            dynamic_axes=free_axes,
            export_params=False,
            do_constant_folding=False,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    # As constants that are supplied on loading, the batch norms fold into the convolutions.
    for weight in [each for each in model.graph.input if each.name not in INPUTS]:
        model.graph.input.remove(weight)
        kind = weight.type.tensor_type
        model.graph.initializer.add(
            name=weight.name,
            data_type=kind.elem_type,
            dims=[each.dim_value for each in kind.shape.dim],
            data_location=onnx.TensorProto.EXTERNAL,
        ).external_data.add(key="location", value="supplied")
    return model
