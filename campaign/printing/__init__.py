"""Results as text for standard output."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..surrogate import CAVEAT, FLAGS

if TYPE_CHECKING:
    from ..solver.model import Output, Result
    from ..surrogate.surrogate import Surrogate
    from .optimizing import Optimum
    from .preview import Preview
    from .stages import Outcome
    from .status import Status
    from .sweep import Sweep

SHOWN_CAUSES = 8


def cell(value: Any, digits: int = 4) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "  ".join(map(cell, value))
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"
    return str(value)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [list(header), *([cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def with_limits(scores: Mapping[str, Any], name: str, digits: int = 3) -> str:
    value, low, high = (cell(scores[key], digits) for key in (name, f"{name}_low", f"{name}_high"))
    return value if low == "-" else f"{value} ({low} to {high})"


def result(solved: "Result", outputs: Sequence["Output"]) -> str:
    units, numbers, lists = {one.name: one.unit for one in outputs}, [], []
    for name, value in solved.outputs.items():
        if not isinstance(value, list):
            numbers.append([name, value, units.get(name, "")])
        elif isinstance(value[0], list):
            lists += [[f"{name} {case}", units[name], own] for case, own in enumerate(value, 1) if len(value) > 1]
        elif len(value) > 1:
            lists.append([name, units[name], value])
    lines = [table(["output", "value", "unit"], numbers), ""]
    lines += [table(["output", "unit", "values"], lists), ""] if lists else []
    if solved.checks:
        lines += [
            f"mesh     {solved.mesh['nodes']:,} nodes, {solved.mesh['elements']:,} elements, "
            f"least quality {solved.mesh['min_quality']:.2g}",
            f"solver   {solved.solver['method']}, {solved.solver['iterations']} iterations",
            f"checks   residual {solved.checks['residual']:.1e}, "
            f"reactions within {solved.checks['imbalance_percent']:.1e} % of the load",
        ]
    return "\n".join(
        [*lines, "seconds  " + ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in solved.seconds.items())]
    )


def counts(state: "Status") -> str:
    text = f"{state.total:,} cases: {state.done:,} done, {state.failed:,} failed, {state.pending:,} pending"
    text += f", {state.rejected:,} rejected as unbuildable" * bool(state.rejected)
    return text + (f"; {checks['done']} of {checks['total']} mesh checks done" if (checks := state.mesh_checks) else "")


def status(state: "Status") -> str:
    lines = [counts(state)]
    for verb, causes in {"rejected": state.rejections, "failed": state.failures}.items():
        for cause, cases in (one.values() for one in causes[:SHOWN_CAUSES]):
            lines.append(f"  {len(cases):,} {verb}: {cause} [{', '.join(cases[:3])}{', ...' * (len(cases) > 3)}]")
        if len(causes) > SHOWN_CAUSES:
            lines.append(f"  and {len(causes) - SHOWN_CAUSES:,} more causes, which osseo status --json lists")
    if state.failures:
        lines.append("  Run again with --retry-failed to give them another try.")
    if state.running:
        pace = (
            f", {cell(60 * state.rate, 3)} a minute, {timedelta(seconds=round(state.seconds_left or 0))} left"
            if state.rate
            else ""
        )
        lines.append(f"running: {state.stage}{pace}")
    elif state.pending and not state.jobs:
        lines.append("not running: run it again to resume")
    if state.jobs:
        lines += [
            "",
            table(["SLURM job", "role", "state", "nodes or reason"], (list(job.values()) for job in state.jobs)),
        ]
    return "\n".join(lines)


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
            cell((one["mesh_error"] or {}).get("worst_percent"), 2),
        ][: len(header)]
        for name, one in metrics["outputs"].items()
    ]
    return header, rows


def protocol(metrics: Mapping[str, Any]) -> str:
    return (
        f"Trained on {metrics['development_groups']:,} and tested on {metrics['held_out_groups']:,} "
        f"{metrics['grouping']}. In brackets, 95% bootstrap intervals."
    )


def flag_agreement(metrics: Mapping[str, Any]) -> str:
    return (
        f"Predicted flags match the solved ones in {metrics['flag_agreement_percent']:.1f}% of held-out rows. {CAVEAT}"
    )


def outcome(done: "Outcome") -> str:
    parts = [status(done.status)] if done.status else []
    if metrics := done.metrics:
        parts += [protocol(metrics), table(*accuracy(metrics))]
        parts += [flag_agreement(metrics)] if metrics["flag_agreement_percent"] is not None else []
    return "\n\n".join([*parts, _where(done.folder)])


def _where(folder: Path) -> str:
    report = folder / "report.html"
    return f"Results are in {folder}" + (f"\nOpen {report}" if report.exists() else "")


def preview(plan: "Preview") -> str:
    checks = f", and {plan.mesh_checks_to_do} mesh checks" if plan.mesh_checks_to_do else ""
    hours = "unknown" if plan.core_hours is None else f"about {cell(plan.core_hours, 2)}"
    summary = [
        f"The campaign is valid. Its folder is {plan.folder}",
        f"to do       {plan.to_do:,} of {plan.total:,} cases{checks}",
        f"core-hours  {hours}, for solving",
        f"disk        about {cell(plan.disk_bytes / 1e9, 2)} GB more",
        f"basis       {plan.basis}",
    ]
    return "\n".join([*(f"# The {role}'s job script\n{script}" for role, script in plan.scripts.items()), *summary])


def sweep(done: "Sweep") -> str:
    parts = [status(done.status)]
    for case, values in done.values.groupby("case", sort=False):
        meshes = values.drop_duplicates("size_factor")
        sizes = [f"×{size:g}" for size in meshes["size_factor"]]
        header = [
            "output",
            *sizes,
            *(f"% to {size}" for size in sizes[1:]),
            "order",
            "extrapolated",
            "GCI %",
            "verdict",
        ]
        rows = []
        for found in done.estimates[done.estimates["case"] == case].itertuples():
            own = values[values["output"] == found.output]
            rows.append(
                [
                    found.output,
                    *own["value"],
                    *(f"{change:+.2f}" for change in own["change_percent"][1:]),
                    cell(found.order, 2),
                    found.extrapolated,
                    cell(found.gci_percent, 2),
                    found.verdict,
                ]
            )
        nodes = f": {' / '.join(f'{nodes:,}' for nodes in meshes['nodes'])} nodes" * bool(meshes["nodes"].any())
        parts.append(f"Case {case}{nodes}\n{table(header, rows)}")
    return "\n\n".join([*parts, _where(done.folder)])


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
