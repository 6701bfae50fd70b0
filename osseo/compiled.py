"""How kernels are compiled, cached and spread over threads."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numba

Span = tuple[int, int]

# Full fast-math made the block kernels slower, so only fused multiply-adds are allowed.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with numba, and cache on disk where some folder is writable."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
        files = compiled._cache._cache_file
        files.save = partial(_save_without_lock, files)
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


def _save_without_lock(files: Any, signature: object, code: object) -> None:
    """Add to numba's cache in a way that is safe from any number of processes at once.

    Numba numbers a kernel's files, so two processes that compile at once can file one signature's code under another.
    A lock would prevent that, but many cluster file systems have none. Here a file is named by what it holds, and is
    written before the index lists it. At worst an entry is lost, and compiled again.
    """
    identity = hashlib.sha256(repr((signature, files._source_stamp, files._version)).encode()).digest()
    name = files._data_name(int.from_bytes(identity[:8]))
    files._save_data(name, code)
    files._save_index(files._load_index() | {signature: name})


@cache
def _threads(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count)
