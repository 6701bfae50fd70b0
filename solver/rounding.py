"""Rounding numbers in binary. The dropped digits become zeros, which take no room in a compressed file."""

import numpy as np


def to_step(values: np.ndarray, step: float) -> np.ndarray:
    """Return the nearest multiples of a step, which should be a power of two. A step of 0 changes nothing."""
    return np.rint(values / step) * step if step else values


def to_bits(values: np.ndarray, bits: int) -> np.ndarray:
    """Return each value with that many significant bits, so within 2**-bits of its own size."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(to_step(fractions, 2.0**-bits), exponents)


def to_bits_of_largest(values: np.ndarray, bits: int) -> np.ndarray:
    """Return all values at the step that leaves the largest that many significant bits."""
    _, exponent = np.frexp(np.abs(values).max())
    return to_step(values, 2.0 ** (int(exponent) - bits))
