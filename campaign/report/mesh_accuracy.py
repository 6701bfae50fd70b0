"""What the report says of the error that the mesh causes."""

from functools import partial

import pandas as pd

from ..figures.convergence import convergence_figure
from ..mesh_error import mesh_errors
from . import TABLES
from .blocks import Blocks, Figure, Table
from .material import Material


def sweep_answer(estimates: pd.DataFrame) -> Blocks:
    good = estimates[estimates["verdict"] == "converging"]
    bands = f" Their error bands on the finest mesh reach {good['gci_percent'].max():.2g}%." * bool(len(good))
    yield f"{len(good)} of {len(estimates)} sequences converge well enough to extrapolate.{bands}"


def largest_error(material: Material) -> Blocks:
    if material.store and len(errors := mesh_errors(material.store)):
        yield (
            "The largest estimated mesh error is "
            f"{errors.set_index('output')['worst_percent'][material.outputs].abs().max():.2g}%."
        )


def errors(material: Material) -> Blocks:
    if material.store and len(table := mesh_errors(material.store)):
        caption = "Estimated mesh error, from cases solved again on a finer mesh and an assumed order of 1.5."
        yield material.new("mesh_error", table, caption)


def convergence(material: Material) -> Blocks:
    if (values := material.tables.get("convergence")) is not None:
        estimates = material.tables["convergence_estimates"]
        yield Figure(
            "convergence",
            "Each output against the size of the mesh.",
            partial(convergence_figure, material.drawn("convergence"), estimates),
        )
        yield Table.of(
            "Observed order, Richardson's estimate, and the grid convergence index of the finest mesh.",
            estimates,
            file=f"{TABLES}/convergence_estimates.csv",
        )
        yield Table.of(
            "Changes are from the mesh before, in percent of the production mesh's value.",
            values,
            file=f"{TABLES}/convergence.csv",
        )
