"""A case, and the state of a campaign, as text."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from osseo.campaign.wording import cell, table

from .surrogates import accuracy, flag_agreement, protocol

if TYPE_CHECKING:
    from osseo.campaign.api.dry_run import Preview
    from osseo.campaign.api.run import Outcome
    from osseo.campaign.runtime.status import Status
    from osseo.solver.model import Output, Result

SHOWN_CAUSES = 8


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
    elif state.driver_error:
        lines.append(f"the submitted driver stopped: {state.driver_error}")
    elif state.pending and not (state.jobs or state.slurm_error):
        lines.append("not running: run it again to resume")
    if state.slurm_error:
        lines.append(f"SLURM does not answer, so its jobs are not shown ({state.slurm_error})")
    if state.jobs:
        lines += [
            "",
            table(["SLURM job", "role", "state", "nodes or reason"], (list(job.values()) for job in state.jobs)),
        ]
    return "\n".join(lines)


def outcome(done: "Outcome") -> str:
    parts = [status(done.status)] if done.status else []
    if metrics := done.metrics:
        parts += [protocol(metrics), table(*accuracy(metrics))]
        parts += [flag_agreement(metrics)] if metrics["flag_agreement_percent"] is not None else []
    return "\n\n".join([*parts, where(done.folder)])


def where(folder: Path) -> str:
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
        *(f"{role:<12}{what}" for role, what in plan.jobs.items()),
        *(f"note        {remark}" for remark in plan.remarks),
    ]
    return "\n".join([*(f"# The {role}'s job script\n{script}" for role, script in plan.scripts.items()), *summary])
