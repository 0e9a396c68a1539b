"""The first thing that a worker or a writer does. It imports no library, so that it holds while those are loaded."""

import atexit
import gc
import os
import signal
import threading
import time

_NICENESS = 5  # of the workers: the driver records every run alone, so it must not wait for a core
_WATCH = 0.2  # seconds between a worker's looks at whether its driver lives


def follow(driver: int, collection: tuple[int, ...]) -> None:
    """Leave Ctrl-C to the driver, and exit with it even if it is killed outright."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(*collection)
    atexit.register(gc.freeze)  # The driver waits for its workers, which would scan every object as they end.
    os.nice(_NICENESS)

    def watch() -> None:
        while os.getppid() == driver:
            time.sleep(_WATCH)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
