"""The `[model]` table of a campaign file. It is one of five records, according to how the model is given."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from osseo.errors import unknown
from osseo.strict import StrictModel

_LISTS_OF_EVERY_KIND = ("depends", "inputs")
"""A store records these keys for every kind of model, as empty lists where they do not apply."""


class _ModelTable(StrictModel):
    def paths(self) -> list[str]:
        """Return the files and folders that the table names, as the user wrote them."""
        return []

    def as_stored(self) -> dict[str, object]:
        """Return the table in the JSON form that a store records."""
        content = self.model_dump(mode="json", exclude_none=True)
        kind = next(iter(content))
        return {kind: content[kind]} | {key: [] for key in _LISTS_OF_EVERY_KIND} | content


class BuiltInModelTable(_ModelTable):
    """One of Osseo's own models."""

    name: str = Field(min_length=1)


class PythonModelTable(_ModelTable):
    """A user's Python function or class."""

    python: str = Field(min_length=1)
    """`FILE.py:FUNCTION` or `FILE.py:CLASS`."""
    depends: list[str] = Field(default_factory=list)
    """Further files and folders that the results depend on."""

    def paths(self) -> list[str]:
        return [self.python.rpartition(":")[0], *self.depends]


class MeshModelTable(_ModelTable):
    """A user's mesh file, with its materials, supports and loads.

    The entries are kept as they were written. The solver's `MeshFileSettings` checks them when the model is loaded.
    """

    mesh: str = Field(min_length=1)
    outputs: dict[str, object] | None = None
    scale: float | None = None
    boxes: dict[str, object] | None = None
    materials: dict[str, object] | None = None
    supports: list[object] | None = None
    loads: list[object] | None = None

    def paths(self) -> list[str]:
        return [self.mesh]


class CommandModelTable(_ModelTable):
    """A user's program.

    The entries are kept as they were written. The solver's `CommandSettings` checks them when the model is loaded.
    """

    command: list[str] = Field(min_length=1)
    depends: list[str] = Field(default_factory=list)
    outputs: dict[str, object] | None = None
    templates: list[str] | None = None
    failure: list[str] | str | None = None
    success: str | None = None

    def paths(self) -> list[str]:
        return list(self.depends)


class ResultsTable(_ModelTable):
    """A user's table of results, whose cases are solved already."""

    results: str = Field(min_length=1)
    inputs: list[str] = Field(default_factory=list)
    outputs: list[str] | None = None
    group: str | None = None
    """The column whose equal cells mark the rows that no split may separate."""

    @field_validator("outputs", mode="before")
    @classmethod
    def _list_of_names(cls, outputs: object) -> object:
        if not (isinstance(outputs, list) and all(isinstance(name, str) for name in outputs)):
            raise ValueError("should be a list of column names")
        return outputs

    def paths(self) -> list[str]:
        return [self.results]


MODEL_KINDS: Mapping[str, type[_ModelTable]] = {
    "name": BuiltInModelTable,
    "python": PythonModelTable,
    "mesh": MeshModelTable,
    "command": CommandModelTable,
    "results": ResultsTable,
}
"""The record of each kind of model, by the key that selects it."""


def _as_record(content: object) -> _ModelTable:
    """Return a `[model]` table as the record of the one kind that it selects."""
    if isinstance(content, _ModelTable):
        return content
    if not isinstance(content, dict):
        raise ValueError("should be a table, [model]")
    known = [*MODEL_KINDS, *(key for record in MODEL_KINDS.values() for key in record.model_fields)]
    unknown_keys = [key for key in content if key not in known]
    if unknown_keys:
        raise unknown("key in [model]", unknown_keys[0], known)
    given = {key: value for key, value in content.items() if not _is_unset(key, value)}
    kinds = [kind for kind in MODEL_KINDS if kind in given]
    if len(kinds) != 1:
        raise ValueError(f"needs exactly one of {', '.join(MODEL_KINDS)}")
    record = MODEL_KINDS[kinds[0]]
    misplaced = [key for key in given if key not in record.model_fields]
    if misplaced:
        raise ValueError(f"has {misplaced[0]}, which does not go with {kinds[0]}")
    return record.model_validate(given)


def _is_unset(key: str, value: object) -> bool:
    return value is None or (key in _LISTS_OF_EVERY_KIND and value == [])


ModelTable = Annotated[
    BuiltInModelTable | PythonModelTable | MeshModelTable | CommandModelTable | ResultsTable,
    BeforeValidator(_as_record),
]
