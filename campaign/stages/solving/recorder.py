"""Taking workers' records into the store as they arrive."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from osseo.campaign.spec.plan import Plan
from osseo.campaign.store import deformations
from osseo.campaign.store.in_effect import listing
from osseo.campaign.store.rows import CASES, DONE, FAILED, REJECTED, UNUSED, Groups, Rows, check_name
from osseo.campaign.store.zarr_store import Store
from osseo.cluster.supervisor import Failure
from osseo.errors import InputError
from osseo.notes import say
from osseo.solver.deformation import MOTION, STRAIN

from .tasks import Record

SAVE_SECONDS = (1.0, 10.0)
"""Saves come as often as keeps them to a twentieth of the time, within these limits."""

_KINDS = {
    "residual": "check",
    "imbalance_percent": "check",
    MOTION: "check",
    STRAIN: "check",
    "method": "solver",
    "iterations": "solver",
    "field_bytes": "record",
    "field_mesh": "record",
    "field_mesh_bytes": "record",
    "vtu_bytes": "record",
    "run_number": "record",
    "scaling_fault": "record",
    UNUSED: "record",
}


class Recorder:
    def __init__(self, store: Store, groups: Groups, plan: Plan, on_reading: Callable[[Path], None]) -> None:
        self.store, self.groups, self.findings = store, groups, plan.findings
        self.on_reading, self.home = on_reading, plan.model.home or plan.home
        self.declared = {output.name: output for output in plan.model.outputs}
        self.has_fields = plan.model.has_fields
        self.highest_factors = deformations.highest_factors(groups, plan.model.scale)
        self.changed: defaultdict[str, set[int]] = defaultdict(set)
        self.due = 0.0
        self.run_number = len(store.attrs["runs"])
        # Ctrl-C interrupts only the main thread, so a save made here is never cut short or overtaken.
        self.writer = ThreadPoolExecutor(1)
        self.saving = self.writer.submit(lambda: None)

    def record(self, group: str, row: int, record: Record | Failure) -> bool:
        """Returns whether the case did not fail."""
        rows = self.groups[group]
        if isinstance(record, Failure):
            record = {"outputs": {}, "error_cause": record.cause}
        if "files_read" in record:
            for name in record["files_read"]:
                self.on_reading(self.home / name)
            self.findings.note_files(record.pop("files_read"))
        if "scaling_fault" in record and not self.store.attrs["sweep"]:
            raise self.findings.note_scaling_fault(record["scaling_fault"])
        if "unused" in record:
            record[UNUSED] = listing(record.pop("unused"))
        if record["error_cause"] and rows["status"][row] == DONE:
            say(f"Case {rows['case_id'][row]} keeps its numbers, but has no fields: {record['error_cause']}")
            return False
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
                kind, power = "timing" if timing else _KINDS.get(name, "mesh"), 1 if name in (MOTION, STRAIN) else None
                rows.add_blank(name, value, kind=kind, units="s" if timing else "", load_power=power)
            if isinstance(value, list):  # it may be shorter than its dimension
                columns[name][row][*map(slice, np.shape(value))] = value
            else:
                columns[name][row] = value
        columns["status"][row] = REJECTED if rejected else FAILED if record["error_cause"] else DONE
        if MOTION in record and group == CASES:
            deformations.refuse_runaways(rows, self.highest_factors, np.array([row]))
        self.changed[group].add(row)
        return columns["status"][row] != FAILED

    def save_if_due(self) -> None:
        """Start a save, which goes on while further records come in."""
        if self.saving.done():
            self.saving.result()
            if self.changed and time.monotonic() >= self.due:
                self._start_saving()

    def close(self) -> None:
        with self.writer:
            self.saving.result()
            self._start_saving()
            self.saving.result()

    def _start_saving(self) -> None:
        # With the statuses as they are now, a row that is recorded meanwhile is never stored as done before its values.
        groups = {
            group: Rows(rows.columns | {"status": rows["status"].copy()}, dict(rows.labels))
            for group, rows in self.groups.items()
            if group in self.changed
        }
        self.saving = self.writer.submit(self._save, groups, self.changed)
        self.changed = defaultdict(set)

    def _save(self, groups: Groups, changed: Mapping[str, set[int]]) -> None:
        start = time.monotonic()
        for group, rows in groups.items():
            self.store.update(group, rows, changed[group])
        self.due = time.monotonic() + min(max(20 * (time.monotonic() - start), SAVE_SECONDS[0]), SAVE_SECONDS[1])

    def _add_output(self, rows: Rows, name: str, given: Any) -> None:
        check_name(name, "output", self.has_fields)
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
                "worse": output.worse,
            }
            value = np.zeros(tuple(output.dimensions.values()))
        if np.ndim(given) != np.ndim(value) or (np.ndim(given) and not output):
            raise InputError(f"the output {name!r} does not have the dimensions that the model declares")
        rows.add_blank(name, value, kind="output", **labels)
