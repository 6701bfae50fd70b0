"""Each built-in model's results are pinned to its version, so that old and new cases never mix in one store.

`pinned_results.json` holds the size of the mesh and every output of a few coarse designs. They are filed by model, by
the model's `version` and `post_version`, and by mesher. They show that nothing has changed, not that anything is right.

To change a model's results on purpose, raise its `version`, or its `post_version` if the solution stays the same and
only the outputs change. Then record the new numbers:

    python tests/solver/test_pinned_results.py

That adds what is missing and drops the numbers of other versions. It never replaces a number.

Another release of Gmsh makes another mesh. Between 4.13.0 and 5.0.0, the largest displacement of these designs differs
by up to 0.6 % and some other outputs by a third, so a tolerance that covered both would pin nothing. Numbers therefore
hold only for the Gmsh release and the platform that they were recorded with. Elsewhere the designs that Gmsh meshes are
skipped, until the same command has been run there on unchanged code. Record with the lowest allowed Gmsh as well as
the newest.
"""

import json
import platform
import re
from pathlib import Path

import gmsh
import numpy as np
import pytest

from osseo.solver import models
from osseo.solver.model import Case
from osseo.solver.settings import MeshSettings, RunSettings

PINS = Path(__file__).with_name("pinned_results.json")
RECORD = "python tests/solver/test_pinned_results.py"
TOLERANCE = 1e-6
"""The relative difference that is put down to the linear solver, whose residual is below 1e-8."""

COARSE = MeshSettings(size_factor=3)
COARSE_PAPER = MeshSettings("tet4", "paper", size_factor=3)
DESIGNS = {
    "all-on-4": {
        "default": ({}, COARSE),
        "soft and steep": (
            {"bone_quality": "D4", "bar_material": "PEEK", "distal_tilt": 40, "implant_diameter": 4.5, "load": 260},
            COARSE,
        ),
        "paper mesh": ({"bone_quality": "D2", "bar_material": "zirconia", "load_azimuth": 30}, COARSE_PAPER),
    },
    "full-arch": {
        "default": ({}, COARSE),
        "three load cases": (
            {
                "implants": 3,
                "spread_of": "apices",
                "bar_reach": 70,
                "bone_quality": "D1",
                "bar_material": "Ti-6Al-4V",
                "bar_strength": 800,
                "implant_strength": 600,
                "load_cases": 3,
                "load_share_2": 0.5,
            },
            COARSE,
        ),
        "paper mesh": ({"implants": 6, "spread": 50, "distal_tilt": 10, "cortical_thickness": 1.5}, COARSE_PAPER),
    },
    "hip-stem": {
        "default": ({}, COARSE),
        "no layer": ({"layer_thickness": 0, "porosity": 12}, MeshSettings(size_factor=1.5)),
        "linear elements": ({"layer_thickness": 2, "porosity": 80, "load": 1000}, MeshSettings("tet4", size_factor=2)),
    },
}
MESHED_WITHOUT_GMSH = {"hip-stem"}


def version_of(name):
    model = models.get(name)
    return f"version {model.version}, post_version {model.post_version}"


def mesher_of(name):
    if name in MESHED_WITHOUT_GMSH:
        return "mapped mesh"
    return f"Gmsh {gmsh.__version__} on {platform.system()} {platform.machine()}"


def solve(name, design):
    """Return the size of a design's mesh and all its outputs."""
    model = models.get(name)
    values, mesh = DESIGNS[name][design]
    (result,) = model.run([Case(model.complete(values))], mesh, RunSettings())
    assert not result.error, result.error
    return {"nodes": result.mesh["nodes"], "elements": result.mesh["elements"], **result.outputs}


def differences(results, pinned):
    """Return a line for each number or list that is new, gone or changed."""
    lines = []
    for key in sorted(results.keys() | pinned.keys()):
        now, before = results.get(key), pinned.get(key)
        comparable = now is not None and before is not None and np.shape(now) == np.shape(before)
        if not (comparable and np.allclose(now, before, rtol=TOLERANCE, atol=0)):
            lines.append(f"{key}: was {before}, is {now}")
    return lines


def pins_of(name):
    """Return the pinned numbers of a model's present version, by mesher and design."""
    return json.loads(PINS.read_text()).get(name, {}).get(version_of(name), {})


@pytest.mark.parametrize("name", models.names())
def test_every_model_has_numbers_for_its_present_version(name):
    assert name in DESIGNS, f"{name} has no pinned designs: add a few to DESIGNS, and run `{RECORD}`"
    assert pins_of(name), f"{name} has no pinned results for {version_of(name)}: run `{RECORD}`"


@pytest.mark.parametrize(("name", "design"), [(name, design) for name in DESIGNS for design in DESIGNS[name]])
def test_results_change_only_with_the_version(name, design):
    pinned = pins_of(name).get(mesher_of(name))
    if pinned is None:
        pytest.skip(f"{name} has no pinned results for {mesher_of(name)}: run `{RECORD}` on unchanged code")
    assert design in pinned, f"the design {design!r} of {name} has no pinned results: run `{RECORD}`"
    changed = differences(solve(name, design), pinned[design])
    assert not changed, (
        f"The results of {name} have changed, but it is still at {version_of(name)}. If that is meant, raise its "
        f"`version`, or its `post_version` if only the outputs are measured differently, and run `{RECORD}`.\n"
        + "\n".join(changed)
    )


def test_the_pin_notices_a_modulus_that_is_a_hundredth_of_a_percent_off(monkeypatch):
    values, mesh = DESIGNS["hip-stem"]["default"]
    before = solve("hip-stem", "default")
    monkeypatch.setitem(DESIGNS["hip-stem"], "default", (values | {"dense_modulus": 110_011}, mesh))
    (line,) = differences(solve("hip-stem", "default"), before)
    assert line.startswith("stiffness: was")


def record():
    """Add the numbers that are missing for each model's present version and this mesher."""
    content = {}
    for name, designs in DESIGNS.items():
        by_mesher = pins_of(name)
        pinned = by_mesher.setdefault(mesher_of(name), {})
        for design in designs:
            if design not in pinned:
                pinned[design] = solve(name, design)
                print(f"Recorded {name}, {design}: {version_of(name)}, {mesher_of(name)}")
        content[name] = {version_of(name): by_mesher}
    text = json.dumps(content, indent=1)
    text = re.sub(r"(?<= )-?\d+\.\d{10,}(e-?\d+)?", lambda number: f"{float(number[0]):.9g}", text)
    text = re.sub(r"\[[^\"}]*\]", lambda numbers: "".join(numbers[0].split()), text)  # a list takes one line
    PINS.write_text(text + "\n")


if __name__ == "__main__":
    record()
