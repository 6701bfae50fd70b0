"""Small elasticity problems with known answers."""

from itertools import permutations, product

import numpy as np

from osseo.solver.fem.discrete import DiscreteProblem
from osseo.solver.fem.system import Discretisation, System
from osseo.solver.finite_element import FiniteElementModel
from osseo.solver.mesh import elements
from osseo.solver.mesh.data import Mesh
from osseo.solver.mesh.mapping import isoparametric_map
from osseo.solver.mesh.sizing import Rod, Sizes, Zone
from osseo.solver.model import Case, Parameter
from osseo.solver.problem import Load, Material, Support
from osseo.solver.settings import MeshSettings, RunSettings


def run(model, values=None, method="auto", **mesh):
    """Solve one case, which must succeed, and return its result."""
    (result,) = model.run([Case(model.complete(values or {}))], MeshSettings(**mesh), RunSettings(method))
    assert not result.error, result.error
    return result


def cube(cells_per_side, quadratic, jitter=0.0, seed=0):
    """The unit cube in Kuhn's six tetrahedra per cell. Its region is 1 where x > 1/2, a plane that jitter keeps."""
    n = cells_per_side
    grid = np.array(list(product(range(n + 1), repeat=3)))
    paths = np.array(
        [np.cumsum([[0, 0, 0], *np.eye(3, dtype=int)[list(order)]], axis=0) for order in permutations(range(3))]
    )
    cells = ((grid[(grid < n).all(axis=1)][:, None, None] + paths) @ [(n + 1) ** 2, n + 1, 1]).reshape(-1, 4)
    movable = (grid > 0) & (grid < n) & ((2 * grid != n) | [False, True, True])
    points = (grid + movable * np.random.default_rng(seed).uniform(-jitter, jitter, grid.shape)) / n
    flipped = isoparametric_map(points, cells).volumes[:, 0] < 0
    cells[flipped] = cells[flipped][:, [1, 0, 2, 3]]
    region = (points[cells].mean(axis=1)[:, 0] > 0.5).astype(np.int32)
    if quadratic:
        edges, number = np.unique(np.sort(cells[:, elements.EDGES]).reshape(-1, 2), axis=0, return_inverse=True)
        cells = np.hstack([cells, len(points) + number.reshape(-1, 6)])
        points = np.vstack([points, points[edges].mean(axis=1)])
    sides = [(0, 1, 2, 4, 5, 6), (0, 1, 3, 4, 8, 7), (1, 2, 3, 5, 9, 8), (0, 2, 3, 6, 9, 7)]
    triangles = np.vstack([cells[:, side[: 6 if quadratic else 3]] for side in sides])
    faces = {
        f"{'xyz'[axis]}{at}": triangles[(points[triangles, axis] == at).all(axis=1)]
        for axis in range(3)
        for at in (0, 1)
    }
    return Mesh(points, cells.astype(np.int32), region, ("LEFT", "RIGHT"), faces)


def system(grid: Discretisation, fixed, materials, method="direct"):
    """Return the stiffness equations with one material for each region, ready for any forces."""
    lame = np.array([material.lame for material in materials])[grid.mesh.region]
    return System(grid, DiscreteProblem(lame, fixed, forces=()), method)


def corner_stress(solution, point):
    """Stress at a corner node: extrapolated from the Gauss points, and averaged over its elements."""
    mesh = solution.mesh
    cell, corner = np.nonzero(np.linalg.norm(mesh.points[mesh.cells[:, :4]] - point, axis=-1) < 1e-6)
    blend = np.linalg.inv(elements.GAUSS_PLACES[10])
    return np.einsum("cq,cqk->k", blend[corner], solution.stress[cell]) / len(cell)


class Benchmark(FiniteElementModel):
    """A single body of one material."""

    name = "benchmark"
    parameters = (Parameter("axis", 0.0, changes="load"),)
    material = Material(210_000, 0.3)

    def materials(self, p):
        return {"BODY": self.material}


def _on_plane(cad, dimension, axis, at):
    boxes = {entity: np.reshape(cad.getBoundingBox(*entity), (2, 3)) for entity in cad.getEntities(dimension)}
    return [entity for entity, box in boxes.items() if np.abs(box[:, axis] - at).max() < 1e-3]


class Quadrant(Benchmark):
    """The quadrant x, y ≥ 0 between two ellipses, extruded through the given heights."""

    inner, outer, heights = (2000, 1000), (3250, 2750), (0, 1)

    def geometry(self, cad, p, mesh):
        occ, z = cad.occ, self.heights[0]
        ring, _ = occ.cut([(2, occ.addDisk(0, 0, z, *self.outer))], [(2, occ.addDisk(0, 0, z, *self.inner))])
        face, _ = occ.intersect(ring, [(2, occ.addRectangle(0, 0, z, 2 * self.outer[0], 2 * self.outer[0]))])
        for rise in np.diff(self.heights):
            face = occ.extrude(face, 0, 0, rise)[:1]
        occ.synchronize()
        planes = [("X", 0, 0), ("Y", 1, 0), ("BOTTOM", 2, z), ("TOP", 2, self.heights[-1])]
        groups = {name: _on_plane(cad, 2, axis, at) for name, axis, at in planes}
        flat = {face for faces in groups.values() for face in faces} | set(_on_plane(cad, 2, 2, 0))
        halfway = (self.inner[0] + self.outer[0]) / 2
        far = {entity: cad.getBoundingBox(*entity)[3] > halfway for entity in cad.getEntities()}
        curved = [face for face in cad.getEntities(2) if face not in flat]
        straight = set(_on_plane(cad, 1, 0, 0) + _on_plane(cad, 1, 1, 0))
        return groups | {
            "BODY": cad.getEntities(3),
            "OUTER": [face for face in curved if far[face]],
            "INNER": [face for face in curved if not far[face]],
            "WAIST": [curve for curve in _on_plane(cad, 1, 2, 0) if far[curve] and curve not in straight],
        }

    def supports(self, p):
        return [Support("X", "x"), Support("Y", "y"), Support("BOTTOM", "z")]


class LE10(Quadrant):
    """The NAFEMS thick plate under pressure."""

    heights = (-300, 0, 300)

    def sizes(self, p, mesh):
        return Sizes(200, zones=[Zone(Rod((2000, 0, 300), (2000, 0, 300), 0), 15, 0.2)])

    def supports(self, p):
        return [Support("X", "x"), Support("Y", "y"), Support("OUTER", "xy"), Support("WAIST", "z")]

    def loads(self, p):
        return [Load("TOP", pressure=1)]

    def measure(self, p, solution):
        return {"stress": corner_stress(solution, (2000, 0, 300))[1]}


class LE1(Quadrant):
    """The NAFEMS elliptic membrane."""

    heights = (0, 20)

    def sizes(self, p, mesh):
        return Sizes(120, zones=[Zone(Rod((2000, 0, 0), (2000, 0, 20), 0), 12, 0.15)])

    def loads(self, p):
        return [Load("OUTER", pressure=-10)]

    def measure(self, p, solution):
        return {"stress": corner_stress(solution, (2000, 0, 0))[1]}


class Lame(Quadrant):
    """Lamé's thick cylinder under inner pressure, in plane strain."""

    inner, outer, heights = (10, 10), (20, 20), (0, 2)

    def sizes(self, p, mesh):
        return Sizes(0.8)

    def supports(self, p):
        return [*super().supports(p), Support("TOP", "z")]

    def loads(self, p):
        return [Load("INNER", pressure=100)]

    def measure(self, p, solution):
        radial, hoop = corner_stress(solution, (10, 0, 0))[:2]
        return {"hoop": hoop, "radial": radial, "displacement": solution.max_displacement()}


class Cantilever(Benchmark):
    """MacNeal and Harder's straight beam, loaded along `axis`."""

    material = Material(1e7, 0.3)

    def geometry(self, cad, p, mesh):
        body = cad.occ.addBox(0, 0, 0, 6, 0.2, 0.1)
        cad.occ.synchronize()
        return {"BODY": [(3, body)], "ROOT": _on_plane(cad, 2, 0, 0), "TIP": _on_plane(cad, 2, 0, 6)}

    def sizes(self, p, mesh):
        return Sizes(0.2)

    def supports(self, p):
        return [Support("ROOT")]

    def loads(self, p):
        return [Load("TIP", np.eye(3)[int(p["axis"])])]

    def measure(self, p, solution):
        return {"tip": solution.displacement[solution.mesh.nodes_on("TIP"), int(p["axis"])].mean()}
