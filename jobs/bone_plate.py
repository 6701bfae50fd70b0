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

LENGTH, WIDTH, HOLE_AT = 50.0, 12.0, 15.0


class BonePlate(FiniteElementModel):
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
        """`cad` is `gmsh.model`."""
        plate = cad.occ.addBox(0, 0, 0, LENGTH, WIDTH, p["thickness"])
        hole = cad.occ.addCylinder(HOLE_AT, WIDTH / 2, 0, 0, 0, p["thickness"], p["hole_diameter"] / 2)
        body, _ = cad.occ.cut([(3, plate)], [(3, hole)])
        cad.occ.synchronize()
        held, loaded = (cad.getEntitiesInBoundingBox(x - 0.1, -1, -1, x + 0.1, WIDTH + 1, 9, 2) for x in (0, LENGTH))
        return {"PLATE": body, "HELD": held, "LOADED": loaded}

    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes:
        bore = Rod((HOLE_AT, WIDTH / 2, 0), (HOLE_AT, WIDTH / 2, p["thickness"]), p["hole_diameter"] / 2)
        return Sizes(largest=2.5, zones=[Zone(bore, size=0.5, growth=0.4)])

    def materials(self, p: Parameters) -> dict[str, Material]:
        return {"PLATE": Material(p["modulus"], 0.34)}

    def supports(self, p: Parameters) -> list[Support]:
        return [Support("HELD")]

    def loads(self, p: Parameters) -> list[Load]:
        return [Load("LOADED", force=(0, 0, -p["load"]))]

    def measure(self, p: Parameters, solution: Any) -> dict[str, Any]:
        near_hole = abs(solution.mesh.points[:, 0] - HOLE_AT) < 6  # the clamp's corners are singular
        return {
            "deflection": solution.max_displacement(),
            "hole_stress": solution.nodal_stress("PLATE")[near_hole].max(),
        }
