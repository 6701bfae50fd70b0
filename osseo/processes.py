"""Two ways in which a child process ends: together with its parent, or because it is no longer fit for work."""

import ctypes
import signal
import sys
import threading

_PR_SET_PDEATHSIG = 1
"""The option of Linux's prctl(2) that sets the signal which a process gets when its parent dies."""

RETIRING = threading.Event()
"""Set once this process has asked to be replaced. A worker's child process checks it after each bundle of cases."""


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent dies. This has no effect on systems other than Linux."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def retire() -> None:
    """Have this process replaced once its present bundle of cases is done.

    Call it when a library may have been left in a broken state, as Gmsh is after some errors.
    """
    RETIRING.set()
