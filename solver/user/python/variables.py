"""Undoing what one case does to the variables of a user's code, so that the next case does not inherit it.

Importing the code again for each case would be too slow. Instead, a shallow copy is kept of every mutable object that
can be reached from its modules, and each is restored in place, so that all references to it stay valid.
"""

import operator
import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

MOST_ITEMS = 100_000
"""A container with more items is taken for data that is only read, and is not restored."""
LARGEST_ARRAY = 10**7
"""The same holds for an array or a table of more bytes."""


class Variables:
    """A snapshot of the attributes of some modules and objects, and of all that can be reached from them."""

    def __init__(self, roots: Iterable[object], user_modules: Collection[str]) -> None:
        """Take the snapshot.

        Of classes, their instances and functions, only those that are defined in `user_modules` are looked into.
        """
        self._user_modules = user_modules
        self._restorers: list[Callable[[], None]] = []
        visited = set()
        pending: list[object] = [vars(root) for root in roots]
        while pending:
            value = pending.pop()
            if not isinstance(value, str | int | float) and id(value) not in visited:
                visited.add(id(value))
                if not _is_large_container(value):
                    self._save(value)
                    pending += self._children(value)

    def restore(self) -> None:
        """Put every saved object back as it was when the snapshot was taken."""
        for restore in self._restorers:
            restore()

    def _save(self, value: Any) -> None:
        """Keep a shallow copy of an object, if it is of a kind that can be restored."""
        if isinstance(value, dict):
            self._restorers.append(partial(_restore_dict, value, dict(value)))
        elif isinstance(value, list):
            self._restorers.append(partial(operator.setitem, value, slice(None), value.copy()))
        elif isinstance(value, set):
            self._restorers.append(partial(_restore_set, value, value.copy()))
        elif _is_small_writable_array(value):
            self._restorers.append(partial(operator.setitem, value, ..., value.copy()))
        elif _is_small_table(value):
            self._restorers.append(partial(_restore_table, value, value.copy()))
        elif isinstance(value, type) and value.__module__ in self._user_modules:
            self._restorers.append(partial(_restore_class, value, dict(vars(value))))

    def _children(self, value: object) -> list[object]:
        """Return the objects that an object holds, as far as they are looked into."""
        if isinstance(value, dict):
            return [child for key, child in value.items() if key != "__builtins__"]
        if isinstance(value, list | tuple):
            return list(value)
        if _is_small_table(value):
            return []
        if isinstance(value, type) and value.__module__ in self._user_modules:
            return list(vars(value).values())
        if isinstance(value, FunctionType) and value.__module__ in self._user_modules:
            return [defaults for defaults in (value.__defaults__, value.__kwdefaults__) if defaults]
        # The module `types` is there for SimpleNamespace.
        if type(value).__module__ in (*self._user_modules, "types") and hasattr(value, "__dict__"):
            return [vars(value)]
        return []


def _is_large_container(value: object) -> bool:
    return isinstance(value, dict | list | set | tuple) and len(value) > MOST_ITEMS


# NumPy and pandas are not imported here. If the user's code has not imported them, it has none of their objects.
def _is_small_writable_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    if numpy is None or type(value) is not numpy.ndarray:
        return False
    return value.flags.writeable and value.nbytes <= LARGEST_ARRAY


def _is_small_table(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(value, pandas.DataFrame | pandas.Series):
        return False
    return 8 * value.size <= LARGEST_ARRAY  # at 8 bytes a cell


def _restore_dict(live: dict[object, object], saved: dict[object, object]) -> None:
    """Restore a dict if it has changed. Modules that were added to it stay, since Python imports a module only once."""
    if len(live) == len(saved) and all(map(operator.is_, live.values(), saved.values())):
        return
    modules = {key: value for key, value in live.items() if isinstance(value, ModuleType)}
    live.clear()
    live.update(modules | saved)


def _restore_set(live: set[object], saved: set[object]) -> None:
    live.clear()
    live.update(saved)


def _restore_table(live: Any, saved: Any) -> None:
    if not live.equals(saved):
        live.__init__(saved.copy())  # this replaces its columns and index too, and keeps its identity


def _restore_class(live: type, saved: dict[str, object]) -> None:
    for name in vars(live).keys() - saved.keys():
        delattr(live, name)
    for name, value in saved.items():
        if vars(live).get(name) is not value:
            setattr(live, name, value)
