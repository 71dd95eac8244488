"""The names under which models and annotators are shown."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr
from skyloupe.features.comparison.dataset_folders import absolute, is_dataset_name
from skyloupe.features.comparison.layers import Layer
from skyloupe.features.comparison.model_folders import ANY_DATASET
from skyloupe.formats.layouts.vocabulary import is_plain
from skyloupe.reports.paths import public_parts

MAX_NAME = 80  # characters


def method_names(paths: Sequence[Path], datasets: Collection[str] = ()) -> list[str]:
    """The shortest ends of the paths that differ, without the folders named after a dataset."""
    parts = [_method_parts(path, datasets) for path in paths]
    places = grouped((tuple(x), absolute(path)) for x, path in zip(parts, paths, strict=True))
    alone = [len(set(places[tuple(x)])) == 1 for x in parts]
    # `A/mine` and `B/mine` differ in A and B, and `mine` is most likely their dataset.
    while len(places) > 1 and len({x[-1] for x in parts}) == 1 and min(map(len, parts)) > 1:
        if is_plain(parts[0][-1]):
            break
        parts = [x[:-1] for x in parts]

    def name(own: list[str]) -> str:
        others = [x for x in parts if x != own]
        depth = next((n for n in (1, 2) if all(x[-n:] != own[-n:] for x in others)), 3)
        return "/".join(own[-depth:])

    # Only their datasets tell `A/val` from `A/test`.
    return [
        name(own) if is_alone else "/".join(public_parts(absolute(path))[-2:])
        for own, path, is_alone in zip(parts, paths, alone, strict=True)
    ]


def name_layers(layers: Sequence[Layer], datasets: Collection[str]) -> None:
    """Makes the layers' names differ. One that has no name is named after its source."""
    unnamed = [layer for layer in layers if not layer.name]
    names = method_names([Path(layer.source) for layer in unnamed], datasets)
    for layer, name in zip(unnamed, names, strict=True):
        layer.name = name
    uses = Counter(layer.name for layer in layers)
    for layer in layers:
        if uses[layer.name] > 1 and (path := Path(layer.source)).exists():
            layer.name = "/".join(_method_parts(path.resolve(), datasets)[-2:])
    taken: set[str] = set()
    for number, layer in enumerate(layers, start=1):
        while layer.name in taken:
            layer.name += f" ({number})"
        taken.add(layer.name)


def parse_names(pairs: Sequence[str] | None) -> dict[str, str]:
    """The display names in arguments of the form OLD=NEW."""
    if wrong := [pair for pair in pairs or () if "=" not in pair]:
        raise SkyloupeError(f"{wrong[0]}: write a name as OLD=NEW, such as run_7=Ours")
    return dict(map(_split_pair, pairs or ()))


def display_names(methods: Sequence[tuple[str, str | Path]], names: Mapping[str, str]) -> list[str]:
    """A name for each method, which is its name and source. `names` may give either as its key."""
    shown = [name for name, _ in methods]
    for old, new in names.items():
        places = [i for i, (name, _) in enumerate(methods) if name == old]
        places = places or [i for i, x in enumerate(methods) if name_key(x[1]) == name_key(old)]
        if not places:
            choices = ", ".join(name for name, _ in methods)
            raise SkyloupeError(f"{old}: cannot be renamed, since it is not one of {choices}")
        shown[places[0]] = check_name(new)
    if twice := [name for name, uses in Counter(shown).items() if uses > 1]:
        raise SkyloupeError(
            tr("Two would be named {name}. Give each its own.").format(name=twice[0])
        )
    return shown


def rename_layers(layers: Sequence[Layer], names: Mapping[str, str]) -> None:
    shown = display_names([(layer.name, layer.source) for layer in layers], names)
    for layer, name in zip(layers, shown, strict=True):
        layer.old_name, layer.name = layer.name, name


def kept_names(
    methods: Sequence[tuple[str, str | Path]], kept: Mapping[str, str]
) -> dict[str, str]:
    """The names that were saved for these methods by `name_key`. One that is taken is numbered."""
    keys = [name_key(source) for _, source in methods]
    taken = {name for (name, _), key in zip(methods, keys, strict=True) if key not in kept}
    names = {}
    for key in (key for key in keys if key in kept):
        choices = chain([kept[key]], (f"{kept[key]} ({number})" for number in count(2)))
        names[key] = next(name for name in choices if name not in taken)
        taken.add(names[key])
    return names


def use_kept_names(layers: Sequence[Layer], kept: Mapping[str, str]) -> None:
    rename_layers(layers, kept_names([(layer.name, layer.source) for layer in layers], kept))


def name_arguments(methods: Iterable[tuple[str | None, str]]) -> list[str]:
    """The command-line arguments that give each method its new name, from its old one."""
    return [f"--name={old}={new}" for old, new in methods if old and old != new]


def check_name(name: str) -> str:
    """The name on one line."""
    if not 0 < len(line := " ".join(name.split())) <= MAX_NAME or not line.isprintable():
        text = tr("A name must have 1 to {limit} printable characters.")
        raise SkyloupeError(text.format(limit=MAX_NAME))
    return line


def name_key(source: str | Path) -> str:
    """The same text for every spelling of a source's path."""
    return str(Path(source).resolve())


def _split_pair(pair: str) -> tuple[str, str]:
    """Splits at the first `=`, unless that is part of a path such as `runs/lr=0.1`."""
    places = [place for place, sign in enumerate(pair) if sign == "="]
    place = next((x for x in places[:0:-1] if os.path.exists(pair[:x])), places[0])  # noqa: PTH110
    return pair[:place], pair[place + 1 :]


def _method_parts(path: Path, datasets: Collection[str]) -> list[str]:
    parts = public_parts(absolute(path))
    return [x for x in parts if x != ANY_DATASET and not is_dataset_name(x, datasets)] or parts
