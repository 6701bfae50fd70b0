"""A convergence sweep as text."""

from typing import TYPE_CHECKING

from . import cell, table
from .campaigns import status, where

if TYPE_CHECKING:
    from ..sweep import Sweep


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
    return "\n\n".join([*parts, where(done.folder)])
