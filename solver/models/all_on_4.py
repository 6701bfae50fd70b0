"""A fixed prosthesis on four implants, with a tilted distal implant and a loaded cantilever."""

from typing import TYPE_CHECKING

from osseo.solver.finite_element import FiniteElementModel
from osseo.solver.jaw import grading
from osseo.solver.jaw import outputs as jaw_outputs
from osseo.solver.jaw.geometry import LOAD_ARC, Implant, Jaw, angle_of, arc_angle, bite_force, build
from osseo.solver.jaw.materials import BARS, CORTICAL, TITANIUM, TRABECULAR, material_parameter
from osseo.solver.mesh.cad import Cad, Groups
from osseo.solver.mesh.sizing import Sizes
from osseo.solver.model import Measured, Parameter, Parameters
from osseo.solver.problem import Load, Material, Support
from osseo.solver.settings import MeshSettings

if TYPE_CHECKING:
    from osseo.solver.fem.solution import Solution

UPRIGHT_ANGLES = (230.0, 260.0, 280.0)
DISTAL_ANGLE = 310.0
BAR_START = 225.0


class AllOn4(FiniteElementModel):
    """The All-on-4 paper's model: three upright implants and a tilted one, bonded, with a bite at the bar's tip."""

    name = "all-on-4"
    version = "1"
    post_version = "1"
    parameters = (
        material_parameter("bone_quality", "D3", TRABECULAR),
        material_parameter("bar_material", "Co-Cr", BARS),
        Parameter("implant_diameter", 4.0, "mm", limits=(3, 5.5), log=True),
        Parameter("implant_length", 11.5, "mm", limits=(6, 15), log=True),
        Parameter("distal_tilt", 15.0, "deg", limits=(0, 45)),
        Parameter("cantilever_length", 15.0, "mm", limits=(3, 25), log=True),
        Parameter("load_angle", 15.0, "deg", changes="load", limits=(0, 90)),
        Parameter("load_azimuth", 90.0, "deg", changes="load", limits=(-360, 360)),
        Parameter("load", 150.0, "N", changes="scale", limits=(0.001, 10_000)),
    )
    outputs = (*jaw_outputs.OUTPUTS, *jaw_outputs.peri_implant_outputs(most_implants=4))
    screening = jaw_outputs.SCREENING
    needs_support_check = False
    point_step = grading.POINT_STEP

    def geometry(self, cad: Cad, p: Parameters, mesh: MeshSettings) -> Groups:
        return build(cad, _jaw(p), grading.rim_size(mesh))

    def sizes(self, p: Parameters, mesh: MeshSettings) -> Sizes:
        """Return sizes that are finest at the distal implant, and coarser at each implant further from the load."""
        jaw = _jaw(p)
        first, second, third, distal = jaw.implants
        if mesh.sizing == "paper":
            return grading.paper_sizes(jaw, critical=[distal])
        zones = [
            *grading.distal_zones(jaw, distal, neighbour=third),
            *grading.neighbour_zones(third),
            grading.remote_zone(second, size=1.2 * grading.shaft_size(second), growth=0.45),
            grading.remote_zone(first, size=2.0, growth=1.0),
        ]
        return grading.graded_sizes(zones)

    def materials(self, p: Parameters) -> dict[str, Material]:
        return {
            "CORTICAL": CORTICAL,
            "TRABECULAR": TRABECULAR[p["bone_quality"]],
            "IMPLANTS": TITANIUM,
            "BAR": BARS[p["bar_material"]],
        }

    def supports(self, p: Parameters) -> list[Support]:
        return [Support("POSTERIOR_SUPPORTS")]

    def loads(self, p: Parameters) -> list[Load]:
        _, tip = _jaw(p).bar_angles
        force = bite_force(p["load"], p["load_angle"], p["load_azimuth"])
        return [Load("BAR_TOP", force, where=lambda points: angle_of(points) > tip - LOAD_ARC)]

    def measure(self, p: Parameters, solution: "Solution") -> Measured:
        return jaw_outputs.measure(_jaw(p).implants, solution)


def _jaw(p: Parameters) -> Jaw:
    diameter, length = p["implant_diameter"], p["implant_length"]
    implants = [Implant(angle, diameter, length) for angle in UPRIGHT_ANGLES]
    implants.append(Implant(DISTAL_ANGLE, diameter, length, p["distal_tilt"]))
    return Jaw(implants, (BAR_START, DISTAL_ANGLE + arc_angle(p["cantilever_length"])), meshed_load_patch=True)


MODEL = AllOn4()
