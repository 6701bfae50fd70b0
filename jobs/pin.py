"""A fixation pin as a cantilever under a side load, in mm, N and MPa."""

from math import pi

MODULI = {"titanium": 110_000, "steel": 193_000}


def bending(diameter: float, length: float, material: str, force: float = 50.0) -> dict[str, float]:
    """Return the deflection of the tip and the bending stress at the root, by Euler-Bernoulli beam theory."""
    second_moment = pi * diameter**4 / 64
    return {
        "deflection": force * length**3 / (3 * MODULI[material] * second_moment),
        "stress": force * length * diameter / (2 * second_moment),
    }
