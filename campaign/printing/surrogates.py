"""A surrogate's accuracy and its answers as text."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...surrogate import CAVEAT, FLAGS
from . import cell, table, with_limits

if TYPE_CHECKING:
    from ...surrogate.surrogate import Surrogate
    from ..optimizing import Optimum


def accuracy(metrics: Mapping[str, Any]) -> tuple[list[str], list[list[Any]]]:
    """The header and rows of the table that sums up a training."""
    meshed = any(one["mesh_error"] for one in metrics["outputs"].values())
    header = ["output", "model", "CV MAPE %", "test MAPE %", "test R²", "test RMSE", "unit", *["mesh error %"] * meshed]
    rows = [
        [
            name,
            one["model"],
            cell(one["cv"]["mape"], 3),
            with_limits(one["holdout"], "mape"),
            with_limits(one["holdout"], "r2", 4),
            cell(one["holdout"]["rmse"], 3),
            one["unit"],
            _mesh_error(one["mesh_error"] or {}),
        ][: len(header)]
        for name, one in metrics["outputs"].items()
    ]
    return header, rows


def _mesh_error(record: Mapping[str, Any]) -> str:
    return record.get("remark") or cell(record.get("worst_percent"), 2)


def protocol(metrics: Mapping[str, Any]) -> str:
    return (
        f"Trained on {metrics['development_groups']:,} and tested on {metrics['held_out_groups']:,} "
        f"{metrics['grouping']}. In brackets, 95% bootstrap intervals."
    )


def flag_agreement(metrics: Mapping[str, Any]) -> str:
    return (
        f"Predicted flags match the solved ones in {metrics['flag_agreement_percent']:.1f}% of held-out rows. {CAVEAT}"
    )


def prediction(answer: Mapping[str, Any], surrogate: "Surrogate") -> str:
    rows = [
        [one.name, answer["outputs"][one.name], " to ".join(map(cell, answer["intervals"][one.name])), one.unit]
        for one in surrogate.targets
    ]
    parts = [
        " ".join(f"{name}={cell(value, 6)}" for name, value in answer["inputs"].items()),
        table(["output", "value", f"{100 * answer['confidence']:g}% interval", "unit"], rows),
    ]
    if (flag := answer["flag"]) is not None:
        lines = [f"Flag {flag}, {FLAGS[flag]}: {answer['flag_reason']}."]
        lines += ["UNCERTAIN: the interval crosses a boundary."] * answer["flag_uncertain"]
        if "largest_load" in answer:
            largest, cautious = (cell(answer[key]) for key in ("largest_load", "largest_load_cautious"))
            unit = surrogate.input(str(surrogate.scale)).unit
            lines.append(f"No overload flag up to {largest} {unit}, or {cautious} {unit} at the top of the interval.")
        parts.append("\n".join([*lines, CAVEAT]))
    if answer["outside"]:
        parts.append(
            f"OUTSIDE the trained space in {', '.join(answer['outside'])}: neither values nor intervals can be trusted."
        )
    return "\n\n".join(parts)


def optimum(found: "Optimum") -> str:
    best, surrogate = found.best, found.surrogate
    header = [*found.free, *(name for name in found.concerned if name not in found.free)]
    columns = [best[name] for name in header]
    for name in found.concerned:
        if f"{name}_solved" in best:
            at = header.index(name) + 1
            header[at:at], columns[at:at] = ["solved"], [best[f"{name}_solved"]]
    notes = [
        name for name in ("holds_when_solved", "solve_error", "outside") if name in best and (best[name] != "").any()
    ]
    fixed = " ".join(
        f"{one.name}={cell(best[one.name].iloc[0], 6)}" for one in surrogate.inputs if one.name not in found.free
    )
    parts = [f"Fixed: {fixed}"] * bool(fixed)
    parts.append(
        table(
            [*header, *notes],
            zip(*(column.tolist() for column in (*columns, *(best[name] for name in notes))), strict=True),
        )
    )
    parts += [f"These are spread along a Pareto front of {len(found.front):,} designs."] * (
        len(found.front) > len(best)
    )
    parts += [CAVEAT] * ("flag" in header)
    return "\n\n".join([*parts, f"Results are in {found.folder}"])
