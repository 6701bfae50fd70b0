"""Undoing what one case does to the variables of a user's code, so that the next case does not inherit it."""

import operator
import sys
from collections.abc import Collection, Iterable
from types import FunctionType, ModuleType
from typing import Any

MOST_ITEMS, LARGEST_ARRAY = 100_000, 10**7
"""A container with more items, or an array with more bytes, is taken to be data that is only read."""


class Variables:
    """The content of some modules and objects, and of the containers, arrays and own objects that they hold."""

    def __init__(self, roots: Iterable[object], own_modules: Collection[str]) -> None:
        """Only the classes and functions of `own_modules`, and their instances, are looked into."""
        self._own_modules = own_modules
        self._dicts: list[tuple[dict[Any, Any], dict[Any, Any]]] = []
        self._others: list[tuple[Any, Any]] = []
        seen, waiting = set(), [vars(root) for root in roots]
        while waiting:
            thing = waiting.pop()
            if not isinstance(thing, str | int | float) and id(thing) not in seen:
                seen.add(id(thing))
                waiting += self._remember(thing)

    def restore(self) -> None:
        for live, saved in self._dicts:
            if len(live) != len(saved) or not all(map(operator.is_, live.values(), saved.values())):
                imported = {key: value for key, value in live.items() if isinstance(value, ModuleType)}
                live.clear()
                live.update(imported | saved if imported else saved)
        for live, saved in self._others:
            _put_back(live, saved)

    def _remember(self, thing: Any) -> list[Any]:
        """Keep a copy of one thing, and return what it holds."""
        if isinstance(thing, dict | list | set | tuple) and len(thing) > MOST_ITEMS:
            return []
        if isinstance(thing, dict):
            self._dicts.append((thing, dict(thing)))
            return [value for key, value in thing.items() if key != "__builtins__"]
        if isinstance(thing, list | set):
            self._others.append((thing, thing.copy()))
        if isinstance(thing, list | tuple):
            return list(thing)
        if _is_small_data(thing):
            self._others.append((thing, thing.copy()))
        elif isinstance(thing, type) and thing.__module__ in self._own_modules:
            self._others.append((thing, dict(vars(thing))))
            return list(vars(thing).values())
        elif isinstance(thing, FunctionType) and thing.__module__ in self._own_modules:
            return [one for one in (thing.__defaults__, thing.__kwdefaults__) if one]
        elif type(thing).__module__ in (*self._own_modules, "types") and hasattr(thing, "__dict__"):
            return [vars(thing)]
        return []


def _is_array(thing: object) -> bool:
    return "numpy" in sys.modules and type(thing) is sys.modules["numpy"].ndarray


def _is_small_data(thing: Any) -> bool:
    """Whether it is an array or a pandas table that can be written to, and is cheap to copy."""
    if _is_array(thing):
        return thing.flags.writeable and thing.nbytes <= LARGEST_ARRAY
    pandas = sys.modules.get("pandas")
    return (
        pandas is not None and isinstance(thing, pandas.DataFrame | pandas.Series) and 8 * thing.size <= LARGEST_ARRAY
    )


def _put_back(live: Any, saved: Any) -> None:
    if isinstance(live, list) or _is_array(live):
        live[... if _is_array(live) else slice(None)] = saved
    elif isinstance(live, set):
        live.clear()
        live.update(saved)
    elif isinstance(live, type):
        for name in vars(live).keys() - saved.keys():
            delattr(live, name)
        for name, value in saved.items():
            if vars(live).get(name) is not value:
                setattr(live, name, value)
    elif not live.equals(saved):
        live.__init__(saved.copy())
