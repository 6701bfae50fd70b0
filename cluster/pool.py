"""Feeding work to Dask workers in batches, and taking it back when a worker is lost."""

import asyncio
import concurrent.futures
import math
import pickle
import queue
import secrets
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker

from osseo.errors import OsseoError, describe

from .supervisor import Failure, Limits, Packed, Work, call_each, supervise_pickled

TASK_SECONDS, TASKS_PER_SECOND = 0.3, 200
"""Bundles travel in batches of at least this much work, and of more where the scheduler would get more tasks."""
LOSSES = 8
"""A bundle fails once this many workers have died holding it. Each is blamed, started or not."""
_LOST = f"{LOSSES} workers died while they held it: is the walltime or the memory too small?"

Answers = list[tuple[int, list[Any]]]
"""Finished bundles: each one's position, and its items' results"""
Delivery = concurrent.futures.Future[bytes]
"""A task's results and seconds on their way to the driver"""
Finished = queue.SimpleQueue[tuple[Future, Delivery]]


class Pool(concurrent.futures.Executor):
    """Runs work in the supervised children of a Dask client's workers.

    `limits(tasks)` is what one item may use when there are that many tasks. `tend(tasks)` is called
    twice a second or so with the number of tasks left, and returns the number of slots that there are.
    `capacity` is how many there can be.
    """

    def __init__(
        self, client: Client, limits: Callable[[int], Limits], tend: Callable[[int], int], capacity: int
    ) -> None:
        self.client, self.limits, self.tend, self.capacity = client, limits, tend, capacity

    def probe(self, check: Callable[[], None], tasks: int) -> None:
        """Run a check on one worker, while workers for that many tasks start."""
        for answers in self.stream(partial(call_each, check), [[()]], self.limits(tasks), coming=tasks):
            if answers and isinstance(failure := answers[0][1][0], Failure):
                raise OsseoError(f"a worker failed its first check: {failure.cause}")

    def stream(
        self, work: Work, bundles: Sequence[Sequence[Any]], limits: Limits, coming: int = 0
    ) -> Iterator[Answers]:
        """Yield bundles as they finish. While none does, yield an empty list now and then.

        Bundles that outgrow their share of the machine's memory run again at the end, fewer at a time.
        """
        waiting, at_once, work = deque(range(len(bundles))), math.inf, Packed(cloudpickle.dumps(work))
        while waiting:
            crowded, served = [], 0
            for answers in self._run(work, bundles, waiting, limits, coming, at_once):
                if limits.memory < limits.most_memory:
                    crowded += [at for at, results in answers if _over_memory(results)]
                    answers = [(at, results) for at, results in answers if not _over_memory(results)]
                    served += len(answers)
                    if len(crowded) > served + 2 * self.capacity:  # the rest would most likely fare no better
                        crowded += [waiting.popleft() for _ in range(len(waiting))]
                yield answers
            if crowded:
                waiting, at_once = deque(crowded), max(1, round(limits.most_memory / limits.memory) // 2)
                limits = replace(limits, memory=limits.most_memory / at_once)

    def _run(
        self,
        work: Work,
        bundles: Sequence[Sequence[Any]],
        waiting: deque[int],
        limits: Limits,
        coming: int,
        at_once: float,
    ) -> Iterator[Answers]:
        """Run the bundles at the `waiting` positions, in at most `at_once` tasks at a time."""
        running: dict[Future, list[int]] = {}
        finished = Finished()
        losses: Counter[int] = Counter()
        task_seconds = max(TASK_SECONDS, self.capacity / TASKS_PER_SECOND)
        size = math.ceil(task_seconds)  # until one has been timed, a bundle is taken to last a second
        limits = replace(limits, batch_seconds=max(limits.batch_seconds, 2 * task_seconds))

        def suspect(at: int) -> bool:
            return losses[at] >= LOSSES // 2

        try:
            while waiting or running:
                slots = self.tend(max(coming, -(-len(waiting) // size) + len(running)))
                batches: list[list[int]] = []
                while waiting and len(running) + len(batches) < min(2 * slots, at_once):
                    # Two suspects never run together, so that an innocent one does not share all the other's losses.
                    if suspect(waiting[0]) and any(suspect(batch[0]) for batch in (*running.values(), *batches)):
                        break
                    # Batches shrink towards the end so that all slots finish together, but not to a flood of tasks.
                    share = max(-(-len(waiting) // (2 * slots)), min(size // 3, len(bundles) // (2 * self.capacity)))
                    count = 1 if waiting[0] in losses else min(size, share, len(waiting))
                    batches.append([waiting.popleft() for _ in range(count)])
                tasks = [pickle.dumps((work, [bundles[at] for at in batch], limits)) for batch in batches]
                running.update(zip(self._submit(tasks, finished), batches, strict=True))
                answers: Answers = []
                for future, delivery in _drain(finished):
                    batch = running.pop(future)
                    future.release()
                    try:
                        results, seconds = pickle.loads(delivery.result())
                    except KilledWorker:
                        losses.update(batch)
                        if losses[batch[0]] >= LOSSES and len(batch) == 1:
                            answers.append((batch[0], [Failure(_LOST)] * len(bundles[batch[0]])))
                        else:
                            waiting.extendleft(reversed(batch))
                    except OsseoError:
                        raise
                    except Exception as error:
                        raise OsseoError(f"a worker could not run its task: {describe(error)}") from None
                    else:
                        done = _regroup(results, batch, bundles)
                        answers += done
                        waiting.extendleft(reversed(batch[len(done) :]))
                        size = max(1, min(8 * size, int(task_seconds * len(done) / seconds)))
                yield answers
            self.tend(coming)
        finally:
            for future in running:
                future.release()

    def map(self, function: Callable[..., Any], *arguments: Iterable[Any], **_: Any) -> Iterator[Any]:  # type: ignore[override]
        """As `Executor.map`, with no time limit."""
        bundles = [[one] for one in zip(*arguments, strict=True)]
        ready: dict[int, Any] = {}
        turn = 0
        for answers in self.stream(
            partial(call_each, function), bundles, replace(self.limits(len(bundles)), seconds=float("inf"), threads=1)
        ):
            ready.update((at, results[0]) for at, results in answers)
            while turn in ready:
                if isinstance(result := ready.pop(turn), Failure):
                    raise OsseoError(f"a task failed: {result.cause}")
                yield result
                turn += 1

    def _submit(self, tasks: list[bytes], finished: Finished) -> list[Future]:
        """Each task's results are fetched in the background, so that a silent worker delays no other."""

        def fetch(future: Future) -> None:
            if not future.cancelled():
                loop = self.client.loop.asyncio_loop  # type: ignore[union-attr]
                delivery = asyncio.run_coroutine_threadsafe(self.client.gather(future, asynchronous=True), loop)
                delivery.add_done_callback(lambda _: finished.put((future, delivery)))

        keys = [f"osseo-{secrets.token_hex(8)}" for _ in tasks]
        futures = self.client.map(supervise_pickled, tasks, key=keys) if tasks else []
        for future in futures:
            future.add_done_callback(fetch)
        return futures


def _over_memory(results: list[Any]) -> bool:
    return any(isinstance(result, Failure) and result.over_memory for result in results)


def _drain(finished: Finished) -> list[tuple[Future, Delivery]]:
    try:
        return [finished.get(timeout=0.5), *(finished.get() for _ in range(finished.qsize()))]
    except queue.Empty:
        return []


def _regroup(results: list[Any], batch: list[int], bundles: Sequence[Sequence[Any]]) -> Answers:
    answers, start = [], 0
    for at in batch:
        if start < len(results):
            answers.append((at, results[start : (start := start + len(bundles[at]))]))
    return answers
