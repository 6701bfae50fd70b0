"""A screening rule gives each design a flag from 0 to 3, by the zone that one output lies in and vetoes on others."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from osseo.surrogate.data import Columns

ZONES = ("disuse", "adapted", "mild overload", "overload")
_ADAPTED = ZONES.index("adapted")
_FLAG_OF_ZONE = np.array([1, 0, 2, 3])


class ZoneLimits(NamedTuple):
    """The limits between the zones. An array has a value for each design, or one value for all."""

    disuse: float
    mild_overload: np.ndarray
    overload: np.ndarray


@dataclass(frozen=True)
class Rule:
    """A screening rule. Its methods take the inputs and outputs of designs, and return one value for each design."""

    output: str
    zones: tuple[float, ...]
    """Disuse is below the first limit, mild overload above the second, and overload above the third."""
    by: str | None = None
    discounts: Mapping[str, float] = field(default_factory=dict)
    """For each level of the input `by`, the share by which the two overload limits fall."""
    vetoes: Mapping[str, float] = field(default_factory=dict)
    """Limits of other outputs. An output above its limit turns Flag 0 into Flag 1."""
    classes: Mapping[str, float] = field(default_factory=dict)
    """Where `by` is a number: each level's typical value. A design has the level that is nearest in the logarithm."""

    def levels(self, inputs: Columns) -> np.ndarray:
        """Return each design's level of `by`."""
        values = inputs[str(self.by)]
        if not self.classes:
            return values
        names = sorted(self.classes, key=lambda name: self.classes[name])
        typical = np.array([self.classes[name] for name in names])
        boundaries = np.sqrt(typical[:-1] * typical[1:])
        return np.array(names, object)[np.searchsorted(boundaries, values)]

    def limits(self, inputs: Columns) -> ZoneLimits:
        """Return the limits of the zones, after each design's discount."""
        factor = np.ones(1)
        if self.discounts:
            levels = self.levels(inputs)
            for level, discount in self.discounts.items():
                factor = factor - np.where(levels == level, discount, 0)
        disuse, mild_overload, overload = self.zones
        return ZoneLimits(disuse, factor * mild_overload, factor * overload)

    def flags(self, inputs: Columns, outputs: Columns) -> np.ndarray:
        """Return each design's flag."""
        zone = self._zone(inputs, outputs)
        vetoed = (zone == _ADAPTED) & (self._veto_bits(outputs) > 0)
        return np.where(vetoed, 1, _FLAG_OF_ZONE[zone])

    def uncertain(self, inputs: Columns, low: Columns, high: Columns) -> np.ndarray:
        """Return whether outputs between `low` and `high` could have different flags."""
        crosses_zones = self._zone(inputs, low) != self._zone(inputs, high)
        return crosses_zones | (self.flags(inputs, low) != self.flags(inputs, high))

    def reasons(self, inputs: Columns, outputs: Columns) -> np.ndarray:
        """Return the reason for each design's flag, in words."""
        # There may be a million designs, so each distinct reason is put into words only once.
        codes = len(ZONES) * self._veto_bits(outputs) + self._zone(inputs, outputs)
        distinct, positions = np.unique(codes, return_inverse=True)
        reasons = [self._reason(*divmod(code, len(ZONES))) for code in distinct.tolist()]
        return np.array(reasons, object)[positions]

    def distances(self, inputs: Columns, outputs: Columns) -> np.ndarray:
        """Return the output's distance from the nearest zone limit that is not zero, in percent of that limit."""
        limits = [limit for limit in self.limits(inputs) if np.any(limit)]
        return 100 * np.min([np.abs(outputs[self.output] / limit - 1) for limit in limits], axis=0)

    def _zone(self, inputs: Columns, outputs: Columns) -> np.ndarray:
        """Return the position in `ZONES` of each design's zone."""
        values = outputs[self.output]
        limits = self.limits(inputs)
        return (values >= limits.disuse).astype(int) + (values > limits.mild_overload) + (values > limits.overload)

    def _veto_bits(self, outputs: Columns) -> np.ndarray:
        """Return integers in which bit i is set if the design exceeds the i-th veto."""
        bits = np.zeros(1, int)
        for bit, (name, limit) in enumerate(self.vetoes.items()):
            bits = bits + ((outputs[name] > limit) << bit)
        return bits

    def _reason(self, veto_bits: int, zone: int) -> str:
        clauses = [f"{self.output} is in the {ZONES[zone]} zone"]
        for bit, (name, limit) in enumerate(self.vetoes.items()):
            if veto_bits & (1 << bit):
                clauses.append(f"{name} is above its veto of {limit:.4g}")
        return "; ".join(clauses)
