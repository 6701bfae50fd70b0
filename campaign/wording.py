"""These functions put results into words, for the terminal and the report alike."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from osseo.surrogate import CAVEAT

if TYPE_CHECKING:  # It needs pydantic, which a prediction should not wait for.
    from .metrics import MeshError, Metrics

MISSING = "-"
"""This stands for a value that is not defined."""
R2_DIGITS = 4
"""R² gets one digit more than the other scores, because good values lie so near to one."""
MESH_ERROR_HEADING = "mesh error %"


def cell(value: object, digits: int = 4) -> str:
    """Return a value as the text of a table's cell. A float gets at least this many significant digits."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "  ".join(map(cell, value))
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
    return str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table as lines of text, with its columns aligned and a rule under the header."""
    body = [[cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in (header, rule, *body))


def with_limits(value: float | None, low: float | None, high: float | None, digits: int = 3) -> str:
    """Return a score with its limits in brackets, or alone if it has none."""
    if cell(low) == MISSING:
        return cell(value, digits)
    return f"{cell(value, digits)} ({cell(low, digits)} to {cell(high, digits)})"


class CaseCounts(Protocol):
    """The part of a campaign's status that counts its cases."""

    @property
    def total(self) -> int: ...
    @property
    def done(self) -> int: ...
    @property
    def failed(self) -> int: ...
    @property
    def pending(self) -> int: ...
    @property
    def rejected(self) -> int: ...
    @property
    def mesh_checks(self) -> Mapping[str, int]: ...


def counts(state: CaseCounts) -> str:
    """Return how many of a campaign's cases are in each state."""
    text = f"{state.total:,} cases: {state.done:,} done, {state.failed:,} failed, {state.pending:,} pending"
    if state.rejected:
        text += f", {state.rejected:,} rejected as unbuildable"
    if state.mesh_checks:
        text += f"; {state.mesh_checks['done']} of {state.mesh_checks['total']} mesh checks done"
    return text


class TextTable(NamedTuple):
    """A table whose cells are already text."""

    header: list[str]
    rows: list[list[str]]


def accuracy(metrics: "Metrics") -> TextTable:
    """Return the table that sums up a training, with a row for each output."""
    header = ["output", "model", "CV MAPE %", "test MAPE %", "test R²", "test RMSE", "unit"]
    has_mesh_errors = any(output.mesh_error for output in metrics.outputs.values())
    if has_mesh_errors:
        header.append(MESH_ERROR_HEADING)
    rows = []
    for name, output in metrics.outputs.items():
        test = output.holdout
        mape = with_limits(test.mape, test.mape_low, test.mape_high)
        if test.estimated:
            mape += " (estimated)"
        r2 = with_limits(test.r2, test.r2_low, test.r2_high, R2_DIGITS)
        row = [name, output.model, cell(output.cv.mape, 3), mape, r2, cell(test.rmse, 3), output.unit]
        if has_mesh_errors:
            row.append(_mesh_error(output.mesh_error))
        rows.append(row)
    return TextTable(header, rows)


def _mesh_error(error: "MeshError | None") -> str:
    """Return the worst mesh error in percent, or the reason why it is not known."""
    if error is None:
        return MISSING
    return error.remark or cell(error.worst_percent, 2)


def protocol(metrics: "Metrics") -> str:
    """Return sentences on what the groups were, and on how the scores came about."""
    trained = metrics.development_groups
    if metrics.held_out_groups:
        split = f"Trained on {trained:,} and tested on {metrics.held_out_groups:,} {metrics.grouping}."
    else:
        split = (
            f"Trained on {trained:,} {metrics.grouping}. The draw held out none, so each was left out in turn to test."
        )
    sentences = [split, "In brackets, 95% bootstrap intervals."]
    if metrics.crossed:
        crossed = ", ".join(metrics.crossed)
        sentences.append(f"The cases repeat their values of {crossed}, so each value was also left out as a whole.")
    if metrics.any_estimated:
        sentences.append(
            "A score is estimated where new designs lie farther from the training cases, or nearer, than held-out ones."
        )
    sentences += metrics.remarks or []
    return " ".join(sentences)


def flag_agreement(metrics: "Metrics") -> str:
    """Return sentences on how often the predicted flags are right. The surrogate must have a screening rule."""
    return f"Predicted flags match the solved ones in {metrics.flag_agreement_percent:.1f}% of held-out rows. {CAVEAT}"
