"""Sections on the cases themselves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from osseo.campaign.report.blocks import Blocks, Figure
from osseo.campaign.report.figures import field, inputs
from osseo.campaign.report.figures.validation import parity, plotted
from osseo.campaign.report.sources import Material
from osseo.campaign.stages.datasets import stored_loads
from osseo.campaign.store.case_files import field_files
from osseo.campaign.store.report_files import TABLES
from osseo.campaign.store.rows import DONE
from osseo.campaign.wording import cell
from osseo.solver.formats import fields

from . import mesh_accuracy

MOST_CORRELATED, MOST_DISTRIBUTIONS = 20, 16
MOST_COUNTED = 1000
MESH_STATISTICS = ("nodes", "elements", "min_quality", "mean_quality", "min_jacobian", "mended_elements")


def pictures(material: Material) -> Blocks:
    cases = material.cases
    if not (len(cases) and "field_bytes" in cases.columns):
        return
    rule = material.surrogate and material.surrogate.rule
    output = rule.output if rule else min(material.outputs, key=lambda name: not cases.labels[name].get("load_power"))
    worse = cases.labels[output].get("worse")
    order = np.argsort(-cases[output] if worse == "low" else cases[output])
    order = order[np.isfinite(cases[output][order])]
    varied = cases.varied()
    shown = [name for name in cases.named("parameter") if name in varied or cases.labels[name]["changes"] == "scale"]
    titles = {"typical": "The median case", "worst": "The worst case" if worse else "The case of the highest value"}
    for kind, row in {"typical": order[(len(order) - 1) // 2], "worst": order[-1]}.items():
        if fields.read_if_whole(path := field_files(material.folder, cases["case_id"][row])[0]):
            values = {name: cell(cases[name].item(row)) for name in shown}
            design = ", ".join(f"{name} {value}" for name, value in values.items() if value not in ("", "-"))
            value = f"{output} {cell(float(cases[output][row]))} {cases.labels[output].get('units', '')}".strip()
            caption = f"{titles[kind]}, with {value}: {design} ({cases['case_id'][row]})."
            yield Figure(f"{kind}_case", caption, partial(field.mesh_and_stress, path))


def reference(material: Material) -> Blocks:
    if (table := material.tables.get("reference")) is None:
        return
    rows = [
        {
            "output": output,
            "designs": len(own),
            "spearman": own["solved"].corr(own["reference"], "spearman"),
            "median_ratio": (own["solved"] / own["reference"]).median(),
        }
        for output, own in table.groupby("output", sort=False)
    ]
    yield material.new(
        "reference_summary",
        pd.DataFrame(rows),
        "Rank correlation with the reference table, and our value over its own.",
    )
    draw = partial(
        parity, plotted(material.drawn("reference")), dict.fromkeys(table["output"], ""), ("reference", "solved")
    )
    yield Figure("reference", f"Solved values against the reference table's ({TABLES}/reference.csv).", draw)


def design(material: Material) -> Blocks:
    if material.store and (material.store.attrs["sweep"] or not len(material.cases)):
        return
    units = {name: labels.get("units", "") for name, labels in material.cases.labels.items()}
    counts = {name: _counts(values) for name, values in _columns(material)}
    rows = [
        {
            "name": name,
            "role": _role(material, name),
            "unit": units.get(name, ""),
            "values": _span(one),
        }
        for name, one in counts.items()
        if len(one)
    ]
    yield material.new("variables", pd.DataFrame(rows), "Inputs and outputs. In brackets, the number of cases.")
    varied = [name for name, one in counts.items() if len(one) > 1 and _role(material, name) == "input"][
        :MOST_DISTRIBUTIONS
    ]
    if varied:
        titled = {name + f", {units.get(name)}" * bool(units.get(name)): counts[name] for name in varied}
        yield Figure("inputs", "How the inputs are distributed.", partial(inputs.distributions, titled))
    if (table := material.tables.get("correlations")) is not None and 1 < len(table) <= MOST_CORRELATED:
        matrix = table.set_index(table.columns[0])
        draw = partial(inputs.correlation_matrix, matrix, len(set(matrix) - set(material.outputs)))
        yield Figure(
            "correlations", "Rank correlations of the numeric inputs and the outputs, over every load level.", draw
        )


def checks(material: Material) -> Blocks:
    cases = material.cases
    yield from mesh_accuracy.errors(material)
    if not (len(cases) and "residual" in cases.columns):
        return
    yield (
        f"All {len(cases):,} cases passed: a relative residual of at most 1e-8, and reactions within 1e-6 % "
        "of the load."
    )
    if len(large := material.beyond_linear):
        caption = "Cases that are too large for linear theory. An exported table marks their rows in beyond_linear."
        yield material.new("beyond_linear", large, caption)
    names = [*cases.named("check"), "iterations", *cases.named("timing")]
    methods = ", ".join(f"{name} for {count:,}" for name, count in pd.Series(cases["method"]).value_counts().items())
    yield material.new(
        "solver_checks",
        _summary(pd.DataFrame(cases.take(slice(None), names).columns)),
        f"Checks and times. The solver was {methods}.",
    )
    meshes = pd.DataFrame({name: cases[name] for name in ("mesh_id", *MESH_STATISTICS)}).drop_duplicates("mesh_id")
    summary = _summary(meshes[list(MESH_STATISTICS)]).assign(meshes="solved")
    if (audit := material.tables.get("audit_meshes")) is not None:
        made = audit.filter(MESH_STATISTICS).dropna()
        name = f"audit, ×{audit['size_factor'].iloc[0]:g}, {len(made)} of {len(audit)} made"
        summary = pd.concat([summary, _summary(made).assign(meshes=name)]) if made.size else summary
    yield material.new(
        "mesh_statistics", summary, "Meshes. Quality is the mean ratio of an element's corners, 1 at best."
    )


def _columns(material: Material) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the inputs per case, and the load and the outputs per load level, each with its name."""
    if not (store := material.store):
        yield from ((name, values.to_numpy()) for name, values in material.tables["data"].items())
        return
    cases, scale, done = material.cases, store.attrs["scale"], store.read(names=["status"])["status"] == DONE
    if loads := stored_loads(store, len(done)):
        loads = loads[done]
    for name in (*cases.named("parameter", "derived"), *material.outputs):
        if loads and name == scale:
            yield name, loads.of_rows(len(cases))
        elif loads and name in material.outputs:
            yield name, loads.expand(cases[name], cases[scale], cases.labels[name].get("load_power"))
        else:
            yield name, cases[name]


def _counts(values: np.ndarray) -> pd.Series:
    """Return how often each value occurs. Very many numbers are counted in bins, from the least to the greatest."""
    if values.dtype == float and len(np.unique(values[: 10 * MOST_COUNTED])) > 5 * MOST_COUNTED:
        ends = np.nanmin(values), np.nanmax(values)
        return pd.Series(np.histogram(values, MOST_COUNTED, ends)[0], np.linspace(*ends, MOST_COUNTED))
    return pd.Series(values).value_counts().sort_index()


def _role(material: Material, name: str) -> str:
    if name in material.outputs:
        return "output"
    return "follows from the inputs" if name in material.cases.named("derived") else "input"


def _span(counts: pd.Series) -> str:
    counts = counts[counts.index != ""]
    if len(counts) <= 8 or not pd.api.types.is_numeric_dtype(counts.index):
        return ", ".join(f"{cell(value)} ({count:,})" for value, count in counts.items())
    return f"{cell(float(counts.index[0]))} to {cell(float(counts.index[-1]))}"


def _summary(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(float).agg(["min", "mean", "max"]).T.rename_axis("quantity").reset_index()
