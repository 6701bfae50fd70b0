"""Exported decks, solved by the real CalculiX."""

import shutil
import subprocess

import numpy as np
import pytest
from helpers import command

from osseo.solver import models
from osseo.solver.fem.discrete import DiscreteProblem
from osseo.solver.fem.elasticity import recover
from osseo.solver.formats import fields
from osseo.solver.mesh.mapping import isoparametric_map
from osseo.solver.settings import MeshSettings

pytestmark = pytest.mark.skipif(not shutil.which("ccx"), reason="CalculiX is not installed (Debian: calculix-ccx)")


@pytest.mark.parametrize(("element", "sizing"), [("tet4", "paper"), ("tet10", "graded")])
def test_calculix_agrees_in_displacement_and_stress(here, element, sizing):
    (here / "one.toml").write_text(
        '[model]\nname = "all-on-4"\n[design]\nmethod = "grid"\nparameters = { bar_material = "PEEK", load = 260 }\n'
        f'[mesh]\nelement = "{element}"\nsizing = "{sizing}"\ndensity = "coarse"\ncheck_cases = 0\n'
    )
    assert command("run", "one.toml").returncode == 0
    (file,) = here.glob("runs/one/fields/*/*.vtkhdf")
    assert command("export", "runs/one", "case.inp", "--case", file.stem).returncode == 0
    subprocess.run(["ccx", "case"], check=True, capture_output=True)

    displacements, stresses = (
        np.loadtxt(part.splitlines()[1:]) for part in (here / "case.dat").read_text().strip().split(" stresses")
    )
    ours = fields.read(file)
    mapping = isoparametric_map(ours.mesh.points, ours.mesh.cells)
    problem = models.get("all-on-4").problem(ours.about["parameters"], MeshSettings(**ours.about["settings"]))
    our_stress = recover(mapping, DiscreteProblem.of(problem, ours.mesh).lame, ours.displacements[0]).stress
    weights = mapping.volumes / mapping.volumes.sum(axis=1, keepdims=True)
    # A row of CalculiX's is the element, the Gauss point, and the stress with xz before yz.
    by_element_and_point = np.lexsort((stresses[:, 1], stresses[:, 0]))
    their_stress = stresses[by_element_and_point, 2:].reshape(*weights.shape, 6)[..., [0, 1, 2, 3, 5, 4]]
    our_mean, their_mean = (np.einsum("eq,eqk->ek", weights, stress) for stress in (our_stress, their_stress))
    np.testing.assert_allclose(ours.cell_data["stress"], our_mean, rtol=5e-4, atol=1e-8)  # the stored one is rounded
    gaps = [
        np.abs(a - b).max() / np.abs(b).max()
        for a, b in [(ours.displacements[0], displacements[:, 1:]), (our_mean, their_mean)]
    ]
    print(
        f"\n{element}, {len(ours.mesh.points):,} nodes: "
        f"displacement within {gaps[0]:.1e}, stress within {gaps[1]:.1e} of the largest"
    )
    assert max(gaps) < 1e-6
