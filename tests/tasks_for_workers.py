"""Work for the tests of `cluster`, in a module that child processes can import."""

import os
import signal
import time


def process_ids(bundle):
    """Yield the child's process id for each item, unless the item asks for a crash or for the worker's death."""
    for item in bundle:
        if item == "crash":
            os.abort()
        if item == "kill the worker":
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(5)
        yield os.getpid()


def killed_once(bundle):
    """Be killed the first time. The one item is the path of a file that remembers it."""
    (marker,) = bundle
    if not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    yield "survived"


def thread_counts(_):
    """Return the distinct numbers of threads that the numerical libraries have."""
    import numba
    import scipy.linalg  # noqa: F401
    import threadpoolctl

    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} | {numba.config.NUMBA_NUM_THREADS}


def hold_memory(bundle):
    """Each item is a number of megabytes to hold for a moment."""
    for megabytes in bundle:
        held = b"x" * (megabytes * 10**6)
        if megabytes:
            time.sleep(0.5)
        yield len(held) // 10**6
