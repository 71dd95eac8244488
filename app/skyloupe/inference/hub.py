"""Weights on huggingface.co, and their copies on this disk.

The hub's client is imported late, to keep it out of the window's start-up.
"""

import io
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from skyloupe.core.errors import SkyloupeError, cause_of
from skyloupe.core.progress import OnProgress

CONFIG, TENSORS = "config.json", "model.safetensors"


@dataclass(frozen=True, slots=True)
class HubModel:
    title: str
    repository: str
    megabytes: int | None = None
    licence: str = "Apache-2.0"
    files: tuple[str, ...] = (CONFIG, TENSORS)

    def cached(self) -> Path | None:
        """The folder that holds all its files. Asks nothing of the network."""
        from huggingface_hub import try_to_load_from_cache

        try:
            paths = [try_to_load_from_cache(self.repository, name) for name in self.files]
        except OSError:
            return None
        return Path(str(paths[0])).parent if all(isinstance(x, str) for x in paths) else None

    def fetch(self, on_download: OnProgress | None, advice: str) -> Path:
        """Its folder, after downloading what is missing. `on_download` counts megabytes."""
        if folder := self.cached():
            return folder
        from huggingface_hub import hf_hub_download
        from tqdm import tqdm

        class Reporter(tqdm):  # type: ignore[misc]
            def __init__(self, **options: object) -> None:
                options.pop("name", None)
                super().__init__(**options | {"disable": False, "file": io.StringIO()})

            def display(self, *_: object, **__: object) -> None:
                if on_download and (self.total or 0) > 10**6:
                    on_download(round(self.n / 1e6), round(self.total / 1e6))

        try:
            download = partial(hf_hub_download, self.repository, token=False, tqdm_class=Reporter)
            paths = [download(name) for name in self.files]
        except Exception as error:  # its HTTP clients share no base class with its own errors
            if isinstance(error, OSError) and error.filename:
                raise SkyloupeError(
                    f"{cache_folder()}: {self.title} cannot be kept here ({cause_of(error)}). "
                    "Set HF_HOME to a folder that can be written."
                ) from error
            raise SkyloupeError(
                f"{self.title} could not be downloaded from huggingface.co. {advice} "
                f"({cause_of(error)})"
            ) from error
        return Path(paths[0]).parent


def cache_folder() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE)
