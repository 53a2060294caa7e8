"""Python's cycle collector, set for a command that holds many objects and makes few cycles."""

import atexit
import gc

OBJECTS_BETWEEN_COLLECTIONS = 50_000


def collect_rarely() -> None:
    """For commands only: a library must leave the collector as its program set it."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # The collections on the way out would walk every module, to free what the exit frees anyway.
    atexit.register(gc.freeze)
