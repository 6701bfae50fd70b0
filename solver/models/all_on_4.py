"""A fixed prosthesis on four implants, with a tilted distal implant and a loaded cantilever."""

from typing import TYPE_CHECKING, Any

from osseo.solver.finite_element import FiniteElementModel, Groups, Load, Material, Parameters, Support
from osseo.solver.jaw import grading
from osseo.solver.jaw.geometry import LOAD_ARC, Implant, Jaw, angle_of, arc, bite, build
from osseo.solver.jaw.materials import BARS, CORTICAL, TITANIUM, TRABECULAR, choice
from osseo.solver.jaw.outputs import OUTPUTS, SCREENING, by_implant, measure
from osseo.solver.mesh.sizing import Sizes
from osseo.solver.model import Parameter
from osseo.solver.settings import MeshSettings

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

IMPLANT_ANGLES = (230.0, 260.0, 280.0, 310.0)
BAR_START = 225.0


class AllOn4(FiniteElementModel):
    name = "all-on-4"
    parameters = (
        Parameter("bone_quality", "D3", **choice(TRABECULAR)),
        Parameter("bar_material", "Co-Cr", **choice(BARS)),
        Parameter("implant_diameter", 4.0, "mm", limits=(3, 5.5), log=True),
        Parameter("implant_length", 11.5, "mm", limits=(6, 15), log=True),
        Parameter("distal_tilt", 15.0, "deg", limits=(0, 45)),
        Parameter("cantilever_length", 15.0, "mm", limits=(3, 25), log=True),
        Parameter("load_angle", 15.0, "deg", "load", (0, 90)),
        Parameter("load_azimuth", 90.0, "deg", "load", (-360, 360)),
        Parameter("load", 150.0, "N", "scale", (0.001, 10_000)),
    )
    outputs = (*OUTPUTS, *by_implant(4))
    screening = SCREENING
    surely_held = True
    point_step = grading.POINT_STEP

    def geometry(self, cad: Any, p: Parameters, mesh: MeshSettings) -> Groups:
        return build(cad, _jaw(p), grading.rim_size(mesh))

    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes:
        jaw = _jaw(p)
        first, second, third, distal = jaw.implants
        if mesh.sizing == "paper":
            return grading.paper(jaw, [distal])
        zones = [*grading.loaded(jaw, distal, third), *grading.neighbour(third)]
        return grading.graded(
            [*zones, grading.remote(second, 1.2 * grading.shaft_size(second), 0.45), grading.remote(first, 2.0, 1.0)]
        )

    def materials(self, p: Parameters) -> dict[str, Material]:
        trabecular, bar = TRABECULAR[p["bone_quality"]], BARS[p["bar_material"]]
        return {"CORTICAL": CORTICAL, "TRABECULAR": trabecular, "IMPLANTS": TITANIUM, "BAR": bar}

    def supports(self, p: Parameters) -> list[Support]:
        return [Support("POSTERIOR_SUPPORTS")]

    def loads(self, p: Parameters) -> list[Load]:
        start, force = _jaw(p).bar_angles[1] - LOAD_ARC, bite(p["load"], p["load_angle"], p["load_azimuth"])
        return [Load("BAR_TOP", force, where=lambda points: angle_of(points) > start)]

    def measure(self, p: Parameters, solution: "Solution") -> dict[str, Any]:
        return measure(_jaw(p).implants, solution)


def _jaw(p: Parameters) -> Jaw:
    implants = [
        Implant(angle, p["implant_diameter"], p["implant_length"], tilt)
        for angle, tilt in zip(IMPLANT_ANGLES, (0.0, 0.0, 0.0, p["distal_tilt"]), strict=True)
    ]
    return Jaw(implants, (BAR_START, IMPLANT_ANGLES[-1] + arc(p["cantilever_length"])), patch=True)


MODEL = AllOn4()
