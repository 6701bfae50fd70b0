"""All that a finite-element model in a user's own file needs."""

from .solver.finite_element import FiniteElementModel, Groups, Load, Material, Parameters, Support, by_load_case
from .solver.mesh.sizing import Ring, Rod, Sizes, Zone
from .solver.model import Output, Parameter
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
