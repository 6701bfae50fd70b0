"""The cases to solve, in bundles that share a mesh."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from osseo.campaign.spec.plan import Plan
from osseo.campaign.store.rows import CASES, Groups, Rows
from osseo.solver.settings import MeshSettings

from .tasks import Item

BLOCK = 512
"""Bundles are made this many at a time as they are needed, since a million would take a gigabyte."""

Place = tuple[str, int]
"""A group of the store, and a row in it"""


class Bundles(Sequence[list[Item]]):
    """Each has at most `size` of the wanted rows, with equal materials together. The finest meshes come first."""

    def __init__(self, plan: Plan, groups: Groups, wanted: Mapping[str, np.ndarray], size: int) -> None:
        self.groups, self.keeps_fields = groups, plan.model.has_fields and plan.config.fields.hdf5
        self.shares_mesh = pd.Index(groups[CASES]["mesh_id"]).duplicated(keep=False)
        materials = [name for name in plan.model.changing("material") if name in groups[CASES].columns]
        table = pd.concat([_sort_keys(groups[group], rows, materials) for group, rows in wanted.items()], keys=wanted)
        table["mesh"] = pd.factorize(table["mesh"])[0]
        table = table.sort_values(list(table.columns), kind="stable")
        self.group_of = table.index.get_level_values(0).to_numpy(object)
        self.row_of = table.index.get_level_values(1).to_numpy()
        firsts = np.flatnonzero(table.groupby("mesh").cumcount() % size == 0)
        self.bounds = np.append(firsts, len(table))
        self._block = lru_cache(128)(self._make_block)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, at: Any) -> Any:
        return self._block(at // BLOCK)[at % BLOCK][1]

    def places(self, at: int) -> list[Place]:
        return self._block(at // BLOCK)[at % BLOCK][0]

    def _make_block(self, number: int) -> list[tuple[list[Place], list[Item]]]:
        bounds = self.bounds[number * BLOCK : (number + 1) * BLOCK + 1]
        groups, rows = self.group_of[bounds[0] : bounds[-1]], self.row_of[bounds[0] : bounds[-1]]
        each = {group: iter(self._items(group, rows[groups == group])) for group in set(groups)}
        places, items = list(zip(groups, rows.tolist(), strict=True)), [next(each[group]) for group in groups]
        return [(places[start:end], items[start:end]) for start, end in pairwise((bounds - bounds[0]).tolist())]

    def _items(self, group: str, positions: np.ndarray) -> list[Item]:
        rows = self.groups[group].take(positions, self.groups[group].named("identity", "parameter", "setting"))
        kept = self.keeps_fields and group == CASES
        # A case that is alone on its mesh keeps the mesh in its own file.
        shared = np.where(self.shares_mesh[positions], rows["mesh_id"], "") if kept else [""] * len(rows)
        return list(
            zip(rows.parameters(), mesh_settings(rows), rows["case_id"], [kept] * len(rows), shared, strict=True)
        )


def mesh_settings(rows: Rows) -> list[MeshSettings]:
    if names := rows.named("setting"):
        return [
            MeshSettings(**dict(zip(names, values, strict=True)))
            for values in zip(*(rows[name].tolist() for name in names), strict=True)
        ]
    return [MeshSettings()] * len(rows)


def _sort_keys(rows: Rows, wanted: np.ndarray, materials: Sequence[str]) -> pd.DataFrame:
    size = rows["size_factor"][wanted] if "size_factor" in rows.named("setting") else 1.0
    keys = {"size": size, "mesh": rows["mesh_id"][wanted]} | {
        at: rows[name][wanted] for at, name in enumerate(materials)
    }
    return pd.DataFrame(keys, index=wanted)
