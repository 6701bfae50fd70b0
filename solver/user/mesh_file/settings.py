"""The `[model]` table for a user's own mesh. Wherever it takes a number, it also takes a parameter's name."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, Strict, model_validator

from osseo.solver.finite_element import MOST_LOAD_CASES

Number = Annotated[float, Strict()] | str
Vector = Annotated[list[Number], Field(min_length=3, max_length=3)]
Box = Annotated[list[Vector], Field(min_length=2, max_length=2)]
Measure = Literal["stress", "mean_stress", "singular_max_stress", "strain", "displacement"]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class MaterialEntry(_Table):
    modulus: Number
    poisson: Number


class SupportEntry(_Table):
    on: str
    axes: str = Field("xyz", pattern="^[xyz]{1,3}$")


class LoadEntry(_Table):
    on: str
    force: Vector = [0.0, 0.0, 0.0]
    pressure: Number = 0.0
    case: int = Field(1, ge=1, le=MOST_LOAD_CASES)

    @model_validator(mode="after")
    def _acts(self) -> "LoadEntry":
        if not (self.pressure or any(self.force)):
            raise ValueError("needs a force or a pressure")
        return self


class MeshFileSettings(_Table):
    mesh: str
    scale: float = Field(1, gt=0)
    """mm per unit of the file"""
    boxes: dict[str, Box] = {}
    materials: dict[str, MaterialEntry] = Field(min_length=1)
    supports: list[SupportEntry] = Field(min_length=1)
    loads: list[LoadEntry] = Field(min_length=1)
    outputs: dict[str, Annotated[list[Measure], Field(min_length=1)]] = {}

    @property
    def measures(self) -> dict[str, list[Measure]]:
        """The outputs, which by default are each material's stress."""
        return self.outputs or {name: ["stress"] for name in self.materials}
