"""Meshing an OpenCASCADE geometry with Gmsh."""

import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from osseo import names
from osseo.errors import InputError, OsseoError
from osseo.processes import retire
from osseo.solver.finite_element import Groups

from .data import Mesh
from .sizing import Sizes
from .topology import with_mid_nodes

try:
    import gmsh
except OSError as error:
    raise OsseoError(
        f"Gmsh cannot load ({error}). On Debian or Ubuntu: apt-get install libglu1-mesa libgl1 libgomp1 "
        "libxcursor1 libxft2 libxinerama1 libxrender1. Without root, use the conda environment.yml."
    ) from None

_TRIANGLE, _QUADRATIC_TRIANGLE = 2, 9
_SURFACE_MESHERS = (6, 1)  # Frontal-Delaunay, and if that fails the slower MeshAdapt


def generate(build: Callable[[Any], Groups], sizes: Sizes, size_factor: float, quadratic: bool) -> Mesh:
    """Mesh the geometry that `build(gmsh.model)` makes, with every size multiplied by `size_factor`."""
    for surface_mesher in _SURFACE_MESHERS:
        try:
            with session():
                groups = build(gmsh.model)
                gmsh.model.occ.synchronize()
                groups = _checked(groups)
                _set_sizes(sizes, size_factor, groups)
                gmsh.option.setNumber("Mesh.Algorithm", surface_mesher)
                gmsh.model.mesh.generate(3)
                _check_sizes(sizes.largest * size_factor)
                return _read(groups, quadratic)
        except InputError:
            raise
        except OsseoError as error:
            failure = error
    raise failure


def _checked(groups: Groups) -> Groups:
    """The groups with each entity once. Raises unless all exist, and every volume is in exactly one group."""
    if not isinstance(groups, Mapping):
        raise InputError(f"geometry must return a dict of named parts, not {groups!r:.60}")
    existing, owners, checked = set(gmsh.model.getEntities()), dict[int, str](), {}
    for name, entities in groups.items():
        if np.shape(entities)[1:] != (2,):
            raise InputError(f"the part {name} must be a list of (dimension, tag) pairs, not {entities!r:.60}")
        checked[name] = list(dict.fromkeys((dimension, abs(tag)) for dimension, tag in entities))
        if gone := set(checked[name]) - existing:
            raise InputError(
                f"the part {name} has {min(gone)}, which does not exist: name parts after the last boolean"
            )
        if len({dimension for dimension, _ in entities}) > 1:
            raise InputError(f"the part {name} mixes volumes, surfaces, curves or points: give each kind its own name")
        for dimension, tag in checked[name]:
            if dimension == 3 and owners.setdefault(tag, name) != name:
                raise InputError(
                    f"volume {tag} is in both {owners[tag]} and {name}, and must be in one: "
                    "fragment lists an overlap under both of its parents"
                )
    if nameless := [tag for dimension, tag in sorted(existing) if dimension == 3 and tag not in owners]:
        raise InputError(f"volume {nameless[0]} is in no named part: name it, or remove it from the geometry")
    if not owners:
        raise InputError("the geometry has no volume")
    return checked


def _check_sizes(largest: float) -> None:
    """On a long thin face, Gmsh can leave a triangle that spans its whole length, and say nothing."""
    triangles, _ = gmsh.model.mesh.getElementsByType(_TRIANGLE)
    if (longest := gmsh.model.mesh.getElementQualities(triangles, "maxEdge").max()) > 3 * largest:
        raise OsseoError(f"Gmsh left an edge {longest:.3g} mm long, where {largest:.3g} mm was asked for")


@contextmanager
def session() -> Iterator[None]:
    pipe_handler = signal.getsignal(signal.SIGPIPE)
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    signal.signal(signal.SIGPIPE, pipe_handler)  # Gmsh resets it, and a closed pipe would then kill us
    try:
        gmsh.option.setNumber("General.Terminal", 0)
        gmsh.option.setNumber("General.NumThreads", 1)  # more would make meshes unrepeatable
        yield
    except Exception as error:
        if type(error) is Exception:  # Gmsh raises no other kind
            retire()  # after some errors, every later mesh of this process would fail too
            raise OsseoError(f"Gmsh could not mesh this geometry: {error}") from None
        raise
    finally:
        gmsh.finalize()


def _set_sizes(sizes: Sizes, factor: float, groups: Groups) -> None:
    fields = gmsh.model.mesh.field
    parts, volumes = [], [name for name, entities in groups.items() if entities[0][0] == 3]
    for zone in sizes.zones:
        parts.append(fields.add("MathEval"))
        fields.setString(parts[-1], "F", zone.formula())
    for name, size in sizes.regions.items():
        parts.append(fields.add("Constant"))
        fields.setNumbers(
            parts[-1], "VolumesList", [tag for _, tag in groups[names.lookup("region in sizes", name, volumes)]]
        )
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
        "LcIntegrationPrecision": 1e-3,
        "Renumber": 0,
        "Smoothing": 0,  # a tenth of the time, for no gain in accuracy
    }
    for name, value in options.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)


def _read(groups: Groups, quadratic: bool) -> Mesh:
    points = node_points()
    simplices = {name: np.vstack([_elements(name, *one) for one in entities]) for name, entities in groups.items()}
    parts = [[name for name, entities in groups.items() if entities[0][0] == dimension] for dimension in range(4)]
    mesh = Mesh(
        points,
        np.vstack([simplices[name] for name in parts[3]]),
        np.repeat(np.arange(len(parts[3]), dtype=np.int32), [len(simplices[name]) for name in parts[3]]),
        tuple(parts[3]),
        {name: simplices[name] for name in parts[2] + parts[1]},
        {name: np.unique(simplices[name]) for name in parts[0]},
    )
    in_volume = np.bincount(mesh.cells.ravel(), minlength=len(points)) > 0
    for name, nodes in simplices.items():
        if not in_volume[nodes].all():
            raise InputError(f"the part {name} does not lie on a volume's mesh: fragment it together with the volumes")
    mesh = _curved(mesh) if quadratic else mesh
    curves = {name: np.unique(mesh.faces[name]) for name in parts[1]}
    return replace(
        mesh, faces={name: mesh.faces[name] for name in parts[2]}, node_sets={**curves, **mesh.node_sets}
    ).without_loose_nodes()


def node_points() -> np.ndarray:
    """Coordinates by node tag."""
    tags, coordinates, _ = gmsh.model.mesh.getNodes(returnParametricCoord=False)
    points = np.zeros((int(tags.max()) + 1, 3))
    points[tags] = coordinates.reshape(-1, 3)
    return points


def _curved(mesh: Mesh) -> Mesh:
    """Gmsh places the mid-side nodes on surfaces. Leaving the straight inner edges to it takes five times as long."""
    gmsh.model.mesh.clear(gmsh.model.getEntities(3))
    gmsh.model.mesh.setOrder(2)
    triangles = gmsh.model.mesh.getElementsByType(_QUADRATIC_TRIANGLE)[1].reshape(-1, 6)
    mesh = with_mid_nodes(replace(mesh, faces={**mesh.faces, "": triangles[:, :3]}))
    mesh.points[mesh.faces[""][:, 3:]] = node_points()[triangles[:, 3:]]
    return mesh


def _elements(group: str, dimension: int, tag: int) -> np.ndarray:
    _, numbers, nodes = gmsh.model.mesh.getElements(dimension, tag)
    if not numbers:
        raise OsseoError(f"Gmsh left part of {group} without elements")
    return nodes[0].reshape(len(numbers[0]), -1).astype(np.int32)
