"""`skyloupe models`: listing, downloading and packing models, and taking them from a file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, system_errors, with_notes
from skyloupe.core.progress import OnProgress
from skyloupe.core.translation import tr
from skyloupe.inference.hub import HubModel, HubUnreachableError, cache_folder
from skyloupe.inference.hub_mirror import endpoint, save_mirror, without_login
from skyloupe.inference.inventory import (
    DEFAULT_DOWNLOADS,
    choose_models,
    hub_model,
    missing_defaults,
)
from skyloupe.inference.model_packs import is_pack, open_source, write_pack
from skyloupe.media.output_guard import OutputGuard, check_free
from skyloupe.reports.results import Figures

Problems = dict[str, str | None]
"""What went wrong with each model, if anything, by its repository."""

_KEYS = "name", "use", "source", "megabytes", "licence", "state", "path"


@system_errors()
def models(
    *names: str,
    download: bool = False,
    mirror: str | None = None,
    pack: str | Path | None = None,
    source: str | Path | None = None,
    force: bool = False,
    on_progress: OnProgress | None = None,
) -> Figures:
    """What `skyloupe models --json` does and prints. `on_progress` counts megabytes."""
    if source and (download or pack):
        raise SkyloupeError("--from cannot be used together with --download or --pack.")
    chosen = choose_models(names or (DEFAULT_DOWNLOADS if download or pack else ["all"]))
    hubs = [model.hub for model in chosen if model.hub]
    if pack:
        if not hubs:
            raise SkyloupeError("None of these models is a download, so there is nothing to pack.")
        check_pack_name(Path(pack), force=force)
    if mirror is not None:
        save_mirror(mirror)
    problems: Problems = {}
    if source:
        problems = import_models(Path(source), hubs if names else None, on_progress)
    elif download or pack:
        problems = _for_each(hubs, lambda model: model.fetch(on_progress))
    failed = sum(map(bool, problems.values()))
    if pack and not failed:  # or the gap would be found only on the machine with no network
        write_pack(hubs, Path(pack), on_progress)
    items = []
    for model in chosen if names or not source else choose_models(list(problems)):
        item = {key: getattr(model, key) for key in _KEYS}
        problem = problems.get(model.source)
        items.append(item | {"path": item["path"] and str(item["path"]), "problem": problem})
    summary = {
        "folder": str(cache_folder()),
        "endpoint": without_login(endpoint()),
        "pack": str(pack) if pack and not failed else None,
        "ready_offline": not missing_defaults(),
        "failed": failed,
    }
    return {"summary": summary, "items": items}


def import_models(
    path: Path, wanted: Sequence[HubModel] | None = None, on_progress: OnProgress | None = None
) -> Problems:
    """Takes the wanted models, or all, from a pack. A folder of one model's files also serves."""
    with open_source(path) as source:
        if source.packed is None and len(wanted or ()) != 1:
            text = tr("{path}: not a pack of models. If it has one model's files, name that model.")
            raise SkyloupeError(text.format(path=path))
        if wanted is None:
            wanted = [_packed_model(path, repository) for repository in source.packed or ()]
        return _for_each(wanted, lambda model: source.install(model, on_progress))


def check_pack_name(path: Path, *, force: bool) -> None:
    """Refuses a name that is taken. `force` allows only an earlier pack."""
    OutputGuard().check(path, lambda found: found.is_file() and is_pack(found))
    check_free(path, force)


def _packed_model(path: Path, repository: str) -> HubModel:
    try:
        return hub_model(repository)
    except SkyloupeError as error:
        text = tr("{path}: has {model}, which this Skyloupe does not know. Update Skyloupe.")
        raise SkyloupeError(text.format(path=path, model=ascii(repository[:80]))) from error


def _for_each(hubs: Sequence[HubModel], work: Callable[[HubModel], object]) -> Problems:
    """A model that fails stops no other, unless the hub is out of reach for them all."""
    problems: Problems = dict.fromkeys(model.repository for model in hubs)
    is_blocked = False
    for model in hubs:
        try:
            if is_blocked and not model.cached():
                raise SkyloupeError(f"{model.title} was not tried, for the same reason.")
            work(model)
        except SkyloupeError as error:
            problems[model.repository] = with_notes(error)
            is_blocked |= isinstance(error, HubUnreachableError)
    return problems
