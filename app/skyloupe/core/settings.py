"""Where the user's settings are kept."""

from pathlib import Path

from skyloupe.core.user_folders import user_config_folder


def settings_folder() -> Path:
    return user_config_folder()
