"""Running work in a child process that is kept between calls, and replaced when it fails."""

import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from multiprocessing import Pipe
from typing import Any

import psutil

from osseo.errors import OsseoError

Work = Callable[[Sequence[Any]], Iterable[Any]]
"""Takes a bundle, which is a list of items that are cheaper together, and yields one result for each."""

THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA", "NUMEXPR")
WATCH_SECONDS = 0.1
APART_SECONDS = 900


@dataclass(frozen=True)
class Limits:
    """What one item may use."""

    seconds: float = float("inf")
    memory: float = float("inf")
    threads: int = 1
    batch_seconds: float = 5.0
    """No new bundle starts after this long, so a batch that turns out slow still gets stored soon."""
    most_memory: float = 0.0
    """What an item that outgrows `memory` can get when fewer run at once, if that is more"""


@dataclass(frozen=True)
class Failure:
    """Stands for the result of an item that took its process down."""

    cause: str
    over_memory: bool = False


@dataclass(frozen=True)
class Packed:
    """Pickled work, which only the child opens: the Dask processes in between import none of it."""

    pickled: bytes

    def __call__(self, bundle: Sequence[Any]) -> Iterable[Any]:
        return _unpack(self.pickled)(bundle)


_unpack = lru_cache(1)(pickle.loads)


def call_each(function: Callable[..., Any], bundle: Sequence[Sequence[Any]]) -> Iterator[Any]:
    """Makes a plain function into `Work` whose items are its arguments."""
    return (function(*arguments) for arguments in bundle)


class _Death(Exception):
    def __init__(self, cause: str, from_outside: bool = False, over_memory: bool = False) -> None:
        self.failure, self.from_outside = Failure(cause, over_memory), from_outside


class _Child:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.pipe, theirs = Pipe()
        # Inherited values would override ours. Idle OpenMP threads must sleep, or they starve the kernels'.
        environment = os.environ | {f"{name}_NUM_THREADS": str(threads) for name in THREAD_VARIABLES}
        environment |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4", "PYTHONUNBUFFERED": "1"}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.child", str(theirs.fileno())],
                env=environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=2,
                start_new_session=True,
            )
        self.stop = weakref.finalize(self, _stop, self.process, self.pipe)

    def run(self, work: Work, bundles: Sequence[Sequence[Any]], limits: Limits) -> Iterator[Any]:
        ready = select.poll()
        ready.register(self.pipe, select.POLLIN)
        try:
            self.pipe.send((work, bundles, limits.batch_seconds))
            answered = watched = time.monotonic()
            while True:
                if ready.poll(1000 * WATCH_SECONDS):
                    message = self.pipe.recv()
                    if isinstance(message, bool):
                        if message:
                            self.stop()
                        return
                    if isinstance(message, Exception):
                        raise message
                    answered = time.monotonic()
                    yield message[0]
                if (now := time.monotonic()) - watched >= WATCH_SECONDS:
                    watched = now
                    self._enforce(limits, now - answered)
        except (EOFError, ConnectionError):
            raise self._death() from None

    def _enforce(self, limits: Limits, seconds: float) -> None:
        if self.process.poll() is not None:  # a process that it started may hold the pipe open
            raise self._death()
        if seconds > limits.seconds:
            raise _Death(f"it did not finish within its time limit of {limits.seconds:g} s")
        with suppress(psutil.Error):
            process = psutil.Process(self.process.pid)
            family = [process, *process.children(recursive=True)] if seconds > 1 else [process]
            if sum(member.memory_info().rss for member in family) > limits.memory:
                raise _Death(f"it went over its memory limit of {limits.memory / 1e9:.3g} GB", over_memory=True)

    def _death(self) -> _Death:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.stop()
        code = self.process.returncode
        if code == -signal.SIGKILL:
            return _Death("its process was killed, most likely for lack of memory", from_outside=True)
        return _Death(
            f"its process crashed ({signal.strsignal(-code)})" if code < 0 else f"its process exited with code {code}"
        )


def _stop(process: subprocess.Popen[bytes], pipe: Any) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    pipe.close()


_own = threading.local()


def supervise(work: Work, bundles: Sequence[Sequence[Any]], limits: Limits) -> list[Any]:
    """The results of the first bundle and of as many more as fit in the batch's time, in one list.

    An item that crashes, hangs or overruns gets a `Failure`. An exception from `work` is raised.
    """
    results: list[Any] = []
    killed_at = -1
    remaining = bundles
    while remaining:
        child = getattr(_own, "child", None)
        if child is None or child.threads != limits.threads or child.process.poll() is not None:
            child = _own.child = _Child(limits.threads)
        try:
            results.extend(child.run(work, remaining, limits))
            break
        except _Death as death:
            child.stop()
            if death.from_outside and killed_at != len(results):
                killed_at = len(results)  # not surely the item's fault, so it gets a second try
            else:
                results.append(death.failure)
            remaining = _unfinished(bundles, len(results))
        except BaseException:
            child.stop()
            raise
    return results


def call_apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call, in a child process, a function that may crash or hang."""
    (result,) = supervise(partial(call_each, function), [[arguments]], Limits(seconds=APART_SECONDS))
    if isinstance(result, Failure):
        raise OsseoError(f"loading the model failed: {result.cause}")
    return result


def supervise_pickled(arguments: bytes) -> bytes:
    """Return the results and the seconds. Both ways the data are pickled, since Dask would search through them."""
    start = time.perf_counter()
    return pickle.dumps((supervise(*pickle.loads(arguments)), time.perf_counter() - start))


def _unfinished(bundles: Sequence[Sequence[Any]], answered: int) -> list[Sequence[Any]]:
    """What is left of the first bundle that lacks an answer."""
    for bundle in bundles:
        if answered < len(bundle):
            return [bundle[answered:]]
        answered -= len(bundle)
    return []
