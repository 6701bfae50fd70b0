"""The statement of an elasticity problem as plain data: materials, supports and loads. Units are mm, N and MPa.

Built-in models, users' classes and users' meshes all state a case as a `Problem`, and both the analysis and the
CalculiX deck start from it. It refers to parts by name and holds no node numbers, so it suits every mesh of a geometry.
`fem/discrete.py` applies it to one mesh.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from osseo import names
from osseo.errors import InputError

from .mesh.boxes import Box


@dataclass(frozen=True)
class Material:
    """An isotropic, linear-elastic material.

    Attributes:
        modulus: Young's modulus in MPa. It must be positive.
        poisson: Poisson's ratio, above -1 and below 0.5.

    Example:
        >>> titanium = Material(modulus=110_000, poisson=0.34)
    """

    modulus: float
    poisson: float

    def __post_init__(self) -> None:
        if not 0 < self.modulus < np.inf:
            raise InputError(f"impossible material: its modulus must be positive, not {self.modulus:g} MPa")
        if not -1 < self.poisson < 0.5:
            raise InputError(
                f"impossible material: its Poisson's ratio must be above -1 and below 0.5, not {self.poisson:g}"
            )

    @property
    def lame(self) -> tuple[float, float]:
        """Lamé's constants in MPa: λ, and the shear modulus μ."""
        shear_modulus = self.modulus / (2 * (1 + self.poisson))
        return 2 * shear_modulus * self.poisson / (1 - 2 * self.poisson), shear_modulus


@dataclass(frozen=True)
class Support:
    """A surface, curve or point whose nodes cannot move along some axes.

    Attributes:
        name: The name that the model's `geometry` gives the part.
        axes: The axes along which it is held. The default, "xyz", clamps it.

    Example:
        >>> clamp = Support("HELD")
        >>> symmetry_plane = Support("MIDDLE", axes="x")
    """

    name: str
    axes: str = "xyz"

    def __post_init__(self) -> None:
        axes = {str(axis).lower() for axis in self.axes} - {",", " "}
        if not axes or not axes <= set("xyz"):
            raise InputError(f'the support on {self.name} takes axes such as "xyz" or "z", not {self.axes!r}')
        object.__setattr__(self, "axes", "".join(sorted(axes)))


@dataclass(frozen=True)
class Load:
    """A force or a pressure, or both, on a named part.

    Attributes:
        name: The name that the model's `geometry` gives a surface, a curve or a point.
        force: The resultant along x, y and z, in N. On a surface it is spread as a uniform traction. On a curve or a
            point, the nodes share it equally.
        pressure: A uniform pressure in MPa, on an outer surface only. A positive one pushes into the body.
        where: A function that limits the load to a part of a surface. It gets points (..., 3) in mm, and returns a
            mask (...) of those that are loaded. The edge of that part need not follow the mesh. A force keeps its
            resultant, and its edge is found to about an eighth of an element. For a pressure, the loaded area is
            measured to about 0.1 %, and the case fails if the mesh is too coarse for that. A separate spot that is
            smaller than an eighth of an element can go unseen.
        case: The number of its load case. Loads with the same number act together, and each load case is solved by
            itself.

    Example:
        >>> bite = Load("TOP", force=(0, 0, -150), where=lambda points: points[..., 0] > 40)
        >>> swelling = Load("BORE", pressure=2.5, case=2)
    """

    name: str
    force: Sequence[float] | np.ndarray = (0.0, 0.0, 0.0)
    pressure: float = 0.0
    where: Callable[[np.ndarray], np.ndarray] | None = None
    case: int = 1

    def __post_init__(self) -> None:
        if np.shape(self.force) != (3,) or not np.isfinite(self.force).all():
            raise InputError(f"the force on {self.name} must be three finite numbers, not {self.force!r}")
        if np.shape(self.pressure) != () or not np.isfinite(self.pressure):
            raise InputError(f"the pressure on {self.name} must be one finite number, not {self.pressure!r}")


@dataclass(frozen=True)
class OrientedLoad(Load):
    """A load on a surface whose triangles each face away from the element that a pressure pushes into.

    Surfaces from a user's mesh file are oriented in this way, so they can take a pressure even inside the mesh.

    Attributes:
        box: Limits the load to exactly the part of the surface that is inside it.
    """

    box: Box | None = None


@dataclass(frozen=True)
class Problem:
    """All that decides the solution of a case, apart from its mesh.

    Attributes:
        materials: The material of each region, by the region's name.
        supports: The supports, which hold in every load case.
        loads: The loads of all load cases.
    """

    materials: Mapping[str, Material]
    supports: tuple[Support, ...]
    loads: tuple[Load, ...]

    def load_cases(self) -> list[list[Load]]:
        """Return the loads of each load case, in the order of the load cases' numbers."""
        numbers = sorted({load.case for load in self.loads})
        return [[load for load in self.loads if load.case == number] for number in numbers]

    def materials_of(self, regions: Sequence[str]) -> list[Material]:
        """Return the material of each of a mesh's regions. Raise if one has none, or if a material has no region."""
        materials = names.lookup_keys("volume in materials", self.materials, regions)
        missing = [region for region in regions if region not in materials]
        if missing:
            raise InputError(f"the volume {missing[0]} has no material")
        return [materials[region] for region in regions]
