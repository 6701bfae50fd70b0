"""Conditions such as `stress<=200`."""

import re
from dataclasses import dataclass

import numpy as np

from osseo.errors import InputError


@dataclass(frozen=True)
class Constraint:
    name: str
    sign: int
    """1 for an upper limit, -1 for a lower one"""
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Constraint":
        if not (
            parts := re.fullmatch(r"\s*(.*?\S)\s*([<>])(=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*", text)
        ):
            raise InputError(f'a constraint is written as "NAME<=NUMBER" or "NAME>=NUMBER", not {text!r}')
        sign, limit = 1 if parts[2] == "<" else -1, float(parts[4])
        return cls(parts[1], sign, limit if parts[3] else float(np.nextafter(limit, -sign * np.inf)))

    def excess(self, values: np.ndarray) -> np.ndarray:
        """Zero where it holds."""
        return np.maximum(self.sign * (values - self.limit), 0) / max(abs(self.limit), 1e-12)
