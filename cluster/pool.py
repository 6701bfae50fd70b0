"""The pool, which sends work to Dask workers in batches and sends it again when a worker is lost."""

import asyncio
import concurrent.futures
import math
import pickle
import queue
import secrets
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Generic, NamedTuple

import cloudpickle
from distributed import Client, Future, KilledWorker

from osseo.errors import OsseoError, describe

from .backlog import MOST_LOSSES, Backlog, Batch
from .messages import Item, Result, Work
from .supervisor import Failure, Limits, PickledWork, Task, TaskReply, call_each, run_task

WAIT_SECONDS = 0.5
"""The longest that the pool waits for a result before it gives control back to its caller."""
_LOST = Failure(f"{MOST_LOSSES} workers died while they held it: is the walltime or the memory too small?")


class FinishedBundle(NamedTuple, Generic[Result]):
    """A bundle's position in the list that was given to the pool, and the result of each of its items."""

    position: int
    results: list[Result | Failure]


class _Delivery(NamedTuple):
    """A task that has ended, with its pickled `TaskReply` or its exception, which has been fetched to the driver."""

    task: Future
    reply: concurrent.futures.Future[bytes]


class Pool(concurrent.futures.Executor):
    """Runs work in the supervised child processes of a Dask client's workers.

    Attributes:
        client: The Dask client.
        limits: Takes a number of tasks, and returns what one item may use when there are that many.
        report_demand: Takes the number of tasks that are left, and returns the number of slots that are connected.
            The pool calls it at least twice a second, which is how the fleets learn the demand. It may raise to stop
            the run.
        capacity: The number of slots that there are when all workers are connected.
    """

    def __init__(
        self, client: Client, limits: Callable[[int], Limits], report_demand: Callable[[int], int], capacity: int
    ) -> None:
        self.client = client
        self.limits = limits
        self.report_demand = report_demand
        self.capacity = capacity

    def probe(self, check: Callable[[], None], tasks: int) -> None:
        """Run a check on one worker, and raise if it fails. Meanwhile, workers for that many tasks are started."""
        one_call: list[list[Sequence[object]]] = [[()]]
        for finished in self.stream(partial(call_each, check), one_call, self.limits(tasks), expected_tasks=tasks):
            for bundle in finished:
                (result,) = bundle.results
                if isinstance(result, Failure):
                    raise OsseoError(f"a worker failed its first check: {result.cause}")

    def map(self, function: Callable[..., Result], *arguments: Iterable[object], **_: object) -> Iterator[Result]:  # type: ignore[override]
        """Yield the function's results in order, as `Executor.map` does. Each call has one thread and no time limit."""
        bundles: list[list[Sequence[object]]] = [[call] for call in zip(*arguments, strict=True)]
        limits = replace(self.limits(len(bundles)), seconds=math.inf, threads=1)
        arrived: dict[int, Result | Failure] = {}
        next_position = 0
        for finished in self.stream(partial(call_each, function), bundles, limits):
            arrived.update((bundle.position, bundle.results[0]) for bundle in finished)
            while next_position in arrived:
                result = arrived.pop(next_position)
                if isinstance(result, Failure):
                    raise OsseoError(f"a task failed: {result.cause}")
                yield result
                next_position += 1

    def stream(
        self, work: Work[Item, Result], bundles: Sequence[Sequence[Item]], limits: Limits, expected_tasks: int = 0
    ) -> Iterator[list[FinishedBundle[Result]]]:
        """Do the work on each bundle, and yield lists of the bundles that have finished, in no particular order.

        While none finishes, an empty list is yielded every `WAIT_SECONDS`, so that the caller can do its own chores.
        Workers are kept for at least `expected_tasks`, for a caller who is about to bring more work.

        If `limits.most_memory` allows, bundles that outgrow `limits.memory` run again in a further round, with half as
        many at a time and twice the memory, until one has all of `limits.most_memory`.
        """
        pickled_work: PickledWork[Item, Result] = PickledWork(cloudpickle.dumps(work))
        positions: Sequence[int] = range(len(bundles))
        most_tasks = math.inf
        while positions:
            backlog = Backlog(positions, len(bundles), self.capacity)
            finishing = self._run_round(pickled_work, bundles, backlog, limits, expected_tasks, most_tasks)
            if limits.memory >= limits.most_memory:
                yield from finishing
                return
            positions = yield from self._hold_back_over_memory(finishing, backlog)
            if positions:
                most_tasks = max(1, round(limits.most_memory / limits.memory) // 2)
                limits = replace(limits, memory=limits.most_memory / most_tasks)

    def _hold_back_over_memory(
        self, finishing: Iterator[list[FinishedBundle[Result]]], backlog: Backlog
    ) -> Generator[list[FinishedBundle[Result]], None, list[int]]:
        """Yield the finished bundles that had enough memory, and return the positions of those that need more."""
        held_back: list[int] = []
        passed_count = 0
        for finished in finishing:
            held_back += [bundle.position for bundle in finished if _went_over_memory(bundle)]
            passed = [bundle for bundle in finished if not _went_over_memory(bundle)]
            passed_count += len(passed)
            if len(held_back) > passed_count + 2 * self.capacity:  # the rest would most likely fare no better
                held_back += backlog.take_all()
            yield passed
        return held_back

    def _run_round(
        self,
        work: Work[Item, Result],
        bundles: Sequence[Sequence[Item]],
        backlog: Backlog,
        limits: Limits,
        expected_tasks: int,
        most_tasks: float,
    ) -> Iterator[list[FinishedBundle[Result]]]:
        """Run the bundles in the backlog, in at most `most_tasks` tasks at a time, and yield them as they finish."""
        running: dict[Future, Batch] = {}
        deliveries: queue.SimpleQueue[_Delivery] = queue.SimpleQueue()
        limits = replace(limits, batch_seconds=max(limits.batch_seconds, 2 * backlog.task_seconds))
        try:
            while backlog or running:
                slots = self.report_demand(max(expected_tasks, backlog.task_count() + len(running)))
                batches = backlog.take_batches(running.values(), slots, most_tasks)
                tasks = [Task(work, [bundles[position] for position in batch], limits) for batch in batches]
                running.update(zip(self._submit(tasks, deliveries), batches, strict=True))
                finished: list[FinishedBundle[Result]] = []
                for delivery in _wait_for_deliveries(deliveries):
                    batch = running.pop(delivery.task)
                    delivery.task.release()
                    finished += _read_reply(delivery, batch, bundles, backlog)
                yield finished
            self.report_demand(expected_tasks)
        finally:
            for future in running:
                future.release()

    def _submit(self, tasks: Sequence[Task[Item, Result]], deliveries: queue.SimpleQueue[_Delivery]) -> list[Future]:
        """Submit the tasks, and return their futures. Each is put in `deliveries` once its reply has been fetched.

        The replies are fetched in the background, so that a worker that has fallen silent delays no other.
        """
        if not tasks:
            return []

        def fetch_reply(future: Future) -> None:
            if not future.cancelled():
                loop = self.client.loop.asyncio_loop  # type: ignore[union-attr]
                reply = asyncio.run_coroutine_threadsafe(self.client.gather(future, asynchronous=True), loop)
                reply.add_done_callback(lambda _: deliveries.put(_Delivery(future, reply)))

        keys = [f"osseo-{secrets.token_hex(8)}" for _ in tasks]
        futures = self.client.map(run_task, [pickle.dumps(task) for task in tasks], key=keys)
        for future in futures:
            future.add_done_callback(fetch_reply)
        return futures


def _wait_for_deliveries(deliveries: queue.SimpleQueue[_Delivery]) -> list[_Delivery]:
    """Remove and return all deliveries, after waiting up to `WAIT_SECONDS` for the first."""
    try:
        first = deliveries.get(timeout=WAIT_SECONDS)
    except queue.Empty:
        return []
    return [first, *(deliveries.get() for _ in range(deliveries.qsize()))]


def _read_reply(
    delivery: _Delivery, batch: Batch, bundles: Sequence[Sequence[Item]], backlog: Backlog
) -> list[FinishedBundle[Result]]:
    """Return the bundles that a task has finished, and put the others of its batch back in the backlog."""
    try:
        reply: TaskReply[Result] = pickle.loads(delivery.reply.result())
    except KilledWorker:
        if backlog.record_loss(batch):
            return []
        (position,) = batch
        return [FinishedBundle(position, [_LOST] * len(bundles[position]))]
    except OsseoError:
        raise
    except Exception as error:
        raise OsseoError(f"a worker could not run its task: {describe(error)}") from None
    finished = _split_by_bundle(reply.results, batch, bundles)
    backlog.record_reply(batch, len(finished), reply.seconds)
    return finished


def _split_by_bundle(
    results: list[Result | Failure], batch: Batch, bundles: Sequence[Sequence[Item]]
) -> list[FinishedBundle[Result]]:
    """Cut a task's flat list of results into bundles. It may cover only the first bundles of the batch."""
    finished = []
    start = 0
    for position in batch:
        if start >= len(results):
            break
        end = start + len(bundles[position])
        finished.append(FinishedBundle(position, results[start:end]))
        start = end
    return finished


def _went_over_memory(bundle: FinishedBundle[Result]) -> bool:
    return any(isinstance(result, Failure) and result.over_memory for result in bundle.results)
