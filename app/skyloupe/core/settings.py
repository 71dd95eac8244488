"""Where the user's settings are kept."""

from pathlib import Path

import platformdirs


def settings_folder() -> Path:
    return platformdirs.user_config_path("skyloupe", appauthor=False)
