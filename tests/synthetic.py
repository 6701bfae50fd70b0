"""Cheap data with known structure, for the tests of surrogates."""

import numpy as np

from osseo.surrogate.data import Dataset, Input, Loads, Target
from osseo.surrogate.validation.splits import hold_out

MODULI = {"wood": 11.0, "steel": 210.0, "glass": 70.0}
INPUTS = (
    Input("material", levels=tuple(MODULI), magnitudes=tuple(MODULI.values())),
    Input("length", limits=(5, 20), log=True),
    Input("angle", limits=(0, 30)),
    Input("load", limits=(50, 300), default=100),
)


def beams(count, seed=0, noise=0.005):
    """Return a dataset of cantilevers that are solved at 100 N, each of which stands for six loads."""
    random = np.random.default_rng(seed)
    material = random.choice(list(MODULI), count).astype(object)
    length = random.uniform(5, 20, count)
    angle = random.uniform(0, 30, count)
    modulus = np.array([MODULI[name] for name in material])
    columns = {
        "material": material,
        "length": length,
        "angle": angle,
        "load": np.full(count, 100.0),
        "stress": (length * np.cos(np.radians(angle)) + 4 + 20 / np.sqrt(modulus)) * random.lognormal(0, noise, count),
        "deflection": (length**3 / modulus + length) / 100 * random.lognormal(0, noise, count),
    }
    groups = np.arange(count).astype(str).astype(object)
    targets = Target("stress", "MPa", 1), Target("deflection", "mm", 1)
    loads = Loads(np.arange(50.0, 301, 50))
    return Dataset(INPUTS, targets, columns, groups, hold_out(groups, seed), scale="load", loads=loads)
