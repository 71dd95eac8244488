"""Where the stand-alone application starts, and each of its worker processes too."""

import multiprocessing
import os
import sys

if __name__ == "__main__":
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Windows gives a windowed program neither
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115
    multiprocessing.freeze_support()  # a worker does its job in here, and never returns

    from skyloupe.cli.main import main

    main()
