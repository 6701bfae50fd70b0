"""These functions give the terminal's text for a surrogate's accuracy, its predictions and the result of a search."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from osseo.campaign import wording
from osseo.campaign.wording import cell, table
from osseo.surrogate import CAVEAT, FLAGS

if TYPE_CHECKING:
    from osseo.campaign.api.optimize import Optimum
    from osseo.campaign.metrics import Metrics
    from osseo.surrogate.trained.surrogate import Surrogate

INPUT_DIGITS = 6


def accuracy(metrics: Mapping[str, object]) -> wording.TextTable:
    """Return the table that sums up a training, given `Outcome.metrics`."""
    return wording.accuracy(_record(metrics))


def protocol(metrics: Mapping[str, object]) -> str:
    """Return sentences on how the scores came about, given `Outcome.metrics`."""
    return wording.protocol(_record(metrics))


def flag_agreement(metrics: Mapping[str, object]) -> str:
    """Return sentences on how often the predicted flags are right, given `Outcome.metrics`."""
    return wording.flag_agreement(_record(metrics))


def _record(metrics: Mapping[str, object]) -> "Metrics":
    from osseo.campaign.metrics import Metrics  # It needs pydantic, which a prediction should not wait for.

    return Metrics.model_validate(metrics)


def prediction(answer: Mapping[str, Any], surrogate: "Surrogate") -> str:
    """Return the text for one design, given the dict that `osseo.predict` returns."""
    rows = []
    for output in surrogate.targets:
        low, high = answer["intervals"][output.name]
        rows.append([output.name, answer["outputs"][output.name], f"{cell(low)} to {cell(high)}", output.unit])
    paragraphs = [
        _assignments(answer["inputs"]),
        table(["output", "value", f"{100 * answer['confidence']:g}% interval", "unit"], rows),
    ]
    if answer["flag"] is not None:
        paragraphs.append(_flag(answer, surrogate))
    if answer["outside"]:
        outside = ", ".join(answer["outside"])
        paragraphs.append(f"OUTSIDE the trained space in {outside}: neither values nor intervals can be trusted.")
    if answer["remarks"]:
        paragraphs.append("\n".join(answer["remarks"]))
    return "\n\n".join(paragraphs)


def _flag(answer: Mapping[str, Any], surrogate: "Surrogate") -> str:
    """Return the lines on a design's flag and its largest load."""
    flag = answer["flag"]
    lines = [f"Flag {flag}, {FLAGS[flag]}: {answer['flag_reason']}."]
    if answer["flag_uncertain"]:
        lines.append("UNCERTAIN: the interval crosses a boundary.")
    if "largest_load" in answer:
        largest = cell(answer["largest_load"])
        cautious = cell(answer["largest_load_cautious"])
        unit = surrogate.input(str(surrogate.scale)).unit
        lines.append(f"No overload flag up to {largest} {unit}, or {cautious} {unit} at the top of the interval.")
    return "\n".join([*lines, CAVEAT])


def optimum(found: "Optimum") -> str:
    """Return the text for the result of a search: the fixed inputs, a table of the winners, and remarks."""
    best = found.best
    surrogate = found.surrogate
    paragraphs = []
    fixed = [parameter.name for parameter in surrogate.inputs if parameter.name not in found.free]
    if fixed:
        paragraphs.append("Fixed: " + _assignments({name: best[name].iloc[0] for name in fixed}))
    headings = _winner_headings(found)
    header = [heading for _, heading in headings]
    columns = [best[name].tolist() for name, _ in headings]
    paragraphs.append(table(header, zip(*columns, strict=True)))
    if len(found.front) > len(best):
        paragraphs.append(f"These are spread along a Pareto front of {len(found.front):,} designs.")
    paragraphs += found.remarks
    if surrogate.remark:
        paragraphs.append(surrogate.remark)
    if surrogate.own_name("flag") in header:
        paragraphs.append(CAVEAT)
    return "\n\n".join([*paragraphs, f"Results are in {found.folder}"])


def _winner_headings(found: "Optimum") -> list[tuple[str, str]]:
    """Return the name and the heading of each column of the winners that is shown."""
    headings = []
    for name in dict.fromkeys([*found.free, *found.concerned]):
        headings.append((name, name))
        solved = found.surrogate.own_name(f"{name}_solved")
        if name in found.concerned and solved in found.best:
            headings.append((solved, "solved"))
    for name in map(found.surrogate.own_name, ("holds_when_solved", "solve_error", "outside")):
        if name in found.best and (found.best[name] != "").any():
            headings.append((name, name))
    return headings


def _assignments(values: Mapping[str, object]) -> str:
    """Return inputs as the command line takes them, as in `length=12 material=steel`."""
    return " ".join(f"{name}={cell(value, INPUT_DIGITS)}" for name, value in values.items())
