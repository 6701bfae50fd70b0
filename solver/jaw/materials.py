"""The materials of the All-on-4 paper's Table 2, and D1 bone."""

from collections.abc import Mapping
from typing import Any

from osseo.solver.finite_element import Material

CORTICAL, TITANIUM = Material(13_700, 0.30), Material(110_000, 0.34)
TRABECULAR = {"D2": Material(1370, 0.30), "D3": Material(700, 0.30), "D4": Material(350, 0.30)}
BARS = {
    "Ti-6Al-4V": Material(110_000, 0.30),
    "Co-Cr": Material(210_000, 0.30),
    "zirconia": Material(200_000, 0.30),
    "PEEK": Material(4000, 0.30),
}
D1 = Material(9500, 0.30)
"""The value that finite-element studies commonly give dense trabecular bone"""


def choice(materials: Mapping[str, Material]) -> dict[str, Any]:
    """The keywords of a parameter that picks one."""
    return {
        "levels": tuple(materials),
        "magnitudes": tuple(one.modulus for one in materials.values()),
        "changes": "material",
    }
