"""All that a finite-element model in a user's own file needs."""

from .solver.model import Output, Parameter
from .solver.settings import MeshSettings
from .solver.sizing import Ring, Rod, Sizes, Zone
from .solver.structure import FiniteElementModel, Groups, Load, Material, Parameters, Support, by_load_case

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
