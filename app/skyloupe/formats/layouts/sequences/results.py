"""Which of a tracker's files is the result for which sequence."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from skyloupe.core.errors import SkyloupeError
from skyloupe.core.grouping import grouped
from skyloupe.core.translation import tr
from skyloupe.formats.layouts.pairing import pair
from skyloupe.formats.layouts.sequences import benchmarks
from skyloupe.formats.layouts.sequences.listing import is_track_text
from skyloupe.formats.layouts.sequences.recording import RECORD_NAME, Channel, Recording
from skyloupe.formats.layouts.vocabulary import is_clutter
from skyloupe.formats.track_files import holds_tracks
from skyloupe.media.folders import fold, natural_order

_REPETITION = re.compile(r"_\d{3}$")  # as GOT-10k's and VOT's toolkits number a tracker's runs
_AFFIXES = re.compile(r"_(ir|rgb)$"), _REPETITION, benchmarks.TOOLKIT_PREFIX
_SEPARATOR = re.compile(r"[ ._-]")  # toolkits write `Jogging.1`, `Jogging-1` or `Jogging_1`
_FOLDER_RESULT = re.compile(
    r"bounding_box|ir_label|results?|pred(ictions?)?|output|boxes|img1?|ir|rgb|infrared|visible"
)


def match_results(
    folder: Path, sequences: Mapping[str, Recording], channel: Channel
) -> tuple[dict[str, list[Path]], list[Path]]:
    """The files that match each sequence, and those that match none. `folder` may be one file."""
    if folder.is_file() and len(sequences) == 1:
        return {name: [folder] for name in sequences}, []
    root, files = folder if folder.is_dir() else folder.parent, _result_files(folder)
    names, paths = _names_of(sequences), [x.relative_to(root).with_suffix("") for x in files]
    found = [_sequence_of(path, names) for path in paths]
    if not any(found):
        found = _without_shared_affix(paths, names)
    by_name = grouped((f"{x.as_posix()}.txt", y) for x, y in zip(found, files, strict=False) if x)
    partners = pair([f"{name}.txt" for name in sequences], list(by_name))
    matched = {x[:-4]: [file for y in own for file in by_name[y]] for x, own in partners.items()}
    used = {file for own in matched.values() for file in own}
    strays = [file for file in files if file not in used]
    return {name: _of_channel(own, channel) for name, own in matched.items()}, strays


def are_repetitions(files: list[Path]) -> bool:
    """Whether the files are one tracker's runs on one sequence, such as `a_001` and `a_002`."""
    numbered = all(_REPETITION.search(file.stem) for file in files)
    return numbered and len({(x.parent, _REPETITION.sub("", x.stem)) for x in files}) == 1


def _result_files(folder: Path) -> list[Path]:
    if folder.is_file():
        return [folder]
    if not folder.is_dir():
        raise SkyloupeError(tr("{folder}: there is no such folder").format(folder=folder))
    files = [
        path
        for path in folder.rglob("*")
        if _may_be_result(path)
        and not any(map(is_clutter, parts := path.relative_to(folder).parts))
        and benchmarks.SIDE_FOLDERS.isdisjoint(map(fold, parts))
    ]
    if not (files or (folder / RECORD_NAME).exists()):
        text = tr("{folder}: no results here. Expected a <sequence>.txt for each.")
        raise SkyloupeError(text.format(folder=folder))
    # A table beside a result of the same name is a copy of it.
    stems = {x.with_suffix("") for x in files if fold(x.suffix) != ".csv"}
    files = [x for x in files if fold(x.suffix) != ".csv" or x.with_suffix("") not in stems]
    return sorted(files, key=lambda path: natural_order(str(path)))


def _may_be_result(path: Path) -> bool:
    if (suffix := fold(path.suffix)) == ".csv":
        return holds_tracks(path)
    return is_track_text(path.name) or (suffix == ".json" and path.name != RECORD_NAME)


def _names_of(sequences: Mapping[str, Recording]) -> dict[str, str]:
    """The last part of a sequence's name, by each stem that its result may have."""
    own = {name: PurePosixPath(name).name for name in sequences}
    others = set()
    for name, recording in sequences.items():
        others.add((_plain(own[name]), name))
        others.update((_plain(x.stem), name) for x in recording.paths)
        if recording.labels:
            others.add((_plain(folder := recording.labels.absolute().parent.name), name))
            numbered = benchmarks.FOLDER_LABELS.fullmatch(fold(recording.labels.stem))
            if numbered and numbered[1]:
                others.add((_plain(f"{folder}_{numbered[1]}"), name))
    uses = Counter(stem for stem, _ in others)
    unique = {stem: own[name] for stem, name in others if uses[stem] == 1}
    return unique | {fold(last): last for last in own.values()}


def _plain(stem: str) -> str:
    return _SEPARATOR.sub("_", fold(stem))


def _sequence_of(path: Path, names: dict[str, str]) -> Path | None:
    """A result's path, as it would be if it were named exactly after its sequence."""
    stem, folder = fold(path.name), path.parent
    is_folders = _FOLDER_RESULT.fullmatch(stem) or benchmarks.FOLDER_LABELS.fullmatch(stem)
    if is_folders and folder.name and (found := _sequence_of(folder, names)):
        return found
    for affix in (None, *_AFFIXES):
        stem = affix.sub("", stem) if affix else stem
        if name := names.get(stem) or names.get(_plain(stem)):
            in_own_folder = fold(folder.name) == stem != fold(path.name)
            return (folder.parent if in_own_folder else folder) / name
    return None


def _without_shared_affix(paths: list[Path], names: dict[str, str]) -> list[Path | None]:
    """As `_sequence_of`, where all the stems start or end alike, as with a tracker's name."""
    stems = [_plain(path.name) for path in paths]
    words = stems[0].split("_") if stems else []
    for count in range(1, len(words)):
        start, end = "_".join(words[:count]) + "_", "_" + "_".join(words[-count:])
        for affix, rest in (
            (start, [x.removeprefix(start) for x in stems]),
            (end, [x.removesuffix(end) for x in stems]),
        ):
            # A number or a letter marks another sequence, as in `car1_2` and `car1_s`.
            is_word = re.search(r"[^\W\d_]{2}", affix)
            if is_word and set(rest).isdisjoint(stems) and not names.keys().isdisjoint(rest):
                pairs = zip(paths, rest, strict=True)
                return [x.parent / names[y] if y in names else None for x, y in pairs]
    return []


def _of_channel(files: list[Path], channel: Channel) -> list[Path]:
    """The files for the camera that is being scored, if a tracker was run on both."""
    others = next(stems for each, stems in benchmarks.CAMERA_STEMS.items() if each is not channel)
    return [x for x in files if fold(x.stem).rpartition("_")[2] not in others] or files
