"""Runs work in a child process, so that an item that crashes, hangs or takes too much memory fails alone.

Each thread keeps its child between calls, since starting one and importing the solver takes seconds. A child is
replaced only when it fails or asks to be.
"""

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
from multiprocessing.connection import Connection
from typing import Generic, NamedTuple

import psutil

from osseo.errors import OsseoError

from .messages import Item, ItemDone, OrderDone, OrderFailed, Result, Work, WorkOrder

THREADED_LIBRARIES = ("OMP", "MKL", "OPENBLAS", "NUMBA", "NUMEXPR")
"""Each of these reads its number of threads from the variable NAME_NUM_THREADS."""
CHECK_SECONDS = 0.1
"""The interval at which a child's time and memory are checked."""
CALL_APART_SECONDS = 900
"""The time limit of `call_apart`."""


@dataclass(frozen=True)
class Limits:
    """The time, the memory (in bytes) and the threads that one item may use."""

    seconds: float = float("inf")
    memory: float = float("inf")
    threads: int = 1
    batch_seconds: float = 5.0
    """No further bundle of a batch begins after this long, so that the results of a slow batch are stored soon."""
    most_memory: float = 0.0
    """If this is more than `memory`, an item that outgrows `memory` is tried again with up to this much."""


@dataclass(frozen=True)
class Failure:
    """Takes the place of the result of an item whose process died or had to be killed."""

    cause: str
    over_memory: bool = False


@dataclass(frozen=True)
class PickledWork(Generic[Item, Result]):
    """Work that only the child unpickles, so that the Dask processes in between import none of its modules."""

    pickled: bytes

    def __call__(self, bundle: Sequence[Item]) -> Iterable[Result]:
        return _unpickle_once(self.pickled)(bundle)


_unpickle_once = lru_cache(maxsize=1)(pickle.loads)


class Task(NamedTuple, Generic[Item, Result]):
    """One batch, as the pool sends it to a worker."""

    work: Work[Item, Result]
    bundles: Sequence[Sequence[Item]]
    limits: Limits


class TaskReply(NamedTuple, Generic[Result]):
    """A worker's answer to a `Task`: what `supervise` returned, and how long that took."""

    results: list[Result | Failure]
    seconds: float


def run_task(pickled_task: bytes) -> bytes:
    """Run a pickled `Task` on a worker, and return the pickled `TaskReply`.

    Both are bytes because Dask would otherwise search through all their content for futures.
    """
    started_at = time.perf_counter()
    task: Task[object, object] = pickle.loads(pickled_task)
    results = supervise(task.work, task.bundles, task.limits)
    return pickle.dumps(TaskReply(results, time.perf_counter() - started_at))


def supervise(work: Work[Item, Result], bundles: Sequence[Sequence[Item]], limits: Limits) -> list[Result | Failure]:
    """Do the work in this thread's child process, and return the items' results in one flat list.

    The list always covers whole bundles, and at least the first. It ends early once `limits.batch_seconds` have
    passed, or after a bundle during which the child died or retired.

    An item that crashes, hangs or takes too much memory gets a `Failure`. An exception from `work` is raised here, as
    an `OsseoError`.
    """
    results: list[Result | Failure] = []
    retried_item = None
    remaining = bundles
    while remaining:
        child = _child_of_this_thread(limits.threads)
        try:
            results.extend(child.run(work, remaining, limits))
            break
        except _ChildDied as death:
            child.stop()
            current_item = len(results)
            if death.killed_from_outside and retried_item != current_item:
                retried_item = current_item  # the item may not be at fault, so it gets a second try
            else:
                results.append(death.failure)
            remaining = _rest_of_bundle(bundles, len(results))
        except BaseException:
            child.stop()
            raise
    return results


def call_each(function: Callable[..., Result], bundle: Sequence[Sequence[object]]) -> Iterator[Result]:
    """Call the function with each item as its arguments. `partial(call_each, function)` is therefore `Work`."""
    return (function(*arguments) for arguments in bundle)


def call_apart(function: Callable[..., Result], *arguments: object) -> Result:
    """Call a function that loads a user's model in a child process, and raise `OsseoError` if it crashes or hangs."""
    (result,) = supervise(partial(call_each, function), [[arguments]], Limits(seconds=CALL_APART_SECONDS))
    if isinstance(result, Failure):
        raise OsseoError(f"loading the model failed: {result.cause}")
    return result


def _rest_of_bundle(bundles: Sequence[Sequence[Item]], result_count: int) -> list[Sequence[Item]]:
    """Return what is left of the first bundle that lacks a result, as a list of one bundle or of none."""
    for bundle in bundles:
        if result_count < len(bundle):
            return [bundle[result_count:]]
        result_count -= len(bundle)
    return []


class _ChildDied(Exception):
    """The child has ended, or has broken a limit and must be killed."""

    def __init__(self, failure: Failure, killed_from_outside: bool = False) -> None:
        self.failure = failure
        self.killed_from_outside = killed_from_outside


class _Child:
    """The supervisor's handle on one child process."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.pipe, childs_end = Pipe()
        with childs_end:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.child", str(childs_end.fileno())],
                env=_child_environment(threads),
                pass_fds=[childs_end.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=2,  # what a model prints goes to standard error, and so cannot spoil `--json` output
                start_new_session=True,
            )
        self.stop = weakref.finalize(self, _kill_process_group, self.process, self.pipe)
        """Kills the child and all that it has started. It also runs when the handle is dropped."""

    def run(self, work: Work[Item, Result], bundles: Sequence[Sequence[Item]], limits: Limits) -> Iterator[Result]:
        """Yield the results as the child sends them. Raise `_ChildDied` if it ends or breaks a limit."""
        try:
            self.pipe.send(WorkOrder(work, bundles, limits.batch_seconds))
            yield from self._receive_results(limits)
        except (EOFError, ConnectionError):
            raise self._cause_of_death() from None

    def _receive_results(self, limits: Limits) -> Iterator[Result]:
        poller = select.poll()
        poller.register(self.pipe, select.POLLIN)
        item_began_at = checked_at = time.monotonic()
        while True:
            if poller.poll(1000 * CHECK_SECONDS):
                message: ItemDone[Result] | OrderDone | OrderFailed = self.pipe.recv()
                if isinstance(message, OrderFailed):
                    raise message.error
                if isinstance(message, OrderDone):
                    break
                item_began_at = time.monotonic()
                yield message.result
            now = time.monotonic()
            if now - checked_at >= CHECK_SECONDS:
                checked_at = now
                self._check_limits(limits, now - item_began_at)
        if message.retiring:
            self.stop()

    def _check_limits(self, limits: Limits, item_seconds: float) -> None:
        """Raise `_ChildDied` if the child has ended, or if its present item is over its time or its memory."""
        if self.process.poll() is not None:  # the pipe need not show this: a process that it started may hold it open
            raise self._cause_of_death()
        if item_seconds > limits.seconds:
            raise _ChildDied(Failure(f"it did not finish within its time limit of {limits.seconds:g} s"))
        with suppress(psutil.Error):
            processes = [psutil.Process(self.process.pid)]
            if item_seconds > 1:  # listing its descendants is too slow to do for quick items
                processes += processes[0].children(recursive=True)
            if sum(process.memory_info().rss for process in processes) > limits.memory:
                cause = f"it went over its memory limit of {limits.memory / 1e9:.3g} GB"
                raise _ChildDied(Failure(cause, over_memory=True))

    def _cause_of_death(self) -> _ChildDied:
        """Wait for a child that is ending, and return the exception that says how it ended."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.stop()
        code = self.process.returncode
        if code == -signal.SIGKILL:
            cause = "its process was killed, most likely for lack of memory"
            return _ChildDied(Failure(cause), killed_from_outside=True)
        if code < 0:
            return _ChildDied(Failure(f"its process crashed ({signal.strsignal(-code)})"))
        return _ChildDied(Failure(f"its process exited with code {code}"))


_thread_state = threading.local()


def _child_of_this_thread(threads: int) -> _Child:
    """Return this thread's child, after starting a new one unless it is alive and has this many threads."""
    child = getattr(_thread_state, "child", None)
    if child is None or child.threads != threads or child.process.poll() is not None:
        child = _thread_state.child = _Child(threads)
    return child


def _child_environment(threads: int) -> dict[str, str]:
    """Return our environment with every library's number of threads set, since inherited values would hold."""
    thread_counts = {f"{library}_NUM_THREADS": str(threads) for library in THREADED_LIBRARIES}
    # Idle OpenMP and OpenBLAS threads must sleep, or they take the cores from the compiled kernels' threads.
    no_spinning = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
    return os.environ | thread_counts | no_spinning | {"PYTHONUNBUFFERED": "1"}


def _kill_process_group(process: subprocess.Popen[bytes], pipe: Connection) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    pipe.close()
