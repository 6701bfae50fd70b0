"""How numerical kernels are compiled with numba, cached on disk, and run in threads."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numba

Span = tuple[int, int]
"""The start and the stop of a range of rows or elements."""

# Full fast-math makes the block kernels slower, so only fused multiply-adds are allowed.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract"}, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function so that it runs without the GIL, and cache it on disk if some folder is writable.

    numba notices an edit only to the kernel's own file. After changing an `inline` helper in another file, delete the
    `__pycache__` folders of the kernels that use it.
    """
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # raised if no folder is writable
        compiled.enable_caching()
        cache_files = compiled._cache._cache_file
        cache_files.save = partial(_save_without_lock, cache_files)
    return compiled


inline: Any = numba.njit(forceinline=True, _nrt=False, **_OPTIONS)  # type: ignore[call-overload]
"""The decorator for a kernel's helpers, which are compiled into it and must allocate nothing."""


def run_in_threads(function: Callable[..., None], spans: Sequence[Span], *arguments: object) -> None:
    """Call `function(start, stop, *arguments)` for every span at once. The calling thread takes the first."""
    first, *others = spans
    futures = [_thread_pool(len(others)).submit(function, *span, *arguments) for span in others]
    function(*first, *arguments)
    for future in futures:
        future.result()


def equal_spans(count: int, parts: int) -> list[Span]:
    """Return `range(count)` cut into spans whose lengths differ by at most one."""
    return [(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def _save_without_lock(cache_files: Any, signature: object, code: object) -> None:
    """Add to numba's cache in a way that is safe from any number of processes at once.

    numba numbers a kernel's files, so two processes that compile at once can file one signature's code under another.
    A lock would prevent that, but many cluster file systems have none. Here a file is named by what it holds, and is
    written before the index lists it. At worst an entry is lost, and compiled again.
    """
    identity = hashlib.sha256(repr((signature, cache_files._source_stamp, cache_files._version)).encode()).digest()
    name = cache_files._data_name(int.from_bytes(identity[:8]))
    cache_files._save_data(name, code)
    cache_files._save_index(cache_files._load_index() | {signature: name})


@cache
def _thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)
