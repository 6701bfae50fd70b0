"""The ends of child processes: with their parents, or when they are no longer fit for work."""

import ctypes
import signal
import sys
import threading

_SET_PARENT_DEATH_SIGNAL = 1

RETIRING = threading.Event()


def die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def retire() -> None:
    """Have this process replaced once its present bundle of work is done."""
    RETIRING.set()
