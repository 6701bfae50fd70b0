"""A constraint is a condition on one named quantity, which the user writes as text such as `stress<=200`."""

import re
from dataclasses import dataclass

import numpy as np

from osseo.errors import InputError

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_CONSTRAINT = rf"\s*(?P<name>.*?\S)\s*(?P<direction>[<>])(?P<inclusive>=?)\s*(?P<limit>{_NUMBER})\s*"


@dataclass(frozen=True)
class Constraint:
    """An upper or lower limit on a quantity. A value equal to the limit is allowed."""

    name: str
    sign: int
    """1 for an upper limit, and -1 for a lower one."""
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Constraint":
        """Return the constraint that the text states. A strict limit is moved inwards to the next float."""
        match = re.fullmatch(_CONSTRAINT, text)
        if not match:
            raise InputError(f'a constraint is written as "NAME<=NUMBER" or "NAME>=NUMBER", not {text!r}')
        sign = 1 if match["direction"] == "<" else -1
        limit = float(match["limit"])
        if not match["inclusive"]:
            limit = float(np.nextafter(limit, -sign * np.inf))
        return cls(match["name"], sign, limit)

    def excess(self, values: np.ndarray) -> np.ndarray:
        """Return how far each value lies beyond the limit, as a share of the limit, or zero if it is allowed."""
        return np.maximum(self.sign * (values - self.limit), 0) / max(abs(self.limit), 1e-12)
