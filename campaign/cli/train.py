"""The command `osseo train`."""

from pathlib import Path
from typing import Any

import osseo

from .arguments import parse_list
from .summaries import format_outcome


def train(
    source: Path,
    /,
    *,
    inputs: str = "",
    outputs: str = "",
    group: str | None = None,
    out: Path | None = None,
    method: str | None = None,
    models: str = "",
    trend: str | None = None,
    workers: int | None = None,
) -> int:
    """Train and validate surrogates on a campaign, or on a table of results.

    Args:
        source: A campaign folder, or a CSV, TSV, xlsx or Parquet file.
        inputs: For a table, the columns that are inputs, as A,B.
        outputs: The outputs to learn, as C,D.
        group: For a table, a column of groups that must not be split.
        out: The folder for the surrogate. The default is the campaign folder, or runs/NAME for a table.
        method: The method of training: physical or paper.
        models: The candidates, as random-forest,xgboost,svr,gaussian-process.
        trend: Prefer models that rise or fall steadily along this input.
        workers: The number of local workers, or of SLURM worker jobs.
    """
    settings: dict[str, Any] = {}
    if method:
        settings["method"] = method
    if learners := parse_list(models):
        settings["models"] = learners
    if trend:
        settings["trend"] = {"along": trend}
    outcome = osseo.train(
        source, out, inputs=parse_list(inputs), outputs=parse_list(outputs), group=group, workers=workers, **settings
    )
    print(format_outcome(outcome))
    return 0 if outcome.ok else 1
