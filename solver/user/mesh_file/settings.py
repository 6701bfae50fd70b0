"""The `[model]` table for a user's own mesh. Wherever it takes a number, it also takes a parameter's name."""

from typing import Annotated, Literal

from pydantic import Field, Strict, model_validator

from osseo.solver.load_cases import MOST_LOAD_CASES
from osseo.strict import StrictModel

Number = Annotated[float, Strict()] | str
"""A number, or the name of a parameter, which may have a minus sign before it."""
Vector = Annotated[list[Number], Field(min_length=3, max_length=3)]
Corners = Annotated[list[Vector], Field(min_length=2, max_length=2)]
Measure = Literal["stress", "mean_stress", "singular_max_stress", "strain", "displacement"]


class MaterialEntry(StrictModel):
    """The material of one region: its Young's modulus in MPa, and its Poisson's ratio."""

    modulus: Number
    poisson: Number


class SupportEntry(StrictModel):
    """One `[[model.supports]]` table: a group or a box, and the axes along which it is held."""

    on: str
    axes: str = Field("xyz", pattern="^[xyz]{1,3}$")


class LoadEntry(StrictModel):
    """One `[[model.loads]]` table: a resultant force in N or an inward pressure in MPa, on a group or a box."""

    on: str
    force: Vector = Field([0.0, 0.0, 0.0])
    pressure: Number = 0.0
    case: int = Field(1, ge=1, le=MOST_LOAD_CASES)

    @model_validator(mode="after")
    def _check_not_zero(self) -> "LoadEntry":
        if not (self.pressure or any(self.force)):
            raise ValueError("needs a force or a pressure")
        return self


class MeshFileSettings(StrictModel):
    """The whole table. Its keys, their order and their defaults are hashed into the model's version."""

    mesh: str
    """The path of the mesh file, from the campaign file's folder."""
    scale: float = Field(1, gt=0)
    """The mm in one unit of length of the file."""
    boxes: dict[str, Corners] = Field({})
    """Named boxes, each as two opposite corners in mm."""
    materials: dict[str, MaterialEntry] = Field(min_length=1)
    """The materials, by region or box. Where two overlap, the later one holds."""
    supports: list[SupportEntry] = Field(min_length=1)
    loads: list[LoadEntry] = Field(min_length=1)
    outputs: dict[str, Annotated[list[Measure], Field(min_length=1)]] = Field({})

    @property
    def measures(self) -> dict[str, list[Measure]]:
        """What is measured in each named part. By default it is the stress of each material."""
        return self.outputs or {name: ["stress"] for name in self.materials}
