"""Taking workers' records into the store as they arrive."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ..cluster.supervisor import Failure
from ..errors import InputError
from ..solver.model import Model
from .rows import DONE, FAILED, REJECTED, Groups, Rows, check_name
from .store import Store
from .tasks import Record

SAVE_SECONDS = (1.0, 10.0)
"""Saves come as often as keeps them to a twentieth of the time, within these limits."""

_KINDS = {
    "residual": "check",
    "imbalance_percent": "check",
    "method": "solver",
    "iterations": "solver",
    "field_bytes": "record",
    "vtu_bytes": "record",
    "run_number": "record",
}


class Recorder:
    def __init__(self, store: Store, groups: Groups, model: Model) -> None:
        self.store, self.groups = store, groups
        self.declared = {output.name: output for output in model.outputs}
        self.changed: defaultdict[str, set[int]] = defaultdict(set)
        self.due = 0.0
        self.run_number = len(store.attrs["runs"])
        # Ctrl-C interrupts only the main thread, so a save made here is never cut short or overtaken.
        self.writer = ThreadPoolExecutor(1)

    def record(self, group: str, row: int, record: Record | Failure) -> bool:
        """Returns whether the case did not fail."""
        rows = self.groups[group]
        if isinstance(record, Failure):
            record = {"outputs": {}, "error_cause": record.cause}
        outputs, rejected, columns = record.pop("outputs"), record.pop("rejected", False), rows.columns
        try:
            for name, value in outputs.items():
                if name not in columns or rows.labels[name]["kind"] != "output":
                    self._add_output(rows, name, value)
        except InputError as error:
            outputs, record["error_cause"] = {}, str(error)
        for name, value in (record | outputs | {"run_number": self.run_number}).items():
            if name not in columns:
                timing = name.startswith("seconds_")
                rows.add_blank(
                    name, value, kind="timing" if timing else _KINDS.get(name, "mesh"), units="s" if timing else ""
                )
            if isinstance(value, list):  # it may be shorter than its dimension
                columns[name][row][*map(slice, np.shape(value))] = value
            else:
                columns[name][row] = value
        columns["status"][row] = REJECTED if rejected else FAILED if record["error_cause"] else DONE
        self.changed[group].add(row)
        return rejected or not record["error_cause"]

    def save_if_due(self) -> None:
        if self.changed and (start := time.monotonic()) >= self.due:
            self.writer.submit(self._save).result()
            self.due = time.monotonic() + min(max(20 * (time.monotonic() - start), SAVE_SECONDS[0]), SAVE_SECONDS[1])

    def close(self) -> None:
        with self.writer:
            self.writer.submit(self._save).result()

    def _save(self) -> None:
        for group in list(self.changed):
            self.store.update(group, self.groups[group], self.changed[group])
            del self.changed[group]

    def _add_output(self, rows: Rows, name: str, given: Any) -> None:
        check_name(name, "output")
        if name in rows.columns:
            raise InputError(f"the output {name!r} has the name of a parameter: rename it")
        labels, value = {}, given
        if output := self.declared.get(name):
            labels = {
                "units": output.unit,
                "long_name": output.description,
                "load_power": output.load_power,
                "dimensions": list(output.dimensions),
                "primary": output.primary,
            }
            value = np.zeros(tuple(output.dimensions.values()))
        if np.ndim(given) != np.ndim(value) or (np.ndim(given) and not output):
            raise InputError(f"the output {name!r} does not have the dimensions that the model declares")
        rows.add_blank(name, value, kind="output", **labels)
