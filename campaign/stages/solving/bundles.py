"""Putting the cases to solve in bundles. The cases of a bundle share a mesh, which a worker thus makes only once."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.rows import Groups, Rows, as_records
from osseo.campaign.store.schema import CASES
from osseo.solver.settings import MeshSettings

from .tasks import CaseTask

BLOCK = 512
"""Bundles are made this many at a time as they are needed, since a million would take a gigabyte."""

Place = tuple[str, int]
"""A group of the store, and the position of a row in it."""


class _Bundle(NamedTuple):
    places: list[Place]
    tasks: list[CaseTask]


class Bundles(Sequence[list[CaseTask]]):
    """The wanted rows of each group, as a sequence of bundles of at most `size` cases.

    The finest meshes come first, so that the longest solves do not come last. Within a mesh, cases of equal materials
    are neighbours, so that they can share a stiffness matrix.
    """

    def __init__(self, plan: Plan, groups: Groups, wanted: Mapping[str, np.ndarray], size: int) -> None:
        self._groups = groups
        self._keeps_fields = plan.keeps_fields
        self._shares_mesh = pd.Index(groups[CASES]["mesh_id"]).duplicated(keep=False)
        materials = [name for name in plan.model.changing("material") if name in groups[CASES].columns]
        keys = pd.concat({group: _sort_keys(groups[group], wanted[group], materials) for group in wanted})
        keys["mesh"], _ = pd.factorize(keys["mesh"])
        keys = keys.sort_values(list(keys.columns), kind="stable")
        # The group and position of every case, in the order of solving, and where each bundle starts in that order.
        self._group_names = keys.index.get_level_values(0).to_numpy(object)
        self._positions = keys.index.get_level_values(1).to_numpy()
        starts = np.flatnonzero(keys.groupby("mesh").cumcount() % size == 0)
        self._bounds = np.append(starts, len(keys))
        self._block = lru_cache(128)(self._make_block)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, index: int) -> list[CaseTask]:  # type: ignore[override]  # It takes no slices.
        return self._block(index // BLOCK)[index % BLOCK].tasks

    def places(self, index: int) -> list[Place]:
        """Return where the results of each case of a bundle belong."""
        return self._block(index // BLOCK)[index % BLOCK].places

    def _make_block(self, number: int) -> list[_Bundle]:
        bounds = self._bounds[number * BLOCK : (number + 1) * BLOCK + 1]
        span = slice(bounds[0], bounds[-1])
        group_names, positions = self._group_names[span], self._positions[span]
        tasks_by_group = {
            group: iter(self._tasks(group, positions[group_names == group])) for group in set(group_names)
        }
        tasks = [next(tasks_by_group[group]) for group in group_names]
        places = list(zip(group_names, positions.tolist(), strict=True))
        return [_Bundle(places[start:end], tasks[start:end]) for start, end in pairwise((bounds - bounds[0]).tolist())]

    def _tasks(self, group: str, positions: np.ndarray) -> list[CaseTask]:
        table = self._groups[group]
        rows = table.take(positions, table.named("identity", "parameter", "setting"))
        keeps_fields = self._keeps_fields and group == CASES
        shares_mesh = self._shares_mesh[positions] if keeps_fields else False
        shared_mesh_ids = np.where(shares_mesh, rows["mesh_id"], "")
        cases = zip(rows.parameters(), mesh_settings(rows), rows["case_id"], shared_mesh_ids, strict=True)
        return [CaseTask(values, mesh, case_id, keeps_fields, mesh_id) for values, mesh, case_id, mesh_id in cases]


def mesh_settings(rows: Rows) -> list[MeshSettings]:
    """Return the mesh settings of each row. A model that has no mesh gets the defaults."""
    columns = {name: rows[name] for name in rows.named("setting")}
    if not columns:
        return [MeshSettings()] * len(rows)
    return [MeshSettings(**settings) for settings in as_records(columns)]


def _sort_keys(rows: Rows, positions: np.ndarray, materials: Sequence[str]) -> pd.DataFrame:
    size_factors = rows["size_factor"][positions] if "size_factor" in rows.named("setting") else 1.0
    keys = {"size_factor": size_factors, "mesh": rows["mesh_id"][positions]}
    for name in materials:
        keys[f"material {name}"] = rows[name][positions]
    return pd.DataFrame(keys, index=positions)
