"""The licence notices of a stand-alone build, made from the files that really went into it."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

_TEXTS = Path(__file__).parent / "licences"
_LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|third.?party)(?!.*\.(pyc?|json)$)", re.I)
_LIBRARY = re.compile(r"\.(so(\.\d+)*|dll|dylib)$")
_EXTENSION_MODULE = re.compile(r"\.(cpython-|abi3\.)")

# What a package's own metadata does not say. Each applies if the name of a bundled file matches.
_CONDITIONS = {
    r"libx26[45]": (
        "PyAV's FFmpeg is linked with x264 and x265, which are under the GPL, version 2 or later, "
        "although FFmpeg reports the LGPL, version 3. Treat this build as a whole as under the "
        "GPL, version 3: whoever receives it must also be offered the source code of all of it. "
        "H.264 and H.265 are also patented in some countries."
    ),
    r"avcodec|videoio_ffmpeg": (
        "FFmpeg, of which PyAV and OpenCV each bring a copy, is under the LGPL, as are some of "
        "the libraries beside it. Offer their source code, and leave their files replaceable."
    ),
    r"Qt6?Core": (
        "Qt and PySide6 are used under the LGPL, version 3. Offer their source code, and leave "
        "their files replaceable."
    ),
    r"cublas|cudnn": (
        "NVIDIA's CUDA libraries are proprietary, so no source code can be offered for them. "
        "Keep this build within your organisation, or build with a CPU-only torch."
    ),
    r"torch_cpu": (
        "On x86-64, torch holds Intel's MKL, for which there is no source code either. Take "
        "advice before you pass it on together with code under the GPL."
    ),
    r"materialdesignicons": (
        "QtAwesome's icon fonts are by their own authors: Material Design Icons (Apache-2.0), "
        "Font Awesome and Elusive Icons (OFL-1.1), Phosphor (MIT), Remix Icon (Apache-2.0) and "
        "Microsoft's Codicons (CC BY 4.0)."
    ),
    r"wqy-microhei": (
        "The font WenQuanYi Micro Hei is used under Apache-2.0. Its credits are beside it, in "
        "skyloupe_resources/fonts."
    ),
    r"pyi_rth": "PyInstaller's GPL has an exception for the programs that it builds.",
    r"rgam-starter": (
        "The built-in models were trained on HIT-UAV, COCO, SeaDronesSee, the Halmstad drone "
        "dataset and openly licensed drone photos. Their cards, in skyloupe_resources/weights, "
        "give the credits and the licences."
    ),
}


def third_party_notices(sources: Iterable[Path]) -> str:
    files = {Path(os.path.normpath(source)) for source in sources}
    packages = sorted(_packages(files), key=lambda found: found[0].name.lower())
    owned = {file for _, own in packages for file in own}
    others = sorted(file for file in files - owned if _is_library(file))
    names = "\n".join(file.name for file in files)
    conditions = [text for pattern, text in _CONDITIONS.items() if re.search(pattern, names)]
    listing = [f"{x.name} {x.version}: {_licence_name(x)}" for x, _ in packages]
    sections = {
        "Before you pass this build on": "\n\n".join(
            map(textwrap.fill, ["Skyloupe's own code is under Apache-2.0.", *conditions])
        ),
        "Python packages in this build": "\n".join(listing),
        f"Python {sys.version.split()[0]}": _python_licence(),
        **{f"{x.name} {x.version}": _package_notice(x, own) for x, own in packages},
        **_system_notices(others),
        **{path.stem: _read(path) for path in sorted(_TEXTS.glob("*.txt"))},
    }
    rule = "=" * 79
    return "\n".join(f"{rule}\n{title}\n{rule}\n\n{text}\n" for title, text in sections.items())


def _packages(files: set[Path]) -> Iterator[tuple[metadata.Distribution, set[Path]]]:
    for package in metadata.distributions():
        listed = {Path(os.path.normpath(str(file.locate()))) for file in package.files or ()}
        if own := listed & files:
            yield package, own


def _is_library(file: Path) -> bool:
    return bool(_LIBRARY.search(file.name)) and not _EXTENSION_MODULE.search(file.name)


def _licence_name(package: metadata.Distribution) -> str:
    facts = package.metadata
    classes = [x.split(" :: ")[-1] for x in facts.get_all("Classifier", []) if "License ::" in x]
    stated = facts.get("License-Expression") or ", ".join(classes) or facts.get("License") or ""
    return stated.strip().partition("\n")[0] or "see its notice below"


def _package_notice(package: metadata.Distribution, bundled: set[Path]) -> str:
    facts = package.metadata
    parts = [f"Licence: {_licence_name(package)}"]
    parts += facts.get_all("Home-page", []) + facts.get_all("Project-URL", [])
    if libraries := sorted({file.name for file in bundled if _is_library(file)}):
        parts.append(f"Native libraries: {', '.join(libraries)}")
    texts = {
        _read(Path(str(file.locate()))): file
        for file in package.files or ()
        if _LICENCE_FILE.match(file.name)
    }
    return "\n".join([*parts, *(f"\n--- {file} ---\n\n{text}" for text, file in texts.items())])


def _python_licence() -> str:
    places = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    texts = (_read(path) for place in places if (path := place / "LICENSE.txt").is_file())
    return next(texts, "Under the Python Software Foundation License, version 2.")


def _system_notices(libraries: list[Path]) -> dict[str, str]:
    """PyInstaller also copies libraries of the system that it runs on."""
    by_package = defaultdict(list)
    for library in libraries:
        by_package[_debian_package(library)].append(library.name)
    notices = {}
    for package, names in sorted(by_package.items()):
        terms = Path("/usr/share/doc", package, "copyright")
        text = _read(terms) if terms.is_file() else "See the terms of the system or of Python."
        notices[f"System libraries: {package or 'others'}"] = f"{', '.join(names)}\n\n{text}"
    return notices


def _debian_package(library: Path) -> str:
    if not shutil.which("dpkg-query"):
        return ""
    command = ["dpkg-query", "--search", f"*/{library.resolve().name}"]
    return subprocess.run(command, capture_output=True, text=True).stdout.partition(":")[0]


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()
