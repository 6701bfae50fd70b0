"""The fields of one case in memory, and their arrays under the names that VTK gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from osseo.solver.mesh.data import Mesh

_VTK_CELL_TYPES = {4: 10, 10: 24}
"""VTK's numbers for linear and quadratic tetrahedra, by their node counts."""


@dataclass(frozen=True, eq=False)
class Fields:
    """What a field file holds."""

    mesh: Mesh
    displacements: Sequence[np.ndarray]
    """One array for each load case, (nodes, 3) in mm."""
    cell_data: Mapping[str, np.ndarray]
    """The means over each element: `stress` in MPa and `strain`, both (elements, 6) as xx, yy, zz, xy, yz, xz, and
    `von_mises` in MPa. Those of the second load case are `stress_2` and so on."""
    about: Mapping[str, Any]
    """The model, parameters and mesh record that the fields come from. It is stored as JSON."""


def numbered(name: str, case: int) -> str:
    """Return a field's name in a load case that is counted from zero: `stress`, `stress_2`, `stress_3` and so on."""
    return f"{name}_{case + 1}" if case else name


def cell_arrays(cells: np.ndarray) -> dict[str, np.ndarray]:
    """Return the three arrays by which VTK describes elements. `cells` is (elements, 4 or 10)."""
    nodes_per_cell = cells.shape[1]
    return {
        "Connectivity": cells.ravel(),
        "Offsets": np.arange(0, cells.size + 1, nodes_per_cell, dtype=np.int32),
        "Types": np.full(len(cells), _VTK_CELL_TYPES[nodes_per_cell], np.uint8),
    }


def grid_sections(fields: Fields) -> dict[str, dict[str, np.ndarray]]:
    """Return the arrays of VTK's unstructured grid, by section and then by name. Cell data is in single precision."""
    point_data = {numbered("displacement", case): values for case, values in enumerate(fields.displacements)}
    cell_data = {name: values.astype(np.float32, copy=False) for name, values in fields.cell_data.items()}
    return {
        "Points": {"Points": fields.mesh.points},
        "Cells": cell_arrays(fields.mesh.cells),
        "PointData": point_data,
        "CellData": {"region": fields.mesh.region, **cell_data},
    }
