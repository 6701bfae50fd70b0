"""The store's schema: what describes a column, and which names of columns the store keeps for itself."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from osseo.errors import InputError
from osseo.solver.deformation import RELATIVE_DISPLACEMENT, STRAIN
from osseo.solver.mesh.data import FACET_ANGLE
from osseo.surrogate.data import Input

Kind = Literal["identity", "parameter", "derived", "setting", "output", "check", "mesh", "solver", "timing", "record"]
"""What a column holds.

- `identity`: the ids of a case, and its role in splits.
- `parameter`: a parameter of the model.
- `derived`: a value that follows from the parameters.
- `setting`: a setting of the mesh.
- `output`: an output of the model.
- `check`: a measure of whether the solution can be trusted, such as its residual.
- `mesh`, `solver` and `timing`: the statistics of the mesh, of the linear solver, and of the time taken.
- `record`: the store's own bookkeeping, such as the status of a case.
"""

PLANNED: tuple[Kind, ...] = ("identity", "parameter", "derived", "setting")
"""The kinds of column that the campaign file decides. Workers fill the others."""

# The groups of a store. Each is one table.
CASES = ""
"""The root group, with a row for each case."""
LOADS = "loads"
"""A row for each case and load level."""
MESH_CHECKS = "mesh_checks"
"""A few of the cases again, on a finer mesh."""
SUPERSEDED = "superseded_"
"""The prefix of the numbered groups that keep results which the campaign no longer asks for."""

UNUSED = "unused_parameters"
"""The column that lists the parameters without effect in each case."""
BEYOND_LINEAR = "beyond_linear"
"""The column of an exported table that marks the results that are too large for linear theory."""


@dataclass(frozen=True)
class Column:
    """The description of one column. The store keeps it as the attributes of the column's array."""

    kind: Kind
    units: str = ""
    long_name: str = ""
    load_power: int | None = None
    """The power of the load that the values are proportional to, if they are."""
    dimensions: tuple[str, ...] = ()
    """For an output that is a list, the names of the axes after the first."""
    primary: bool | None = None
    """For a declared output, whether surrogates and sweeps take it by default."""
    worse: Literal["high", "low"] | None = None
    """For an output, which end is the worse."""
    changes: str = ""
    """For a parameter, what it changes: `mesh`, `material`, `load` or `scale`."""
    input: Input | None = None
    """For a parameter, the space that it was drawn from. With it, a surrogate can be trained from the store alone."""
    spacing_is_known: bool = True
    """Whether `input.log_spaced` was recorded. Release 0.1.0 did not record it."""

    @classmethod
    def from_attributes(cls, name: str, attributes: Mapping[str, Any]) -> "Column":
        """Return the description that an array's attributes give."""
        return cls(
            kind=attributes["kind"],
            units=attributes.get("units", ""),
            long_name=attributes.get("long_name", ""),
            load_power=attributes.get("load_power"),
            dimensions=tuple(attributes.get("dimensions", ())),
            primary=attributes.get("primary"),
            worse=attributes.get("worse"),
            changes=attributes.get("changes", ""),
            input=_input_from_attributes(name, attributes),
            spacing_is_known="log_spaced" in attributes or "limits" not in attributes,
        )

    def to_attributes(self) -> dict[str, Any]:
        """Return the description as an array's attributes. Fields that do not apply are left out."""
        described: dict[str, object] = {
            "kind": self.kind,
            "units": self.units,
            "long_name": self.long_name,
            "load_power": self.load_power,
            "dimensions": list(self.dimensions),
            "primary": self.primary,
            "worse": self.worse,
            "changes": self.changes,
        }
        attributes = {key: value for key, value in described.items() if value not in (None, "", [])}
        if self.input:
            attributes |= _input_attributes(self.input)
        if not self.spacing_is_known:
            del attributes["log_spaced"]
        return attributes


def _input_attributes(space: Input) -> dict[str, object]:
    """Return the attributes in which the store keeps the space of a parameter."""
    if space.levels:
        return {"default": space.default, "levels": list(space.levels), "magnitudes": list(space.magnitudes)}
    attributes: dict[str, object] = {
        "default": space.default,
        "limits": list(space.limits),
        "log_spaced": space.log_spaced,
        "log": space.log,
        "origin": space.origin,
        "whole": space.whole,
    }
    if space.choices:
        attributes["choices"] = list(space.choices)
    return attributes


def _input_from_attributes(name: str, attributes: Mapping[str, Any]) -> Input | None:
    if "levels" in attributes:
        return Input(
            name,
            levels=tuple(attributes["levels"]),
            magnitudes=tuple(attributes["magnitudes"]),
            default=attributes["default"],
        )
    if "limits" not in attributes:
        return None
    return Input(
        name,
        attributes.get("units", ""),
        limits=tuple(attributes["limits"]),
        log=attributes["log"],
        origin=attributes.get("origin", 0.0),
        default=attributes["default"],
        choices=tuple(attributes.get("choices", ())),
        log_spaced=attributes.get("log_spaced", False),
        whole=attributes.get("whole", False),
    )


_DETAILS = {
    "residual": Column("check"),
    "imbalance_percent": Column("check"),
    RELATIVE_DISPLACEMENT: Column("check", load_power=1),
    STRAIN: Column("check", load_power=1),
    "method": Column("solver"),
    "iterations": Column("solver"),
    "field_bytes": Column("record"),
    "field_mesh": Column("record"),
    "field_mesh_bytes": Column("record"),
    "vtu_bytes": Column("record"),
    "run_number": Column("record"),
    "scaling_fault": Column("record"),
    UNUSED: Column("record"),
}


def detail_column(name: str) -> Column:
    """Return the description of a result that is no output. One that is not known here is a statistic of the mesh."""
    if name.startswith("seconds_"):
        return Column("timing", units="s")
    return _DETAILS.get(name, Column("mesh"))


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
    *_DETAILS,
    "element",
    "sizing",
    "nodes",
    "elements",
    "min_quality",
    "mean_quality",
    "min_jacobian",
    "mended_elements",
    "seconds_mesh",
    "seconds_assemble",
    "seconds_post",
    BEYOND_LINEAR,
    FACET_ANGLE,
}


def check_name(name: str, what: str, has_fields: bool = False) -> None:
    """Raise if a user's name for a parameter, output or dimension cannot be that of an array in the store.

    More names are reserved if the model `has_fields`, since Osseo's solver then records its statistics too.
    """
    if name in _RESERVED or name.startswith(SUPERSEDED) or (has_fields and name in _RESERVED_WITH_FIELDS):
        raise InputError(f"the store keeps the name {name!r} for itself: rename this {what}")
    if not re.fullmatch(r"(?!__)\w[^/\\\0]{0,199}", name):
        raise InputError(f"the {what} name {name!r} must start with a letter or digit, and hold no slash")
