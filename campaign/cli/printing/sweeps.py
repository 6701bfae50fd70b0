"""A convergence sweep as text."""

from math import isnan
from typing import TYPE_CHECKING

from osseo.campaign.wording import cell, table

from .campaigns import status, where

if TYPE_CHECKING:
    from osseo.campaign.api.converge import Sweep


def sweep(done: "Sweep") -> str:
    from osseo.campaign.store.mesh_error import (  # it loads the store, which other commands do without
        FACETS,
        FACETS_EXPLAINED,
    )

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
        rows, estimates = [], done.estimates[done.estimates["case"] == case]
        for found in estimates.itertuples():
            own = values[values["output"] == found.output]
            rows.append(
                [
                    found.output,
                    *own["value"],
                    *("-" if isnan(change) else f"{change:+.2f}" for change in own["change_percent"][1:]),
                    cell(found.order, 2),
                    found.extrapolated,
                    found.remark or cell(found.gci_percent, 2),
                    found.verdict,
                ]
            )
        title = f"Case {case}"
        if meshes["nodes"].any():
            title += f": {' / '.join(f'{nodes:,}' for nodes in meshes['nodes'])} nodes"
        conclusions = "\n".join(f"{found.output} {found.conclusion}." for found in estimates.itertuples())
        parts += [f"{title}\n{table(header, rows)}", conclusions]
    if len(done.estimates) and (done.estimates["remark"] == FACETS).any():
        parts.append(FACETS_EXPLAINED)
    return "\n\n".join([*parts, where(done.folder)])
