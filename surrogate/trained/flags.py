"""Flags 0 to 3: a zone of one output, with vetoes on others. It needs NumPy alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from osseo.surrogate.data import Columns

ZONES = ("disuse", "adapted", "mild overload", "overload")
_ADAPTED = 1
_FLAG_OF_ZONE = np.array([1, 0, 2, 3])


@dataclass(frozen=True)
class Rule:
    output: str
    zones: tuple[float, ...]
    """Disuse is below the first, mild overload above the second, and overload above the third."""
    by: str | None = None
    discounts: Mapping[str, float] = field(default_factory=dict)
    """For each level of the input `by`, the share by which the two overload limits fall"""
    vetoes: Mapping[str, float] = field(default_factory=dict)
    """An output above its limit turns Flag 0 into Flag 1."""
    classes: Mapping[str, float] = field(default_factory=dict)
    """Where `by` is a number: each level's typical value. A design has the level that is nearest in the logarithm."""

    def levels(self, inputs: Columns) -> np.ndarray:
        """Return each design's level of `by`."""
        values = inputs[str(self.by)]
        if not self.classes:
            return values
        names = sorted(self.classes, key=self.classes.__getitem__)
        typical = np.array([self.classes[name] for name in names])
        return np.array(names, object)[np.searchsorted(np.sqrt(typical[:-1] * typical[1:]), values)]

    def limits(self, inputs: Columns) -> tuple[float, np.ndarray, np.ndarray]:
        """The three zone limits of each design."""
        kept = np.ones(1)
        if self.discounts:
            levels = self.levels(inputs)
            for level, discount in self.discounts.items():
                kept = kept - np.where(levels == level, discount, 0)
        return self.zones[0], kept * self.zones[1], kept * self.zones[2]

    def flags(self, inputs: Columns, outputs: Columns) -> np.ndarray:
        zone = self._zone(inputs, outputs)
        return _FLAG_OF_ZONE[zone] + ((zone == _ADAPTED) & (self._vetoed(outputs) > 0))

    def uncertain(self, inputs: Columns, low: Columns, high: Columns) -> np.ndarray:
        """Whether values between the two could have different flags."""
        crosses = self._zone(inputs, low) != self._zone(inputs, high)
        return crosses | (self.flags(inputs, low) != self.flags(inputs, high))

    def reasons(self, inputs: Columns, outputs: Columns) -> np.ndarray:
        codes, position = np.unique(4 * self._vetoed(outputs) + self._zone(inputs, outputs), return_inverse=True)
        return np.array([self._reason(*divmod(code, 4)) for code in codes.tolist()], object)[position]

    def distances(self, inputs: Columns, outputs: Columns) -> np.ndarray:
        """From the nearest zone limit, in percent of it."""
        limits = [limit for limit in self.limits(inputs) if np.any(limit)]
        return 100 * np.min([np.abs(outputs[self.output] / limit - 1) for limit in limits], axis=0)

    def _zone(self, inputs: Columns, outputs: Columns) -> np.ndarray:
        values, (disuse, mild, overload) = outputs[self.output], self.limits(inputs)
        return (values >= disuse).astype(int) + (values > mild) + (values > overload)

    def _vetoed(self, outputs: Columns) -> np.ndarray:
        """One bit for each veto."""
        bits = ((outputs[name] > limit) << bit for bit, (name, limit) in enumerate(self.vetoes.items()))
        return sum(bits, np.zeros(1, int))

    def _reason(self, vetoed: int, zone: int) -> str:
        vetoes = [
            f"; {name} is above its veto of {limit:.4g}"
            for bit, (name, limit) in enumerate(self.vetoes.items())
            if vetoed >> bit & 1
        ]
        return f"{self.output} is in the {ZONES[zone]} zone{''.join(vetoes)}"
