"""These sections of the report are about the solved cases: their pictures, their checks, and a reference table."""

from functools import partial

import numpy as np
import pandas as pd

from osseo.campaign.report.blocks import Blocks, Figure, Table, tables_file
from osseo.campaign.report.figures import field
from osseo.campaign.report.figures.validation import draw_parity, parity_sample
from osseo.campaign.report.sources import Sources, drawn_rows
from osseo.campaign.store.files.case_files import field_files
from osseo.campaign.store.layout import REFERENCE_TABLE
from osseo.campaign.store.rows import Rows
from osseo.campaign.wording import MISSING, cell
from osseo.solver.fem.equilibrium import IMBALANCE_LIMIT, RESIDUAL_LIMIT
from osseo.solver.formats import fields

from . import mesh_accuracy

MESH_STATISTICS = ("nodes", "elements", "min_quality", "mean_quality", "min_jacobian", "mended_elements")


def pictures(sources: Sources) -> Blocks:
    """Yield the mesh and stress of the median and of the worst case, where their field files are stored."""
    cases = sources.cases
    if not (len(cases) and "field_bytes" in cases.columns):
        return
    output = _ranking_output(sources)
    worse = cases.schema[output].worse
    order = np.argsort(-cases[output] if worse == "low" else cases[output])
    order = order[np.isfinite(cases[output][order])]
    for name, title, row in (
        ("typical_case", "The median case", order[(len(order) - 1) // 2]),
        ("worst_case", "The worst case" if worse else "The case of the highest value", order[-1]),
    ):
        case_id = cases["case_id"][row]
        path = field_files(sources.folder, case_id)[0]
        if fields.read_if_whole(path):
            value = f"{output} {cell(float(cases[output][row]))} {cases.schema[output].units}".strip()
            caption = f"{title}, with {value}: {_describe_case(cases, row)} ({case_id})."
            yield Figure(name, caption, partial(field.draw_mesh_and_stress, path))


def _ranking_output(sources: Sources) -> str:
    """Return the output that cases are ranked by: the screened one, or else the first that grows with the load."""
    if sources.surrogate and sources.surrogate.rule:
        return sources.surrogate.rule.output
    scaled = [name for name in sources.outputs if sources.cases.schema[name].load_power]
    return (scaled or sources.outputs)[0]


def _describe_case(cases: Rows, row: int) -> str:
    """Return a case's load, and its values of the parameters that vary."""
    varied = cases.varied()
    shown = [name for name in cases.named("parameter") if name in varied or cases.schema[name].changes == "scale"]
    values = {name: cell(cases[name].item(row)) for name in shown}
    return ", ".join(f"{name} {value}" for name, value in values.items() if value not in ("", MISSING))


def reference(sources: Sources) -> Blocks:
    """Yield the comparison of the solved values with the user's reference table."""
    table = sources.solve_tables.reference
    if table is None:
        return
    summary = pd.DataFrame(
        {
            "output": output,
            "designs": len(rows),
            "spearman": rows["solved"].corr(rows["reference"], "spearman"),
            "median_ratio": (rows["solved"] / rows["reference"]).median(),
        }
        for output, rows in table.groupby("output", sort=False)
    )
    caption = "Rank correlation with the reference table, and our value over its own."
    yield Table.new("reference_summary", caption, summary)
    draw = partial(draw_parity, parity_sample(drawn_rows(table)), units={}, columns=("reference", "solved"))
    yield Figure("reference", f"Solved values against the reference table's ({tables_file(REFERENCE_TABLE)}).", draw)


def checks(sources: Sources) -> Blocks:
    """Yield the mesh error and, for finite-element cases, the solver's checks and the meshes' statistics."""
    cases = sources.cases
    yield from mesh_accuracy.errors(sources)
    if not (len(cases) and "residual" in cases.columns):
        return
    yield (
        f"All {len(cases):,} cases passed: a relative residual of at most {_scientific(RESIDUAL_LIMIT)}, "
        f"and reactions within {_scientific(IMBALANCE_LIMIT)} % of the load."
    )
    if len(sources.beyond_linear):
        caption = "Cases that are too large for linear theory. An exported table marks their rows in beyond_linear."
        yield Table.new("beyond_linear", caption, sources.beyond_linear)

    names = [*cases.named("check"), "iterations", *cases.named("timing")]
    summary = _min_mean_max(pd.DataFrame({name: cases[name] for name in names}))
    methods = ", ".join(f"{name} for {count:,}" for name, count in pd.Series(cases["method"]).value_counts().items())
    yield Table.new("solver_checks", f"Checks and times. The solver was {methods}.", summary)

    caption = "Meshes. Quality is the mean ratio of an element's corners, 1 at best."
    yield Table.new("mesh_statistics", caption, _mesh_statistics(cases, sources.solve_tables.audit_meshes))


def _scientific(number: float) -> str:
    """Return a number as in `1e-8`."""
    return np.format_float_scientific(number, trim="-", exp_digits=1)


def _mesh_statistics(cases: Rows, audit: pd.DataFrame | None) -> pd.DataFrame:
    """Return the statistics of the distinct meshes that were solved, and then of those that an audit made."""
    meshes = pd.DataFrame({name: cases[name] for name in ("mesh_id", *MESH_STATISTICS)}).drop_duplicates("mesh_id")
    solved = _min_mean_max(meshes[list(MESH_STATISTICS)]).assign(meshes="solved")
    if audit is None:
        return solved
    made = audit.filter(MESH_STATISTICS).dropna()
    if made.empty:
        return solved
    label = f"audit, ×{audit['size_factor'].iloc[0]:g}, {len(made)} of {len(audit)} made"
    return pd.concat([solved, _min_mean_max(made).assign(meshes=label)])


def _min_mean_max(table: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each column of the table."""
    return table.astype(float).agg(["min", "mean", "max"]).T.rename_axis("quantity").reset_index()
