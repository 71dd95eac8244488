"""All Qt. Widgets turn input into edits and draw state."""

import ctypes
import sys
from contextlib import suppress

if sys.platform == "win32":
    # Qt needs the ICU of Windows. Anaconda's would be found first, and has other names in it.
    with suppress(OSError):
        ctypes.WinDLL("icuuc.dll", winmode=0x800)  # LOAD_LIBRARY_SEARCH_SYSTEM32
