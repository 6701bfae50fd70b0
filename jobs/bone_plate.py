"""A bone plate with one screw hole, clamped at one end and bent at the other. Units are mm, N and MPa."""

from typing import Any

from osseo.modelling import (
    FiniteElementModel,
    Groups,
    Load,
    Material,
    MeshSettings,
    Output,
    Parameter,
    Parameters,
    Rod,
    Sizes,
    Support,
    Zone,
)

LENGTH = 50.0  # along x
WIDTH = 12.0  # along y
HOLE_X = 15.0  # from the clamped end


class BonePlate(FiniteElementModel):
    """To add an output, declare it in `outputs` and return its value from `measure`."""

    parameters = (
        Parameter("thickness", 3.5, "mm", limits=(1, 8), log=True),
        Parameter("hole_diameter", 4.5, "mm", limits=(1, 10)),
        Parameter("modulus", 110_000.0, "MPa", changes="material", limits=(1000, 300_000), log=True),
        Parameter("load", 50.0, "N", changes="scale", limits=(0.1, 5000)),
    )
    outputs = (
        Output("deflection", "mm", load_power=1, worse="high"),
        Output("hole_stress", "MPa", load_power=1, worse="high", description="Peak von Mises stress around the hole"),
    )

    def geometry(self, cad: Any, p: Parameters, mesh: MeshSettings) -> Groups:
        """Build the plate, and name its volume and its two ends. `cad` is `gmsh.model`."""
        plate = cad.occ.addBox(0, 0, 0, LENGTH, WIDTH, p["thickness"])
        hole = cad.occ.addCylinder(HOLE_X, WIDTH / 2, 0, 0, 0, p["thickness"], p["hole_diameter"] / 2)
        body, _ = cad.occ.cut([(3, plate)], [(3, hole)])
        cad.occ.synchronize()

        def faces_at(x: float) -> list[tuple[int, int]]:
            return cad.getEntitiesInBoundingBox(x - 0.1, -1, -1, x + 0.1, WIDTH + 1, p["thickness"] + 1, dim=2)

        return {"PLATE": body, "HELD": faces_at(0), "LOADED": faces_at(LENGTH)}

    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes:
        """Ask for small elements at the hole, where the stress is concentrated."""
        bore = Rod((HOLE_X, WIDTH / 2, 0), (HOLE_X, WIDTH / 2, p["thickness"]), p["hole_diameter"] / 2)
        return Sizes(largest=2.5, zones=[Zone(bore, size=0.5, growth=0.4)])

    def materials(self, p: Parameters) -> dict[str, Material]:
        return {"PLATE": Material(p["modulus"], 0.34)}

    def supports(self, p: Parameters) -> list[Support]:
        return [Support("HELD")]

    def loads(self, p: Parameters) -> list[Load]:
        return [Load("LOADED", force=(0, 0, -p["load"]))]

    def measure(self, p: Parameters, solution: Any) -> dict[str, Any]:
        """Return the outputs, under the names that `outputs` declares."""
        near_hole = abs(solution.mesh.points[:, 0] - HOLE_X) < 6  # the clamp's corners are singular
        return {
            "deflection": solution.max_displacement(),
            "hole_stress": solution.nodal_stress("PLATE")[near_hole].max(),
        }
