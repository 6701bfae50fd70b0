"""Meshing an OpenCASCADE geometry with Gmsh."""

import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from osseo import names
from osseo.errors import InputError, OsseoError
from osseo.processes import retire
from osseo.solver.settings import MeshSettings

from .cad import CURVE, POINT, SURFACE, VOLUME, Cad, Entity, Groups
from .data import Mesh
from .gmsh_library import gmsh
from .refinement import with_mid_nodes
from .sizing import Sizes

# Gmsh's numbers for types of element and for surface meshers
_TRIANGLE, _QUADRATIC_TRIANGLE = 2, 9
_FRONTAL_DELAUNAY, _MESH_ADAPT = 6, 1

_ALL_SURFACES = ""
"""The name under which all of Gmsh's triangles are carried while their mid-side nodes are placed."""


def mesh_geometry(build: Callable[[Cad], Groups], sizes: Sizes, settings: MeshSettings) -> Mesh:
    """Return a mesh of the geometry that `build(gmsh.model)` makes. Its curved elements may still be inverted.

    Surfaces are meshed by the Frontal-Delaunay algorithm or, if that fails, by the slower MeshAdapt.
    """
    try:
        return _mesh_with(_FRONTAL_DELAUNAY, build, sizes, settings)
    except InputError:
        raise
    except OsseoError:
        return _mesh_with(_MESH_ADAPT, build, sizes, settings)


@contextmanager
def session() -> Iterator[None]:
    """Run Gmsh silently, on one thread and with an empty model. Its errors are raised as `OsseoError`."""
    pipe_handler = signal.getsignal(signal.SIGPIPE)
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    signal.signal(signal.SIGPIPE, pipe_handler)  # Gmsh resets it, and a closed pipe would then kill this process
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


def _mesh_with(surface_mesher: int, build: Callable[[Cad], Groups], sizes: Sizes, settings: MeshSettings) -> Mesh:
    with session():
        groups = build(gmsh.model)
        gmsh.model.occ.synchronize()
        groups = _checked_groups(groups)
        _set_sizes(sizes, settings.size_factor, groups)
        gmsh.option.setNumber("Mesh.Algorithm", surface_mesher)
        gmsh.model.mesh.generate(3)
        _check_edge_lengths(sizes.largest * settings.size_factor)
        return _read_mesh(groups, settings.quadratic)


def _checked_groups(groups: Groups) -> Groups:
    """Return the groups with each entity once. Raise unless all exist, and every volume is in exactly one group."""
    if not isinstance(groups, Mapping):
        raise InputError(f"geometry must return a dict of named parts, not {groups!r:.60}")
    existing = set(gmsh.model.getEntities())
    checked = {name: _checked_entities(name, entities, existing) for name, entities in groups.items()}

    name_of_volume: dict[int, str] = {}
    for name in _names_of(checked, VOLUME):
        for _, tag in checked[name]:
            if tag in name_of_volume:
                raise InputError(
                    f"volume {tag} is in both {name_of_volume[tag]} and {name}, and must be in one: "
                    "fragment lists an overlap under both of its parents"
                )
            name_of_volume[tag] = name
    nameless = [tag for dimension, tag in existing if dimension == VOLUME and tag not in name_of_volume]
    if nameless:
        raise InputError(f"volume {min(nameless)} is in no named part: name it, or remove it from the geometry")
    if not name_of_volume:
        raise InputError("the geometry has no volume")
    return checked


def _checked_entities(name: str, entities: Sequence[Entity], existing: set[Entity]) -> list[Entity]:
    """Return a group's entities, each once and without the sign that Gmsh gives a boundary for its orientation."""
    if np.shape(entities)[1:] != (2,):
        raise InputError(f"the part {name} must be a list of (dimension, tag) pairs, not {entities!r:.60}")
    unique = list(dict.fromkeys((dimension, abs(tag)) for dimension, tag in entities))
    missing = set(unique) - existing
    if missing:
        raise InputError(f"the part {name} has {min(missing)}, which does not exist: name parts after the last boolean")
    if len({dimension for dimension, _ in unique}) > 1:
        raise InputError(f"the part {name} mixes volumes, surfaces, curves or points: give each kind its own name")
    return unique


def _names_of(groups: Groups, dimension: int) -> list[str]:
    """Return the names of the groups whose entities have that dimension."""
    return [name for name, entities in groups.items() if any(found == dimension for found, _ in entities)]


def _check_edge_lengths(largest: float) -> None:
    """Raise if an edge is far too long. On a long thin face, Gmsh can silently leave a triangle that spans it all."""
    triangles, _ = gmsh.model.mesh.getElementsByType(_TRIANGLE)
    longest = gmsh.model.mesh.getElementQualities(triangles, "maxEdge").max()
    if longest > 3 * largest:
        raise OsseoError(f"Gmsh left an edge {longest:.3g} mm long, where {largest:.3g} mm was asked for")


def _set_sizes(sizes: Sizes, factor: float, groups: Groups) -> None:
    """Give Gmsh a size field for each zone and region, and make their minimum the only source of local sizes."""
    fields = gmsh.model.mesh.field
    field_tags = []
    for zone in sizes.zones:
        field = fields.add("MathEval")
        fields.setString(field, "F", zone.formula())
        field_tags.append(field)
    for name, size in sizes.regions.items():
        volumes = groups[names.lookup("region in sizes", name, _names_of(groups, VOLUME))]
        field = fields.add("Constant")
        fields.setNumbers(field, "VolumesList", [tag for _, tag in volumes])
        fields.setNumber(field, "VIn", size)
        field_tags.append(field)
    smallest = fields.add("Min")
    fields.setNumbers(smallest, "FieldsList", field_tags)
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
        "Smoothing": 0,  # it takes a tenth of the time, for no gain in accuracy
    }
    for name, value in options.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)


def _read_mesh(groups: Groups, quadratic: bool) -> Mesh:
    """Return the linear mesh that Gmsh has made, as tet4 or as curved tet10."""
    points = _points_by_tag()
    simplices = {name: _simplices(name, entities) for name, entities in groups.items()}
    volumes, surfaces, curves = (_names_of(groups, dimension) for dimension in (VOLUME, SURFACE, CURVE))
    mesh = Mesh(
        points,
        cells=np.vstack([simplices[name] for name in volumes]),
        region=np.repeat(np.arange(len(volumes), dtype=np.int32), [len(simplices[name]) for name in volumes]),
        region_names=tuple(volumes),
        faces={name: simplices[name] for name in surfaces + curves},  # so that curves get their mid-side nodes too
        node_sets={name: np.unique(simplices[name]) for name in _names_of(groups, POINT)},
    )
    in_volume = np.bincount(mesh.cells.ravel(), minlength=len(points)) > 0
    for name, nodes in simplices.items():
        if not in_volume[nodes].all():
            raise InputError(f"the part {name} does not lie on a volume's mesh: fragment it together with the volumes")
    if quadratic:
        mesh = _with_curved_mid_nodes(mesh)
    faces = {name: mesh.faces[name] for name in surfaces}
    curve_nodes = {name: np.unique(mesh.faces[name]) for name in curves}
    return replace(mesh, faces=faces, node_sets={**curve_nodes, **mesh.node_sets}).without_unused_nodes()


def _points_by_tag() -> np.ndarray:
    """Return the positions of Gmsh's nodes, with each in the row of its tag."""
    tags, coordinates, _ = gmsh.model.mesh.getNodes(returnParametricCoord=False)
    points = np.zeros((int(tags.max()) + 1, 3))
    points[tags] = coordinates.reshape(-1, 3)
    return points


def _with_curved_mid_nodes(mesh: Mesh) -> Mesh:
    """Return the mesh as tet10, with the mid-side nodes on surfaces placed by Gmsh.

    The inner edges are straight. Leaving those to Gmsh as well takes five times as long.
    """
    gmsh.model.mesh.clear(gmsh.model.getEntities(VOLUME))
    gmsh.model.mesh.setOrder(2)
    _, node_tags = gmsh.model.mesh.getElementsByType(_QUADRATIC_TRIANGLE)
    triangles = node_tags.reshape(-1, 6)
    mesh = with_mid_nodes(replace(mesh, faces={**mesh.faces, _ALL_SURFACES: triangles[:, :3]}))
    mesh.points[mesh.faces[_ALL_SURFACES][:, 3:]] = _points_by_tag()[triangles[:, 3:]]
    return mesh


def _simplices(name: str, entities: Sequence[Entity]) -> np.ndarray:
    """Return the node tags of the points, lines, triangles or tetrahedra of a group, one to a row."""
    rows = []
    for entity in entities:
        _, element_tags, node_tags = gmsh.model.mesh.getElements(*entity)
        if not element_tags:
            raise OsseoError(f"Gmsh left part of {name} without elements")
        rows.append(node_tags[0].reshape(len(element_tags[0]), -1).astype(np.int32))
    return np.vstack(rows)
