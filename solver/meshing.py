"""Meshing an OpenCASCADE geometry with Gmsh."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..errors import OsseoError
from .mesh import Mesh
from .sizing import Sizes
from .structure import Groups

try:
    import gmsh
except OSError as error:
    raise OsseoError(
        f"Gmsh cannot load ({error}). On Debian or Ubuntu: apt-get install libglu1-mesa libgl1 libgomp1 "
        "libxcursor1 libxft2 libxinerama1 libxrender1. Without root, use the conda environment.yml."
    ) from None

_VTK_ORDER = [0, 1, 2, 3, 4, 5, 6, 7, 9, 8]


def generate(build: Callable[[Any], Groups], sizes: Sizes, size_factor: float, quadratic: bool) -> Mesh:
    """Mesh the geometry that `build(gmsh.model)` makes, with every size multiplied by `size_factor`."""
    with _session():
        groups = build(gmsh.model)
        gmsh.model.occ.synchronize()
        _set_sizes(sizes, size_factor, groups)
        gmsh.model.mesh.generate(3)
        if quadratic:
            gmsh.model.mesh.setOrder(2)
        return _read(groups, quadratic)


@contextmanager
def _session() -> Iterator[None]:
    pipe_handler = signal.getsignal(signal.SIGPIPE)
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    signal.signal(signal.SIGPIPE, pipe_handler)  # Gmsh resets it, and a closed pipe would then kill us
    try:
        gmsh.option.setNumber("General.Terminal", 0)
        gmsh.option.setNumber("General.NumThreads", 1)  # more would make meshes unrepeatable
        yield
    except Exception as error:
        if type(error) is Exception:  # Gmsh raises no other kind
            raise OsseoError(f"Gmsh could not mesh this geometry: {error}") from None
        raise
    finally:
        gmsh.finalize()


def _set_sizes(sizes: Sizes, factor: float, groups: Groups) -> None:
    fields = gmsh.model.mesh.field
    parts = []
    for zone in sizes.zones:
        parts.append(fields.add("MathEval"))
        fields.setString(parts[-1], "F", zone.formula())
    for name, size in sizes.regions.items():
        parts.append(fields.add("Constant"))
        fields.setNumbers(parts[-1], "VolumesList", [tag for _, tag in groups[name]])
        fields.setNumber(parts[-1], "VIn", size)
    smallest = fields.add("Min")
    fields.setNumbers(smallest, "FieldsList", parts)
    fields.setAsBackgroundMesh(smallest)
    options = {
        "Algorithm3D": 1,  # Delaunay: HXT asks for sizes so often that it is slower on graded meshes
        "MeshSizeMax": sizes.largest,
        "MeshSizeFactor": factor,
        "MeshSizeFromCurvature": sizes.per_circle,
        "MeshSizeFromPoints": 0,
        "MeshSizeExtendFromBoundary": 0,
        "LcIntegrationPrecision": 1e-4,
    }
    for name, value in options.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)


def _read(groups: Groups, quadratic: bool) -> Mesh:
    tags, coordinates, _ = gmsh.model.mesh.getNodes(returnParametricCoord=False)
    points = np.zeros((int(tags.max()) + 1, 3))
    points[tags] = coordinates.reshape(-1, 3)
    parts: dict[int, dict[str, np.ndarray]] = {dimension: {} for dimension in range(4)}
    for name, entities in groups.items():
        parts[entities[0][0]][name] = np.vstack([_elements(name, *entity) for entity in entities])
    volumes = list(parts[3].values())
    cells = np.vstack(volumes)
    mesh = Mesh(
        points,
        cells[:, _VTK_ORDER] if quadratic else cells,
        np.repeat(np.arange(len(volumes), dtype=np.int32), [len(volume) for volume in volumes]),
        tuple(parts[3]),
        parts[2],
        {name: np.unique(nodes) for name, nodes in (parts[1] | parts[0]).items()},
    )
    return mesh.renumbered(np.flatnonzero(np.bincount(cells.ravel())))


def _elements(group: str, dimension: int, tag: int) -> np.ndarray:
    _, numbers, nodes = gmsh.model.mesh.getElements(dimension, tag)
    if not numbers:
        raise OsseoError(f"Gmsh left part of {group} without elements")
    return nodes[0].reshape(len(numbers[0]), -1).astype(np.int32)
