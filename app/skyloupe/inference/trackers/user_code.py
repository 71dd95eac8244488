"""Loads a user's tracker in its own process, and notes which of the user's files it ran."""

import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import reduce
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from os.path import isfile
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from skyloupe.core.arguments import parse_switch, parse_value
from skyloupe.core.errors import SkyloupeError
from skyloupe.core.files import storable_name
from skyloupe.core.tracking import LoadedFile, LoadedFiles, Tracker, TrackerConfig
from skyloupe.core.translation import tr
from skyloupe.core.wording import joined
from skyloupe.media.picture import sha256_of

# An argument that names such a file counts by its content. Other files may be the tracker's logs.
_INPUT_SUFFIXES = (
    *(".yaml", ".yml", ".toml", ".json", ".ini", ".cfg", ".py"),
    *(".pth", ".pt", ".pt2", ".tar", ".ckpt", ".onnx", ".safetensors"),
)
_OUR_PACKAGES = "skyloupe", "skyloupe_models", "skyloupe_resources"
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")

_loaded: LoadedFiles = {}


def load_user_tracker(setup: TrackerConfig, target: str) -> Tracker:
    """Makes the class that `target` names. It changes how this whole process imports."""
    source, _, name = target.rpartition(":")
    sys.argv = [setup.file or source]  # research code often parses its command line on import
    sys.stdout = sys.stderr  # which is not buffered, so a crash loses nothing that was printed
    _note_input_files(setup.arguments)
    module = _import_file(Path(setup.file)) if setup.file else _import_module(source)
    kind = _find_class(module, name)
    tracker: Tracker = kind(**_arguments_for(kind, name, setup))
    if missing := [x for x in ("start", "update") if not callable(getattr(tracker, x, None))]:
        text = tr(
            "{name} has no method {method}. A tracker needs start(frame, box) and update(frame). "
            'The manual has an adapter under "Your own tracker"'
        )
        raise SkyloupeError(text.format(name=name, method=missing[0]))
    return tracker


def loaded_files() -> LoadedFiles:
    """The user's files so far. A tracker may import more of them while it runs."""
    return dict(_loaded)


def is_library(file: str) -> bool:
    path = Path(file)
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return is_installed or file.startswith("<") or path.is_relative_to(_STANDARD_LIBRARY)


class _FreshLoader(SourceFileLoader):
    """Compiles the source each time. Cached bytecode misses an edit within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        source, file = self.get_data(self.path), Path(self.path)
        parts = fullname.split(".")
        folders = parts if self.is_package(fullname) else parts[:-1]
        name = storable_name("/".join([*folders, file.name]))
        _loaded[name] = LoadedFile(str(file.absolute()), hashlib.sha256(source).hexdigest())
        return self.source_to_code(source, self.path)


class _UserFinder(MetaPathFinder):
    """Gives `_FreshLoader` the tracker's own package, and all code that is not installed."""

    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        others = (x for x in sys.meta_path if x is not self and hasattr(x, "find_spec"))
        spec = next(filter(None, (x.find_spec(fullname, path, target) for x in others)), None)
        package = fullname.partition(".")[0]
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            is_users = package not in _OUR_PACKAGES and not is_library(spec.origin)
            if is_users or package == self._package:
                spec.loader = _FreshLoader(fullname, spec.origin)
        return spec


def _import_module(name: str) -> ModuleType:
    """Imports as `python -m` does, so a package in the working folder needs no installing."""
    package, here = name.partition(".")[0], str(Path.cwd())
    if PathFinder.find_spec(package, [here]):
        sys.path.insert(0, here)
    sys.meta_path.insert(0, _UserFinder(package))
    return import_module(name)


def _import_file(file: Path) -> ModuleType:
    """Imports a file so that it finds the files beside it, and the package that it lies in."""
    root = next(x for x in file.parents if x == x.parent or not _is_package(x))
    parts = [*file.parent.relative_to(root).parts, *[file.stem] * (file.stem != "__init__")]
    sys.path.insert(0, str(root))
    # A repository's code is run from its top folder, and imports from there.
    tops = [x for x in file.parents if x == Path.cwd() or (x / ".git").exists()]
    sys.path += map(str, [file.parent, *tops])
    sys.meta_path.insert(0, _UserFinder(parts[0] if parts else ""))
    if root != file.parent and parts[0] not in sys.modules and "." not in file.stem:
        return import_module(".".join(parts))
    name = file.stem.replace(".", "_")
    is_taken = name in sys.modules or file.with_name(name).is_dir()  # by a package beside it
    name = f"_user_{name}" if is_taken else name
    loader = _FreshLoader(name, str(file))
    spec = spec_from_file_location(name, file, loader=loader)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)  # dataclasses and pickle look for it there
    loader.exec_module(module)
    return module


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file() and "." not in folder.name


def _find_class(module: ModuleType, name: str) -> Callable[..., Any]:
    try:
        kind: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        classes = inspect.getmembers(module, inspect.isclass)
        own = [x for x, each in classes if each.__module__.startswith(module.__name__)]
        text = tr("there is no class {name} in it")
        if own:
            text = tr("there is no class {name} in it. It has {classes}")
        raise SkyloupeError(text.format(name=name, classes=joined(own))) from None
    if not callable(kind):
        raise SkyloupeError(tr("{name} is not a class").format(name=name))
    return kind  # type: ignore[no-any-return]


def _arguments_for(kind: Callable[..., Any], name: str, setup: TrackerConfig) -> dict[str, Any]:
    """The values for the class. It refuses names that the class does not take, or lacks."""
    every = inspect.signature(kind).parameters.values()
    named = {x.name: x for x in every if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)}
    values = {key: _value(key, text, named.get(key)) for key, text in setup.arguments.items()}
    values |= {"weights": setup.weights} if setup.weights else {}
    unknown = [key for key in values if key not in named]
    if unknown and not any(x.kind is x.VAR_KEYWORD for x in every):
        if close := get_close_matches(unknown[0], named, 1):
            text = tr("{name} has no argument {argument}. The nearest is {known}")
        else:
            text = tr("{name} has no argument {argument}. It takes {known}")
        known = joined(close or named) or tr("none")
        raise SkyloupeError(text.format(name=name, argument=unknown[0], known=known))
    if needed := [key for key, x in named.items() if x.default is x.empty and key not in values]:
        text = tr(
            "{name} needs a value for {arguments}. Use --set {first}=VALUE (in the window, "
            "Arguments)"
        )
        raise SkyloupeError(text.format(name=name, arguments=joined(needed), first=needed[0]))
    return values


def _value(name: str, text: str, parameter: inspect.Parameter | None) -> Any:
    value = parse_value(text)
    if parameter and parameter.annotation in (str, "str") and value is not None:
        return value if isinstance(value, str) else text
    is_switch = parameter and (
        isinstance(parameter.default, bool) or parameter.annotation in (bool, "bool")
    )
    return parse_switch(name, text) if is_switch and isinstance(value, str) else value


def _note_input_files(arguments: dict[str, str]) -> None:
    for name, text in arguments.items():
        value = parse_value(text)
        if isinstance(value, str) and value.lower().endswith(_INPUT_SUFFIXES) and isfile(value):  # noqa: PTH113 (it never raises)
            file = Path(value).absolute()
            _loaded[storable_name(f"{file.name} ({name})")] = LoadedFile(str(file), sha256_of(file))
