"""Where the stand-alone application starts, and each of its worker processes too."""

import multiprocessing

if __name__ == "__main__":
    multiprocessing.freeze_support()  # a worker does its job in here, and never returns

    from skyloupe.cli.main import main

    main()
