"""The user's own folders. The XDG variables move them on every system, and not only on Linux."""

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

_NAME = "skyloupe"


def user_cache_folder() -> Path:
    return _folder("XDG_CACHE_HOME", platformdirs.user_cache_path)


def user_data_folder() -> Path:
    return _folder("XDG_DATA_HOME", platformdirs.user_data_path)


def user_state_folder() -> Path:
    return _folder("XDG_STATE_HOME", platformdirs.user_state_path)


def user_log_folder() -> Path:
    return _folder("XDG_STATE_HOME", platformdirs.user_log_path, "log")


def user_config_folder() -> Path:
    return _folder("XDG_CONFIG_HOME", platformdirs.user_config_path)


def _folder(variable: str, usual: Callable[..., Path], *below: str) -> Path:
    root = Path(os.environ.get(variable, ""))
    return root.joinpath(_NAME, *below) if root.is_absolute() else usual(_NAME, appauthor=False)
