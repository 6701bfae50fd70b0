"""Decides which of the waiting bundles go out together as a batch, and when a bundle has been lost too often.

Bundles are known here only by their positions in the pool's list, so nothing in this file needs Dask.
"""

import math
from collections import Counter, deque
from collections.abc import Collection, Iterable

SHORTEST_TASK_SECONDS = 0.3
"""A batch holds at least this much work, so that the cost of sending it does not matter."""
MOST_TASKS_PER_SECOND = 200
"""Batches grow where the scheduler would otherwise get more tasks than this."""
MOST_LOSSES = 8
"""A bundle fails once this many workers have died holding it. Each death counts, whether it had begun or not."""

Batch = list[int]
"""The positions of the bundles that one task holds."""


class Backlog:
    """The bundles that wait to be sent to a worker, in the order in which they will go.

    `total` is the number of bundles in the whole run, and `capacity` the number of slots that the pool can have.
    """

    def __init__(self, positions: Iterable[int], total: int, capacity: int) -> None:
        self.task_seconds = max(SHORTEST_TASK_SECONDS, capacity / MOST_TASKS_PER_SECOND)
        """How long a task should take."""
        self._waiting = deque(positions)
        self._losses: Counter[int] = Counter()
        self._full_batch_size = math.ceil(self.task_seconds)  # until one is timed, a bundle is taken to last a second
        self._even_share = total // (2 * capacity)

    def __len__(self) -> int:
        return len(self._waiting)

    def task_count(self) -> int:
        """Return the number of full batches that the waiting bundles would make."""
        return math.ceil(len(self._waiting) / self._full_batch_size)

    def take_batches(self, running: Collection[Batch], slots: int, most_tasks: float) -> list[Batch]:
        """Remove and return the batches to send now, so that each slot has one task running and one waiting.

        With those that are `running`, there are never more than `most_tasks`.
        """
        batches: list[Batch] = []
        room = min(2 * slots, most_tasks) - len(running)
        while self._waiting and len(batches) < room:
            # Two suspects never run together, so that an innocent one does not share all the other's losses.
            if self._is_suspect(self._waiting[0]) and self._holds_suspect([*running, *batches]):
                break
            batches.append([self._waiting.popleft() for _ in range(self._next_batch_size(slots))])
        return batches

    def take_all(self) -> list[int]:
        """Remove and return all waiting bundles."""
        positions = list(self._waiting)
        self._waiting.clear()
        return positions

    def record_reply(self, batch: Batch, finished_count: int, seconds: float) -> None:
        """Put back the bundles that a task did not get to, and fit the size of later batches to its pace."""
        self._put_back(batch[finished_count:])
        fitting_size = int(self.task_seconds * finished_count / seconds)
        self._full_batch_size = max(1, min(8 * self._full_batch_size, fitting_size))

    def record_loss(self, batch: Batch) -> bool:
        """Count the death of a batch's worker, and return whether the batch has been put back for another try.

        It is not put back if it is a single bundle that has been lost `MOST_LOSSES` times.
        """
        self._losses.update(batch)
        if len(batch) == 1 and self._losses[batch[0]] >= MOST_LOSSES:
            return False
        self._put_back(batch)
        return True

    def _put_back(self, positions: Batch) -> None:
        self._waiting.extendleft(reversed(positions))

    def _next_batch_size(self, slots: int) -> int:
        if self._waiting[0] in self._losses:
            return 1  # it goes alone, to show whether it is what kills workers
        # Batches shrink towards the end, so that all slots finish together, but not into a flood of tiny tasks.
        share_of_rest = math.ceil(len(self._waiting) / (2 * slots))
        smallest = min(self._full_batch_size // 3, self._even_share)
        return min(self._full_batch_size, max(share_of_rest, smallest), len(self._waiting))

    def _is_suspect(self, position: int) -> bool:
        return self._losses[position] >= MOST_LOSSES // 2

    def _holds_suspect(self, batches: Iterable[Batch]) -> bool:
        return any(self._is_suspect(batch[0]) for batch in batches)
