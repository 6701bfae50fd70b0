"""`osseo.optimize`: searching a surrogate for the best designs, and checking them with the campaign's model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from osseo import names
from osseo.campaign.store import zarr_store
from osseo.campaign.store.layout import BEST_DESIGNS, OPTIMIZE, PARETO_FRONT
from osseo.campaign.tabular.predictions import tabulate
from osseo.campaign.tabular.write import write_table
from osseo.errors import InputError
from osseo.surrogate.decisions.search import Search
from osseo.surrogate.trained.surrogate import Prediction, Surrogate

from .load import load

if TYPE_CHECKING:
    from distributed import Client

MOST_WINNERS = 100


@dataclass(frozen=True, eq=False)
class Optimum:
    """What `osseo.optimize` returns.

    Attributes:
        folder: The folder that holds `best.csv`, `front.csv` and the solved winners.
        surrogate: The surrogate that was searched.
        free: The names of the inputs that were searched.
        concerned: The names that occur in the objectives and constraints.
        best: A row for each winner, with the columns of `osseo.predict_table`. If the winners were solved, it also has
            `NAME_solved` for each output, `solve_error`, and with constraints `holds_when_solved`.
        front: With several objectives, the whole Pareto front, as predicted.
        remarks: Sentences on what limited the answer, such as a region where cases failed.
    """

    folder: Path
    surrogate: Surrogate
    free: list[str]
    concerned: list[str]
    best: pd.DataFrame
    front: pd.DataFrame
    remarks: list[str]

    @property
    def ok(self) -> bool:
        """Whether no winner's solve has failed."""
        column = self.surrogate.own_name("solve_error")
        return column not in self.best or bool((self.best[column] == "").all())


def optimize(
    folder: str | Path,
    given: Mapping[str, object] | None = None,
    *,
    minimize: Sequence[str] = (),
    maximize: Sequence[str] = (),
    where: Sequence[str] = (),
    top: int = 5,
    solve: bool = True,
    workers: int | None = None,
    client: "Client | None" = None,
    quiet: bool = False,
) -> Optimum:
    """Find the best designs on a surrogate, or a Pareto front for several objectives, and check them by solving.

    Args:
        folder: A campaign folder that has a surrogate.
        given: The inputs that are not left free. A value fixes an input. A list of values, or
            `{"min": ..., "max": ...}`, narrows it.
        minimize: The outputs or numeric inputs to make small.
        maximize: Those to make large. With screening, "largest_load" may be among them.
        where: Constraints, such as "max_displacement<=0.2". Each must hold throughout the prediction's interval.
        top: How many winners to return and solve, from 1 to 100.
        solve: Whether to solve the winners. A surrogate of a table has no model, so its winners are never solved.
        workers: The number of local workers, or on SLURM of worker jobs.
        client: A Dask client whose workers are used in place of those of the site's settings.
        quiet: Whether to show no progress.

    Returns:
        An `Optimum`. Its two tables are also written to the folder `optimize` in the campaign folder.

    Raises:
        InputError: If there is no surrogate or no objective, or a name, value or constraint is invalid.
        OsseoError: If no design meets the constraints.

    Example:
        >>> found = osseo.optimize("runs/quickstart", maximize=["cantilever_length"], where=["bone_strain<=3000"])
        >>> found.best[["cantilever_length", "bone_strain", "bone_strain_solved"]]
    """
    folder = Path(folder)
    surrogate = load(folder)
    if not 1 <= top <= MOST_WINNERS:
        raise InputError(f"top must be from 1 to {MOST_WINNERS}, not {top}")
    search = Search(surrogate, given or {}, _objectives(surrogate, minimize, maximize), _as_list(where))
    best, front = (tabulate(surrogate, designs, _count(designs)) for designs in search.run(top))
    if solve and zarr_store.exists(folder):
        from osseo.campaign.stages.verification import verify_designs  # It loads all that a campaign needs.

        best = best.join(verify_designs(folder, search, best, workers, client, quiet))
    write_table(best, folder / BEST_DESIGNS)
    write_table(front, folder / PARETO_FRONT)
    free = [space.name for space in search.free]
    return Optimum(folder / OPTIMIZE, surrogate, free, search.concerned, best, front, search.remarks)


def _objectives(surrogate: Surrogate, minimize: Sequence[str], maximize: Sequence[str]) -> dict[str, int]:
    """Return the sign of each objective: 1 if it is minimised, and -1 if it is maximised."""
    known = [*(space.name for space in surrogate.inputs), *surrogate.pipelines]
    minimize = names.rejoin(_as_list(minimize), known)
    maximize = names.rejoin(_as_list(maximize), known)
    if both := [name for name in minimize if name in maximize]:
        raise InputError(f"{both[0]} cannot be both minimised and maximised")
    return dict.fromkeys(minimize, 1) | dict.fromkeys(maximize, -1)


def _as_list(texts: Sequence[str]) -> list[str]:
    """Return the texts as a list. A single text counts as a list of one, and not as its letters."""
    return [texts] if isinstance(texts, str) else list(texts)


def _count(prediction: Prediction) -> int:
    return len(next(iter(prediction.outputs.values())))
