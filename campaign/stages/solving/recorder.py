"""Entering the workers' records in the table of cases as they arrive.

This runs in the driver for every case, thousands of times a second on a large cluster, so it does little for each.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.checks import deformations
from osseo.campaign.store.checks.in_effect import unused_cell
from osseo.campaign.store.rows import DONE, FAILED, REJECTED, Groups, Rows
from osseo.campaign.store.schema import CASES, UNUSED, Column, check_name, detail_column
from osseo.cluster.supervisor import Failure
from osseo.errors import InputError
from osseo.notes import say
from osseo.solver.deformation import RELATIVE_DISPLACEMENT
from osseo.solver.model import Output

from .saver import Saver
from .tasks import CaseRecord, OutputValue


class Recorder:
    """Enters records in `groups`, and tells the saver which rows have changed.

    `on_reading` is called with each undeclared file that the model has read.
    """

    def __init__(
        self, plan: Plan, groups: Groups, saver: Saver, run_number: int, on_reading: Callable[[Path], None]
    ) -> None:
        self._plan = plan
        self._groups = groups
        self._saver = saver
        self._run_number = run_number
        self._on_reading = on_reading
        self._declared_outputs = {output.name: output for output in plan.model.outputs}
        self._load_factors = deformations.highest_load_factors(groups, plan.model.scale_parameter)

    def record(self, group: str, position: int, record: CaseRecord | Failure) -> bool:
        """Enter the record of one case, and return False if the case has failed."""
        rows = self._groups[group]
        if isinstance(record, Failure):
            record = CaseRecord(outputs={}, details={}, error_cause=record.cause)
        self._note_findings(record)
        outputs, details, error = record["outputs"], record["details"], record["error_cause"]
        if error and rows["status"][position] == DONE:  # It was solved again only for its lost fields.
            say(f"Case {rows['case_id'][position]} keeps its numbers, but has no fields: {error}")
            return False

        try:
            self._add_output_columns(rows, outputs)
        except InputError as refusal:
            outputs = {}
            error = str(refusal)
        if "unused" in record:
            details[UNUSED] = unused_cell(record["unused"])
        details["run_number"] = self._run_number
        _write_row(rows, position, details | outputs)

        rows["error_cause"][position] = error
        if record.get("rejected"):
            rows["status"][position] = REJECTED
        else:
            rows["status"][position] = FAILED if error else DONE
        if RELATIVE_DISPLACEMENT in details and group == CASES:
            deformations.fail_runaways(rows, self._load_factors, np.array([position]))
        self._saver.changed[group].add(position)
        return rows["status"][position] != FAILED

    def _note_findings(self, record: CaseRecord) -> None:
        """Keep what a record shows of the model. Raise if that makes the plan invalid."""
        plan = self._plan
        if "files_read" in record:
            for name in record["files_read"]:
                self._on_reading((plan.model.home or plan.home) / name)
            plan.findings.note_files(record["files_read"])
        if "scaling_fault" in record["details"] and not plan.is_sweep:
            raise plan.findings.note_scaling_fault(str(record["details"]["scaling_fault"]))

    def _add_output_columns(self, rows: Rows, outputs: Mapping[str, OutputValue]) -> None:
        """Add a column for each output that has none yet. Raise if an output cannot be stored."""
        schema = rows.schema
        for name, value in outputs.items():
            if name in schema and schema[name].kind == "output":
                continue
            check_name(name, "output", self._plan.model.has_fields)
            if name in schema:
                raise InputError(f"the output {name!r} has the name of a parameter: rename it")
            declared = self._declared_outputs.get(name)
            shape = tuple(declared.dimensions.values()) if declared else ()
            if np.ndim(value) != len(shape):
                raise InputError(f"the output {name!r} does not have the dimensions that the model declares")
            column = _output_column(declared) if declared else Column("output")
            rows.add_blank_column(name, np.zeros(shape), column)


def _output_column(output: Output) -> Column:
    return Column(
        "output",
        units=output.unit,
        long_name=output.description,
        load_power=output.load_power,
        dimensions=tuple(output.dimensions),
        primary=output.primary,
        worse=output.worse,
    )


def _write_row(rows: Rows, position: int, values: Mapping[str, OutputValue | str]) -> None:
    """Write values into one row. Outputs must have their columns already, and details get theirs here."""
    columns = rows.columns
    for name, value in values.items():
        if name not in columns:
            rows.add_blank_column(name, value, detail_column(name))
        if isinstance(value, list):  # It may be shorter than its dimension.
            filled_part = tuple(map(slice, np.shape(value)))
            columns[name][position][filled_part] = value
        else:
            columns[name][position] = value
