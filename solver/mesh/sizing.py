"""Wanted element sizes, as a model states them. Lengths are in mm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

Point = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Rod:
    """The space within `radius` of a line segment: a ball, if the two ends are the same."""

    start: Point
    end: Point
    radius: float

    def distance(self) -> str:
        """Distance from the rod, as a formula in x, y and z."""
        axis = np.subtract(self.end, self.start)
        length = float(np.linalg.norm(axis))
        squared = _squared_distance(self.start)
        if length > 0:
            along = _along(self.start, axis / length)
            squared = f"abs({squared}-{along}^2)+max(0,abs({along}-{length / 2:f})-{length / 2:f})^2"
        return f"max(0,sqrt({squared})-{self.radius:f})"


@dataclass(frozen=True)
class Ring:
    """A circle, such as the edge where two bonded parts meet. `axis` is its unit normal."""

    centre: Point
    axis: Point
    radius: float

    def distance(self) -> str:
        """Distance from the circle, as a formula in x, y and z."""
        along = _along(self.centre, self.axis)
        across = f"sqrt(abs({_squared_distance(self.centre)}-{along}^2))"
        return f"sqrt({along}^2+({across}-{self.radius:f})^2)"


@dataclass(frozen=True)
class Zone:
    """Elements of `size` on a shape, larger by `growth` for each mm away from it."""

    shape: Rod | Ring
    size: float
    growth: float = 1000.0

    def formula(self) -> str:
        return f"{self.size:f}+{self.growth:f}*{self.shape.distance()}"


@dataclass(frozen=True)
class Sizes:
    """Element sizes at production density. The smallest that applies at a place is used."""

    largest: float
    regions: Mapping[str, float] = field(default_factory=dict)
    zones: Sequence[Zone] = ()
    per_circle: int = 0
    """The fewest elements around a full circle, or 0 to disregard curvature."""
    singular: str | None = None
    """Named curves where stress is singular. Tet10 elements there are made to follow it."""


def _squared_distance(point: Point) -> str:
    return "+".join(f"({axis}{-value:+f})^2" for axis, value in zip("xyz", point, strict=True))


def _along(origin: Point, direction: Point) -> str:
    terms = "".join(f"{value:+f}*{axis}" for axis, value in zip("xyz", direction, strict=True) if value)
    return f"(0{terms}{-np.dot(origin, direction):+f})"
