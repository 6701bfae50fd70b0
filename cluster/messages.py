"""The messages on the pipe between a supervisor and its child process.

The supervisor sends a `WorkOrder`. The child answers with an `ItemDone` for each item that it finishes, and then with
either `OrderDone` or `OrderFailed`.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from osseo.errors import OsseoError

Item = TypeVar("Item")
Result = TypeVar("Result")

Work = Callable[[Sequence[Item]], Iterable[Result]]
"""A function that takes a bundle of items and yields one result for each, in order."""


class WorkOrder(NamedTuple, Generic[Item, Result]):
    """Asks the child to do the work on each bundle in turn, but to begin no further bundle after `seconds`."""

    work: Work[Item, Result]
    bundles: Sequence[Sequence[Item]]
    seconds: float


class ItemDone(NamedTuple, Generic[Result]):
    """Carries the result of the next item."""

    result: Result


class OrderDone(NamedTuple):
    """Says that no more results follow. A child that is `retiring` wants to be replaced by a fresh process."""

    retiring: bool


class OrderFailed(NamedTuple):
    """Says that the work raised an exception, which the supervisor is to raise in its turn."""

    error: OsseoError
