"""The counts of a campaign's cases as text, for the terminal and the report alike."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from osseo.campaign.runtime.status import Status


def counts(status: "Status") -> str:
    """Return one line that says how many cases are done, failed, pending and rejected."""
    text = f"{status.total:,} cases: {status.done:,} done, {status.failed:,} failed, {status.pending:,} pending"
    if status.rejected:
        text += f", {status.rejected:,} rejected as unbuildable"
    if status.mesh_checks:
        text += f"; {status.mesh_checks['done']} of {status.mesh_checks['total']} mesh checks done"
    return text
