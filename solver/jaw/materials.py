"""The materials of the jaw models: those of the All-on-4 paper's Table 2, and D1 bone. Moduli are in MPa."""

from collections.abc import Mapping

from osseo.solver.model import Parameter
from osseo.solver.problem import Material

CORTICAL = Material(13_700, 0.30)
TITANIUM = Material(110_000, 0.34)
TRABECULAR = {"D2": Material(1370, 0.30), "D3": Material(700, 0.30), "D4": Material(350, 0.30)}
BARS = {
    "Ti-6Al-4V": Material(110_000, 0.30),
    "Co-Cr": Material(210_000, 0.30),
    "zirconia": Material(200_000, 0.30),
    "PEEK": Material(4000, 0.30),
}
D1 = Material(9500, 0.30)
"""The value that finite-element studies commonly give dense trabecular bone."""


def material_parameter(name: str, default: str, materials: Mapping[str, Material]) -> Parameter:
    """Return a parameter whose levels are the named materials, with their moduli as its magnitudes."""
    moduli = tuple(material.modulus for material in materials.values())
    return Parameter(name, default, changes="material", levels=tuple(materials), magnitudes=moduli)
