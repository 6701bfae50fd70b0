"""All that a user needs to write a finite-element model in a file of their own. Units are mm, N and MPa.

Subclass `FiniteElementModel`, and declare its `Parameter`s and `Output`s. Its methods return the geometry's `Groups`,
the element `Sizes`, and each case's `Material`s, `Support`s and `Load`s, and measure the outputs in a solution.
`osseo init own-geometry` writes a complete example.
"""

from .solver.finite_element import FiniteElementModel
from .solver.load_cases import by_load_case
from .solver.mesh.cad import Groups
from .solver.mesh.sizing import Ring, Rod, Sizes, Zone
from .solver.model import Output, Parameter, Parameters
from .solver.problem import Load, Material, Support
from .solver.settings import MeshSettings

__all__ = [
    "FiniteElementModel",
    "Groups",
    "Load",
    "Material",
    "MeshSettings",
    "Output",
    "Parameter",
    "Parameters",
    "Ring",
    "Rod",
    "Sizes",
    "Support",
    "Zone",
    "by_load_case",
]
