"""Runs a `torch.export` archive as data.

`torch.export.load` unpickles parts of an archive and evaluates others as Python, so a file could
run code through it. This reads only the graph and the raw tensors, and calls only tensor operators.
"""

import json
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import torch
from torch import Tensor

from skyloupe_models.errors import ModelError

MAX_BYTES = 4_000_000_000  # unpacked

# The numbers are those of the export schema, which keeps them from version to version.
_ENUMS: dict[str, dict[int, Any]] = {
    "scalar_type": {
        **dict(enumerate((torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64), 1)),
        **{6: torch.half, 7: torch.float, 8: torch.double, 12: torch.bool, 13: torch.bfloat16},
    },
    "memory_format": {1: torch.contiguous_format, 2: torch.channels_last, 4: torch.preserve_format},
    "layout": {7: torch.strided},
}
_ARITHMETIC = "add", "sub", "mul", "truediv", "floordiv", "mod", "neg", "and_", "or_"
_COMPARISONS = "eq", "ne", "lt", "le", "gt", "ge"
_ON_SIZES: dict[str, Callable[..., Any]] = {
    **{f"_operator.{name}": getattr(operator, name) for name in _ARITHMETIC + _COMPARISONS},
    **{f"math.{each.__name__}": each for each in (math.trunc, math.floor, math.ceil)},
    **{"torch.sym_int": int, "torch.sym_float": float, "torch.sym_min": min, "torch.sym_max": max},
}
_ATEN = "torch.ops.aten."
_TOUCHING_FILES = "from_file", "save"


class ExportedGraph:
    def __init__(self, path: Path, device: torch.device) -> None:
        self._device = device
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ModelError("it unpacks to more than {limit} GB", limit=MAX_BYTES // 10**9)
            root = archive.namelist()[0].partition("/")[0]
            module = json.loads(archive.read(f"{root}/models/model.json"))["graph_module"]
            stored = _tensors(archive, root, "weights") | _tensors(archive, root, "constants")
        graph = module["graph"]
        self._constants: dict[str, Any] = {}
        inputs = []
        for kind, spec in map(_only, module["signature"]["input_specs"]):
            if kind == "user_input":
                inputs += _names(spec["arg"])
            else:
                self._constants[spec["arg"]["name"]] = stored[spec[f"{kind}_name"]].to(device)
        if len(inputs) != 1:
            raise ModelError("it takes {count} inputs, and not the image alone", count=len(inputs))
        self._input = inputs[0]
        self.shape = [size.get("as_int") for size in graph["tensor_values"][self._input]["sizes"]]
        outputs = (x.get("user_output") for x in module["signature"]["output_specs"])
        self._output = next(filter(None, outputs))["arg"]
        self._nodes = [(_operator(node["target"]), node) for node in graph["nodes"]]
        last_use = {x: node for _, node in self._nodes for x in _names(node["inputs"])}
        for _, node in self._nodes:
            node["spent"] = []
        for name in last_use.keys() - _names(self._output):
            last_use[name]["spent"].append(name)

    def __call__(self, pixels: Tensor) -> Tensor:
        values = self._constants | {self._input: pixels}
        for call, node in self._nodes:
            given = [(x, self._value(x["arg"], values)) for x in node["inputs"]]
            if node["target"].startswith(_ATEN):
                # By name, as any default may be left out. Python reserves one of those names.
                first = [value for x, value in given[:1] if x["name"] == "self"]
                result = call(*first, **{x["name"]: value for x, value in given[len(first) :]})
            else:
                result = call(*(value for _, value in given))
            for name in node["spent"]:
                del values[name]
            outputs = node["outputs"]
            for output, value in zip(outputs, result if outputs[1:] else [result], strict=False):
                parts = value if isinstance(value, list | tuple) else [value]
                values |= zip(_names(output), parts, strict=False)
        result = self._value(self._output, values)
        assert isinstance(result, Tensor)
        return result

    def _value(self, argument: dict[str, Any], values: dict[str, Any]) -> Any:
        tag, content = _only(argument)
        kind = tag.removeprefix("as_")
        if kind in ("name", "tensor"):
            return values[content if kind == "name" else content["name"]]
        if kind in ("none", "device"):
            return self._device if kind == "device" else None
        if kind in _ENUMS:
            return _ENUMS[kind][content]
        if kind == "tensors":
            return [values[each["name"]] for each in content]
        if isinstance(content, list):
            return [self._value(x, values) if isinstance(x, dict) else x for x in content]
        if isinstance(content, dict):
            return self._value(content, values)
        return float(content) if kind == "float" else content  # infinity is stored as text


def _operator(target: str) -> Callable[..., Any]:
    if target in _ON_SIZES:
        return _ON_SIZES[target]
    name, _, overload = target.removeprefix(_ATEN).partition(".")
    if target.startswith(_ATEN) and name not in _TOUCHING_FILES:
        found = getattr(getattr(torch.ops.aten, name, None), overload, None)
        if isinstance(found, torch._ops.OpOverload):
            return found
    raise ModelError(
        "it calls {operator}, which is not a plain tensor operator", operator=target[:80]
    )


def _tensors(archive: ZipFile, root: str, kind: str) -> dict[str, Tensor]:
    folder, tensors = f"{root}/data/{kind}", {}
    listing = json.loads(archive.read(f"{folder}/model_{kind}_config.json"))["config"]
    for name, entry in listing.items():
        if entry["use_pickle"]:
            raise ModelError("it holds Python objects, and loading those could run code")
        meta, data = entry["tensor_meta"], bytearray(archive.read(f"{folder}/{entry['path_name']}"))
        flat = torch.frombuffer(data or bytearray(8), dtype=_ENUMS["scalar_type"][meta["dtype"]])
        sizes, strides = ([x["as_int"] for x in meta[key]] for key in ("sizes", "strides"))
        tensors[name] = flat.as_strided(sizes, strides, meta["storage_offset"]["as_int"])
    return tensors


def _only(tagged: dict[str, Any]) -> tuple[str, Any]:
    (pair,) = tagged.items()
    return pair


def _names(part: Any) -> list[str]:
    """The names of the values that some arguments refer to."""
    if isinstance(part, list):
        return [name for each in part for name in _names(each)]
    if not isinstance(part, dict):
        return []
    if part.keys() in ({"name"}, {"as_name"}):
        return [_only(part)[1]]
    return _names(list(part.values()))
