"""What several commands print: a campaign's status, a run's outcome, a dry run's preview, a design, and JSON."""

import json
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from osseo.campaign.store.layout import REPORT
from osseo.campaign.wording import accuracy, cell, counts, flag_agreement, protocol, table

if TYPE_CHECKING:
    from osseo.campaign.api.dry_run import Preview
    from osseo.campaign.runtime.status import Cause, Status
    from osseo.campaign.workflow import Outcome

SHOWN_CAUSES = 8
SHOWN_IDS = 3
INPUT_DIGITS = 6


def format_json(content: object) -> str:
    """Return the output of a command's `--json`."""
    return json.dumps(content, indent=1)


def format_assignments(values: Mapping[str, object]) -> str:
    """Return inputs as the command line takes them, as in `length=12 material=steel`."""
    return " ".join(f"{name}={cell(value, INPUT_DIGITS)}" for name, value in values.items())


def format_status(status: "Status") -> str:
    """Return the counts of cases, the causes of failures, and what is running."""
    lines = [counts(status), *_cause_lines("rejected", status.rejections), *_cause_lines("failed", status.failures)]
    if status.failures:
        lines.append("  Run again with --retry-failed to give them another try.")
    if status.running:
        lines.append(_running_line(status))
    elif status.driver_error:
        lines.append(f"the submitted driver stopped: {status.driver_error}")
    elif status.pending and not (status.jobs or status.slurm_error):
        lines.append("not running: run it again to resume")
    if status.slurm_error:
        lines.append(f"SLURM does not answer, so its jobs are not shown ({status.slurm_error})")
    if status.jobs:
        jobs = [[job["id"], job["role"], job["state"], job["reason"]] for job in status.jobs]
        lines += ["", table(["SLURM job", "role", "state", "nodes or reason"], jobs)]
    return "\n".join(lines)


def format_outcome(outcome: "Outcome") -> str:
    """Return the status at the end of a run, the surrogate's accuracy, and where the results are."""
    paragraphs = []
    if outcome.status:
        paragraphs.append(format_status(outcome.status))
    if metrics := outcome.metrics_record:
        paragraphs += [protocol(metrics), table(*accuracy(metrics))]
        if metrics.flag_agreement_percent is not None:
            paragraphs.append(flag_agreement(metrics))
    paragraphs.append(format_location(outcome.folder))
    return "\n\n".join(paragraphs)


def format_location(folder: Path) -> str:
    """Return the lines that tell the user where the results and the report are."""
    text = f"Results are in {folder}"
    if (folder / REPORT).exists():
        text += f"\nOpen {folder / REPORT}"
    return text


def format_preview(preview: "Preview") -> str:
    """Return the job scripts of a dry run, followed by its estimates."""
    to_do = f"{preview.to_do:,} of {preview.total:,} cases"
    if preview.mesh_checks_to_do:
        to_do += f", and {preview.mesh_checks_to_do} mesh checks"
    hours = "unknown" if preview.core_hours is None else f"about {cell(preview.core_hours, 2)}"
    lines = [
        *(f"# The {role}'s job script\n{script}" for role, script in preview.scripts.items()),
        f"The campaign is valid. Its folder is {preview.folder}",
        f"to do       {to_do}",
        f"core-hours  {hours}, for solving",
        f"disk        about {cell(preview.disk_bytes / 1e9, 2)} GB more",
        f"basis       {preview.basis}",
        *(f"{role:<12}{request}" for role, request in preview.jobs.items()),
        *(f"note        {remark}" for remark in preview.remarks),
    ]
    return "\n".join(lines)


def _cause_lines(verb: str, causes: "list[Cause]") -> list[str]:
    lines = []
    for cause in causes[:SHOWN_CAUSES]:
        ids = cause["cases"]
        shown = ", ".join(ids[:SHOWN_IDS])
        if len(ids) > SHOWN_IDS:
            shown += ", ..."
        lines.append(f"  {len(ids):,} {verb}: {cause['cause']} [{shown}]")
    if len(causes) > SHOWN_CAUSES:
        lines.append(f"  and {len(causes) - SHOWN_CAUSES:,} more causes, which osseo status --json lists")
    return lines


def _running_line(status: "Status") -> str:
    line = f"running: {status.stage}"
    if status.rate:
        time_left = timedelta(seconds=round(status.seconds_left or 0))
        line += f", {cell(60 * status.rate, 3)} a minute, {time_left} left"
    return line
