"""A table of cases in memory: one group of the store."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from osseo.errors import InputError
from osseo.solver.deformation import MOTION, STRAIN
from osseo.solver.mesh.data import FACET_ANGLE

CASES, LOADS, MESH_CHECKS, SUPERSEDED = "", "loads", "mesh_checks", "superseded_"
"""The groups of a store. Superseded ones are numbered."""
DEVELOPMENT, HELD_OUT = "development", "held-out"
PENDING, DONE, FAILED, REJECTED = "pending", "done", "failed", "rejected"
"""A rejected case is a design that cannot be built. That is no failure."""

UNUSED = "unused_parameters"
"""The column that lists the parameters without effect in each case"""
BEYOND_LINEAR = "beyond_linear"
"""The column of an exported table that marks the results that are too large for linear theory"""

PLANNED = ("identity", "parameter", "derived", "setting")
"""The kinds of column that the campaign file decides. Workers fill the others."""

_RESERVED = {
    "case",
    "case_id",
    "mesh_id",
    "group_id",
    "role",
    "status",
    "error_cause",
    "run_number",
    "post_version",
    "seconds_solve",
    "scaling_fault",
    "variant_of",
    "field_bytes",
    "vtu_bytes",
    "size_factor",
    "zarr.json",
    UNUSED,
    LOADS,
    MESH_CHECKS,
}


_RESERVED_WITH_FIELDS = {
    *("element", "sizing", "residual", "imbalance_percent", "method", "iterations"),
    *("nodes", "elements", "min_quality", "mean_quality", "min_jacobian", "mended_elements"),
    *("field_mesh", "field_mesh_bytes"),
    *("seconds_mesh", "seconds_assemble", "seconds_post", MOTION, STRAIN, BEYOND_LINEAR, FACET_ANGLE),
}


def check_name(name: str, kind: str, has_fields: bool = False) -> None:
    """Refuse a user's name that cannot be a variable of the store."""
    if name in _RESERVED or name.startswith(SUPERSEDED) or (has_fields and name in _RESERVED_WITH_FIELDS):
        raise InputError(f"the store keeps the name {name!r} for itself: rename this {kind}")
    if not re.fullmatch(r"(?!__)\w[^/\\\0]{0,199}", name):
        raise InputError(f"the {kind} name {name!r} must start with a letter or digit, and hold no slash")


@dataclass(eq=False)
class Rows:
    """Columns of floats or strings, each (cases,) or with further `dimensions`."""

    columns: dict[str, np.ndarray] = field(default_factory=dict)
    labels: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each column's `kind`, and where they apply its `units`, `long_name`, `load_power` and `dimensions`"""

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def add(self, name: str, values: np.ndarray, kind: str, **labels: Any) -> None:
        self.columns[name] = values
        self.labels[name] = {"kind": kind} | {
            key: value for key, value in labels.items() if value not in (None, "", [])
        }

    def add_blank(self, name: str, example: Any, **labels: Any) -> None:
        """A column for values like the example, empty in every row."""
        text = isinstance(example, str)
        self.add(
            name, np.full((len(self), *np.shape(example)), "" if text else np.nan, object if text else float), **labels
        )

    def named(self, *kinds: str) -> list[str]:
        return [name for name, labels in self.labels.items() if labels["kind"] in kinds]

    def varied(self, *kinds: str) -> list[str]:
        """The columns of these kinds, by default the parameters, that have more than one value."""
        names = self.named(*kinds or ["parameter"])
        return [name for name in names if len(np.unique(self[name])) > 1]

    def results(self) -> list[str]:
        return [name for name, labels in self.labels.items() if labels["kind"] not in PLANNED]

    def take(self, index: np.ndarray | slice, names: Iterable[str] | None = None) -> "Rows":
        names = list(self.columns if names is None else names)
        return Rows({name: self[name][index] for name in names}, {name: dict(self.labels[name]) for name in names})

    def parameters(self, index: np.ndarray | slice = slice(None)) -> list[dict[str, Any]]:
        """Each row's, as a model takes them."""
        names = self.named("parameter")
        return [
            dict(zip(names, row, strict=True))
            for row in zip(*(self[name][index].tolist() for name in names), strict=True)
        ]

    def with_status(self, status: str) -> "Rows":
        return self.take(self["status"] == status)

    def rescale(self, scale: str, loads: np.ndarray) -> None:
        """Carry the outputs exactly to other loads."""
        factor, self.columns[scale] = loads / self[scale], loads
        for name, labels in self.labels.items():
            if power := labels.get("load_power"):
                self.columns[name] = (self[name].T * factor**power).T

    def flat(self) -> dict[str, np.ndarray]:
        """One-dimensional columns. An output with dimensions becomes `name_1`, `name_2` and so on."""
        return {
            "_".join([name, *(str(at + 1) for at in place)]): values[:, *place]
            for name, values in self.columns.items()
            for place in np.ndindex(values.shape[1:])
            if not (place and np.isnan(values[:, *place]).all())
        }

    def same_plan(self, other: "Rows") -> bool:
        names = [*self.named(*PLANNED), *({"status", "post_version"} & self.columns.keys())]
        return other.named(*PLANNED) == self.named(*PLANNED) and all(
            self.labels[name] == other.labels[name]
            and np.array_equal(self[name], other[name], equal_nan=self[name].dtype == other[name].dtype == float)
            for name in names
        )


Groups = Mapping[str, Rows]
"""A whole store. Its root is `CASES`."""
