"""How kernels are compiled, cached and spread over threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock

Span = tuple[int, int]

# Full fast-math made the block kernels slower, so only fused multiply-adds are allowed.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with numba, and cache on disk where some folder is writable."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
        # Numba's cache has no lock of its own, and simultaneous first compiles corrupt it.
        compiled.compile = _lock(compiled.stats.cache_path)(compiled.compile)
    return compiled


inline: Any = numba.njit(forceinline=True, _nrt=False, **_OPTIONS)  # type: ignore[call-overload]
"""For a kernel's helpers, which allocate nothing."""


def spread(function: Callable[..., None], spans: Sequence[Span], *arguments: Any) -> None:
    """Call `function(start, stop, *arguments)` for every span, each in a thread of its own."""
    others = [_threads(len(spans) - 1).submit(function, *span, *arguments) for span in spans[1:]]
    function(*spans[0], *arguments)
    for other in others:
        other.result()


def split(count: int, parts: int) -> list[Span]:
    """Cut `range(count)` into equal spans."""
    return [(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


@cache
def _lock(folder: str) -> Any:
    return FileLock(Path(folder) / "kernels.lock")


@cache
def _threads(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)
