"""This section of the report shows the design: which values the inputs and outputs take, and how they correlate."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from osseo.campaign.report.blocks import Blocks, Figure, Table
from osseo.campaign.report.figures.inputs import draw_correlation_matrix, draw_distributions
from osseo.campaign.report.figures.style import with_unit
from osseo.campaign.report.sources import Sources
from osseo.campaign.stages.datasets import stored_loads
from osseo.campaign.store.rows import DONE
from osseo.campaign.wording import cell

MOST_CORRELATED = 20
"""A correlation matrix of more columns than this is not drawn."""
MOST_DISTRIBUTIONS = 16
MOST_LISTED_VALUES = 8
"""A number with more distinct values than this is described by its range."""
BINS = 1000
"""Very many distinct numbers are counted in this many bins."""


def design(sources: Sources) -> Blocks:
    """Yield the table of the variables, the inputs' distributions and the correlation matrix."""
    if sources.store and (sources.store.metadata.sweep or not len(sources.cases)):
        return
    units = {name: column.units for name, column in sources.cases.schema.items()}
    counts = {name: value_counts(values) for name, values in _columns(sources)}
    rows = [
        {"name": name, "role": _role(sources, name), "unit": units.get(name, ""), "values": _describe(counted)}
        for name, counted in counts.items()
        if len(counted)
    ]
    yield Table.new("variables", "Inputs and outputs. In brackets, the number of cases.", pd.DataFrame(rows))

    varied = [name for name, counted in counts.items() if len(counted) > 1 and _role(sources, name) == "input"]
    if varied:
        by_title = {with_unit(name, units.get(name, "")): counts[name] for name in varied[:MOST_DISTRIBUTIONS]}
        yield Figure("inputs", "How the inputs are distributed.", partial(draw_distributions, by_title))

    correlations = sources.study_tables.correlations
    if correlations is not None and 1 < len(correlations) <= MOST_CORRELATED:
        matrix = correlations.set_index(correlations.columns[0])
        input_count = len(set(matrix) - set(sources.outputs))
        caption = "Rank correlations of the numeric inputs and the outputs, over every load level."
        yield Figure("correlations", caption, partial(draw_correlation_matrix, matrix, input_count))


def _columns(sources: Sources) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the inputs per case, and the load and the outputs per load level, each with its name."""
    store = sources.store
    if not store:
        if sources.study_tables.data is not None:
            yield from ((name, values.to_numpy()) for name, values in sources.study_tables.data.items())
        return
    cases = sources.cases
    scale = store.metadata.scale
    done = store.read(names=["status"])["status"] == DONE
    loads = stored_loads(store, len(done))
    if loads:
        loads = loads[done]
    for name in (*cases.named("parameter", "derived"), *sources.outputs):
        if loads and name == scale:
            yield name, loads.of_rows(len(cases))
        elif loads and name in sources.outputs:
            yield name, loads.expand(cases[name], cases[str(scale)], cases.schema[name].load_power)
        else:
            yield name, cases[name]


def value_counts(values: np.ndarray) -> pd.Series:
    """Return how often each value occurs. Very many numbers are counted in bins, from the least to the greatest."""
    if values.dtype == float and len(np.unique(values[: 10 * BINS])) > 5 * BINS:
        ends = (np.nanmin(values), np.nanmax(values))
        counts, _ = np.histogram(values, BINS, ends)
        return pd.Series(counts, index=np.linspace(*ends, BINS))
    return pd.Series(values).value_counts().sort_index()


def _role(sources: Sources, name: str) -> str:
    if name in sources.outputs:
        return "output"
    if name in sources.cases.named("derived"):
        return "follows from the inputs"
    return "input"


def _describe(counts: pd.Series) -> str:
    """Return a variable's values with their counts or, for a number with many values, its range."""
    counts = counts[counts.index != ""]
    if len(counts) <= MOST_LISTED_VALUES or not pd.api.types.is_numeric_dtype(counts.index):
        return ", ".join(f"{cell(value)} ({count:,})" for value, count in counts.items())
    return f"{cell(float(counts.index[0]))} to {cell(float(counts.index[-1]))}"
