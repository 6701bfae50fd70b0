"""Reading a Gmsh .msh file. Its groups are the physical groups, and the whole-number labels in $ElementData."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from osseo.errors import InputError
from osseo.solver.formats.meshes.contents import Contents
from osseo.solver.formats.meshes.numbering import Numbering
from osseo.solver.mesh import topology

from . import element_data, version2, version4
from .elements import ELEMENT_TYPES, SUPPORTED_ELEMENTS, Batch, ParsedMesh, type_name
from .groups import Members, label_groups, physical_groups
from .sections import Sections, read_sections

_VTK_NODE_ORDER = [0, 1, 2, 3, 4, 5, 6, 7, 9, 8]
"""Gmsh and VTK differ in the order of the last two mid-edge nodes of a quadratic tetrahedron."""


def read_msh(path: Path) -> Contents:
    """Return the contents of a Gmsh file. Raise if it is damaged, or has volume elements other than tetrahedra."""
    sections = read_sections(path)
    mesh = _parse_mesh(path, sections)
    _check_element_types(path, mesh.batches)
    if not np.isfinite(mesh.points).all():
        raise InputError(f"{path} has a node whose coordinates are not finite")

    numbering = Numbering(path, "node", mesh.node_numbers)
    node_positions = {batch: numbering.positions(batch.nodes) for batch in mesh.batches}
    cells, cell_rows = _merge_repeated_cells({batch: node_positions[batch] for batch in _solids(mesh.batches)})
    members = node_positions | cell_rows

    all_data = [element_data.parse(section, sections.binary) for section in sections.element_data]
    groups = physical_groups(members, sections.mesh.get("PhysicalNames", b""))
    groups += label_groups(members, all_data, groups)
    ignored = sections.ignored + [f"the element data {data.title!r}" for data in all_data if data.labels is None]
    return Contents(mesh.points, cells[:, _VTK_NODE_ORDER[: cells.shape[1]]], groups, ignored)


def _parse_mesh(path: Path, sections: Sections) -> ParsedMesh:
    try:
        if sections.mesh["MeshFormat"].lstrip().startswith(b"2"):
            return version2.parse(sections)
        return version4.parse(path, sections)
    except (ValueError, IndexError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _check_element_types(path: Path, batches: Sequence[Batch]) -> None:
    """Raise unless all elements are of supported types, and there is exactly one type of tetrahedron."""
    wrong_types = {batch.type_number for batch in batches} - ELEMENT_TYPES.keys()
    if not wrong_types:
        solid_types = {batch.type_number for batch in _solids(batches)}
        if len(solid_types) == 1:
            return
        wrong_types = solid_types
    found = ", ".join(map(type_name, sorted(wrong_types))) or "no volume elements"
    raise InputError(f"{path} has {found}: {SUPPORTED_ELEMENTS}")


def _solids(batches: Sequence[Batch]) -> list[Batch]:
    return [batch for batch in batches if batch.dimension == 3]


def _merge_repeated_cells(nodes_by_batch: Members) -> tuple[np.ndarray, dict[Batch, np.ndarray]]:
    """Return the tetrahedra of all batches, (cells, 4 or 10), and the rows that each batch has among them.

    Version 2 lists an element once for each of its physical groups, and these repeats are merged. If a single group
    lists an element twice, it is truly doubled. Nothing is merged then, so that the check of the mesh finds it.
    """
    cells = np.vstack(list(nodes_by_batch.values()))
    batch_sizes = [len(nodes) for nodes in nodes_by_batch.values()]
    rows = np.arange(len(cells))
    if len(nodes_by_batch) > 1:
        cell_ids = topology.row_labels(np.sort(cells, axis=1))
        first_groups = [batch.physical_groups[0] if batch.physical_groups else 0 for batch in nodes_by_batch]
        group_of_cell = np.repeat(first_groups, batch_sizes)
        if _has_repeats(cell_ids) and not _has_repeats(topology.row_labels(np.column_stack([cell_ids, group_of_cell]))):
            _, first_listings, rows = np.unique(cell_ids, return_index=True, return_inverse=True)
            cells = cells[first_listings]
    rows_by_batch = np.split(rows, np.cumsum(batch_sizes)[:-1])
    return cells, dict(zip(nodes_by_batch, rows_by_batch, strict=True))


def _has_repeats(ids: np.ndarray) -> bool:
    """Return whether an id occurs twice. The ids must count from zero without a gap."""
    return ids.max() < len(ids) - 1
