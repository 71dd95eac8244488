# PyInstaller's recipe for Linux, Windows and macOS. Run it through build_app.py.
import re
import sys
from importlib.metadata import version
from pathlib import Path

import scipy
from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader
from transformers.models.auto.configuration_auto import model_type_to_module_name
from transformers.models.auto.modeling_auto import MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES

HERE, WORK = Path(SPECPATH), Path(workpath)
ROOT = HERE.parent
RESOURCES = ROOT / "resources" / "skyloupe_resources"
sys.path.insert(0, str(HERE))
from notices import third_party_notices

# Triton is 900 MB that only torch.compile needs. The rest is reached by optional imports.
LEFT_OUT = "triton", "hypothesis", "mypy", "pytest", "IPython", "readline", "tkinter"
# transformers imports a detector and its backbone by the names in its configuration.
DETECTORS = (
    *map(model_type_to_module_name, MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES),
    *("auto", "timm_backbone", "resnet", "swin", "hgnet_v2"),
)


def without_gtk(binaries):
    """Qt's GTK plug-in would bring the build machine's GTK, and Skyloupe has its own theme."""

    def needs(entries):
        return {
            name for _, file, kind in entries if kind != "SYMLINK" for name, _ in get_imports(file)
        }

    plug_in = [entry for entry in binaries if "libqgtk3" in entry[0]]
    gtk = needs(plug_in)
    rest = [entry for entry in binaries if entry not in plug_in]
    unused = gtk and gtk - needs(entry for entry in rest if entry[0] not in gtk)
    return [entry for entry in rest if entry[0] not in unused]


analysis = Analysis(
    [str(HERE / "launcher.py")],
    pathex=[str(ROOT / name) for name in ("app", "models", "resources")],
    # torchvision opens its operators by path, under a name that changes between versions.
    binaries=collect_dynamic_libs("torchvision", search_patterns=["*.so", "*.pyd", "*.dll"]),
    datas=[
        *(
            (str(folder), f"skyloupe_resources/{folder.name}")
            for folder in RESOURCES.glob("[!_]*/")
        ),
        (str(ROOT / "app/skyloupe/__init__.pyi"), "skyloupe"),  # it lists the lazy imports
        *collect_data_files("kernels"),  # transformers imports it, if it is installed
        *copy_metadata("skyloupe", recursive=True),  # libraries check each other's versions
    ],
    hiddenimports=[
        "skyloupe_resources",
        "matplotlib.backends.backend_pdf",
        "matplotlib.backends.backend_svg",
        # Workers and cluster tasks are unpickled by name.
        *collect_submodules("skyloupe"),
        *(f"scipy.{name}" for name in scipy.submodules),  # it imports them at their first use
        *collect_submodules("imagecodecs"),  # it imports each codec at its first use
        *collect_submodules("transformers.models.sam2"),
        *collect_submodules("transformers.models.sam2_video"),
        *collect_submodules("transformers.models.dinov2"),
        *(x for name in DETECTORS for x in collect_submodules(f"transformers.models.{name}")),
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg"]}},
    excludes=[*LEFT_OUT, "_pytest", "PySide6.QtQml", "PySide6.QtQuick"],
)
# libmvec is a part of glibc, and works only with the system's own.
analysis.binaries = [x for x in without_gtk(analysis.binaries) if not x[0].startswith("libmvec.")]
# Metadata would claim that what was left out is there, and say where the checkout was.
misleading = re.compile(rf"^({'|'.join(LEFT_OUT)})-.*dist-info|direct_url\.json$")
analysis.datas = [entry for entry in analysis.datas if not misleading.search(entry[0])]

notices = WORK / "THIRD-PARTY-NOTICES.txt"
entries = analysis.scripts + analysis.pure + analysis.binaries + analysis.datas
sources = [Path(source) for _, source, kind in entries if source and kind != "SYMLINK"]
notices.write_text(third_party_notices(sources), encoding="utf-8")
analysis.datas += [(file.name, str(file), "DATA") for file in (notices, ROOT / "LICENSE")]

icon = str(WORK / "skyloupe.png")  # PyInstaller turns it into .ico or .icns
drawing = QImageReader(str(RESOURCES / "icons" / "skyloupe.svg"))
drawing.setScaledSize(QSize(1024, 1024))
if not drawing.read().save(icon):
    raise SystemExit(f"The icon cannot be drawn: {drawing.errorString()}")

archive = PYZ(analysis.pure)


def program(name, *, console):
    return EXE(
        archive,
        analysis.scripts,
        [("X utf8", None, "OPTION")],  # a frozen Python does not correct a bare C locale
        name=name,
        console=console,
        icon=None if sys.platform == "linux" else icon,
        exclude_binaries=True,
        upx=False,
    )


# On macOS the windowed program works in a terminal too. Windows needs one of each.
programs = [program("skyloupe", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("skyloupew", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="skyloupe", upx=False)
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Skyloupe.app",
        icon=icon,
        bundle_identifier="org.skyloupe.Skyloupe",
        version=version("skyloupe"),
        info_plist={"NSHighResolutionCapable": True},
    )
