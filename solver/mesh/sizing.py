"""The element sizes that a model asks for, and their formulas for Gmsh. Lengths are in mm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

Point = Sequence[float] | np.ndarray


@dataclass(frozen=True)
class Rod:
    """The space within a distance of a line segment, as the shape of a `Zone`. If its ends coincide, it is a ball.

    Attributes:
        start: One end of the segment, as x, y and z in mm.
        end: The other end.
        radius: The distance in mm. With 0, the shape is the segment itself.

    Example:
        >>> screw = Rod(start=(0, 0, 0), end=(0, 0, 12), radius=2)
    """

    start: Point
    end: Point
    radius: float

    def distance(self) -> str:
        """Return the distance from the rod, which is 0 inside it, as a formula in x, y and z for Gmsh."""
        axis = np.subtract(self.end, self.start)
        length = float(np.linalg.norm(axis))
        squared = _squared_distance(self.start)
        if length > 0:
            along = _distance_along(self.start, axis / length)
            beyond_ends = f"max(0,abs({along}-{length / 2:f})-{length / 2:f})"
            squared = f"abs({squared}-{along}^2)+{beyond_ends}^2"
        return f"max(0,sqrt({squared})-{self.radius:f})"


@dataclass(frozen=True)
class Ring:
    """The line of a circle, such as the edge where two bonded parts meet, as the shape of a `Zone`.

    Attributes:
        centre: The circle's centre, as x, y and z in mm.
        axis: The normal of its plane, which must have length 1.
        radius: Its radius in mm.

    Example:
        >>> rim = Ring(centre=(0, 0, 12), axis=(0, 0, 1), radius=2)
    """

    centre: Point
    axis: Point
    radius: float

    def distance(self) -> str:
        """Return the distance from the circle's line, as a formula in x, y and z for Gmsh."""
        along = _distance_along(self.centre, self.axis)
        across = f"sqrt(abs({_squared_distance(self.centre)}-{along}^2))"
        return f"sqrt({along}^2+({across}-{self.radius:f})^2)"


@dataclass(frozen=True)
class Zone:
    """A local refinement: small elements on a shape, which grow with the distance from it.

    Attributes:
        shape: A `Rod` or a `Ring`.
        size: The element size on and inside the shape, in mm.
        growth: The mm that the size grows by for each mm of distance. The default ends the zone at its shape.

    Example:
        >>> around_hole = Zone(Rod((15, 6, 0), (15, 6, 4), radius=2), size=0.5, growth=0.4)
    """

    shape: Rod | Ring
    size: float
    growth: float = 1000.0

    def formula(self) -> str:
        """Return the element size as a formula in x, y and z for Gmsh."""
        return f"{self.size:f}+{self.growth:f}*{self.shape.distance()}"


@dataclass(frozen=True)
class Sizes:
    """The element sizes at production density, as edge lengths in mm. At each place, the smallest that applies is used.

    Attributes:
        largest: The size where nothing asks for a smaller one.
        regions: A size for each of some named volumes.
        zones: Local refinements.
        per_circle: The fewest elements around a full circle of a curved surface, or 0 to disregard curvature.
        singular: The name of a group of curves along which stress is singular, such as the edge of a bonded joint. The
            mid-side nodes of tet10 elements move towards them, which lets those elements follow the singularity.

    Example:
        >>> sizes = Sizes(2.5, regions={"SCREW": 1.0}, zones=[Zone(Ring((0, 0, 12), (0, 0, 1), 2), 0.3, 0.5)])
    """

    largest: float
    regions: Mapping[str, float] = field(default_factory=dict)
    zones: Sequence[Zone] = ()
    per_circle: int = 0
    singular: str | None = None


def _squared_distance(point: Point) -> str:
    return "+".join(f"({axis}{-value:+f})^2" for axis, value in zip("xyz", point, strict=True))


def _distance_along(origin: Point, direction: Point) -> str:
    terms = "".join(f"{value:+f}*{axis}" for axis, value in zip("xyz", direction, strict=True) if value)
    return f"(0{terms}{-np.dot(origin, direction):+f})"
