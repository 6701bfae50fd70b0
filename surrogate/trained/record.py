"""This record holds everything about a surrogate that is saved. `Surrogate` adds the behaviour to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from osseo.surrogate.data import Input, Target
from osseo.surrogate.domain.territory import Territory
from osseo.surrogate.learners.pipeline import Pipeline

from .flags import Rule
from .intervals import Factor, Interval


@dataclass(frozen=True, eq=False)
class SurrogateRecord:
    """The content of a surrogate's files."""

    inputs: tuple[Input, ...]
    targets: tuple[Target, ...]
    pipelines: Mapping[str, Pipeline]
    """Each output's fitted model."""
    intervals: Mapping[str, Interval]
    """Each output's prediction interval."""
    confidence: float
    """The share of new designs that the intervals are meant to cover."""
    scale: str | None = None
    """The name of the input that multiplies the load."""
    rule: Rule | None = None
    factors: tuple[Factor, ...] = ()
    """The inputs of which the cases have only certain values, between which the intervals widen."""
    territory: Territory = field(default_factory=Territory)
    remark: str = ""
    """A sentence on the intervals, where the cases were too few for their level."""
    can_reject: bool = False
    """Whether the model cannot build some designs in the space."""
