"""Work for the tests of `cluster`, in a module that child processes can import."""

import os
import signal
import time


def process_ids(bundle):
    for item in bundle:
        if item == "crash":
            os.abort()
        if item == "kill the worker":
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(5)
        yield os.getpid()


def killed_once(bundle):
    if not bundle[0].exists():
        bundle[0].touch()
        os.kill(os.getpid(), signal.SIGKILL)
    yield "survived"


def thread_counts(_):
    import numba
    import scipy.linalg  # noqa: F401
    import threadpoolctl

    return {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} | {numba.config.NUMBA_NUM_THREADS}


def hold_memory(bundle):
    """Each item is a number of megabytes to hold for a moment."""
    for megabytes in bundle:
        held = b"x" * (megabytes * 10**6)
        time.sleep(0.5 * bool(megabytes))
        yield len(held) // 10**6
