"""The design space, as it is described to surrogates."""

from typing import Any

import numpy as np

from osseo.solver.model import Model
from osseo.surrogate.data import FEWEST_NODES, Input

from . import design as designs

MOST_CHOICES = 20
MOST_COUNTS = 12


def describe_input(model: Model, name: str, axis: designs.Axis) -> dict[str, Any]:
    """What a surrogate needs to know of a parameter, so that it can be trained from the store alone."""
    parameter = model.parameter(name)
    number = {"log": parameter.log, "origin": parameter.origin, "whole": parameter.whole}
    if isinstance(axis, designs.Range):
        span = {"limits": [axis.min, axis.max], "default": parameter.default, "log_spaced": axis.log}
        return span | number | ({"log": True} if axis.log else {})
    space: dict[str, Any] = {"default": axis.tolist()[0] if len(axis) == 1 else parameter.default}
    if parameter.levels:
        return space | {"levels": list(parameter.levels), "magnitudes": list(parameter.magnitudes)}
    if 1 < len(axis) <= MOST_CHOICES:
        space["choices"] = sorted(axis.tolist())
    space |= {"limits": [float(axis.min()), float(axis.max())], "log_spaced": log_spaced(axis)}
    return space | number


def infer_input(name: str, values: np.ndarray) -> Input:
    """Describe a column of a table by its values alone."""
    distinct = sorted(set(values.tolist()))
    default = distinct[0] if len(distinct) == 1 else None
    if values.dtype == object:
        return Input(name, levels=tuple(distinct), default=default)
    # Values that span two decades, and cluster at the low end, are learned by their logarithms.
    log = bool(distinct[0] > 0 and distinct[-1] > 100 * distinct[0] and np.median(distinct) < 0.2 * distinct[-1])
    consecutive = len(distinct) <= MOST_COUNTS and distinct == [round(distinct[0]) + at for at in range(len(distinct))]
    return Input(
        name,
        limits=(distinct[0], distinct[-1]),
        log=log,
        default=default,
        choices=tuple(distinct) if len(distinct) > 1 and (consecutive or len(distinct) < FEWEST_NODES) else (),
        log_spaced=log or log_spaced(values),
        # So few whole numbers in a row are taken for a count, such as 3, 4, 5 and 6 implants.
        whole=consecutive and len(distinct) == FEWEST_NODES,
    )


def log_spaced(values: np.ndarray) -> bool:
    """Return whether numbers lie clearly more evenly in their logarithms than as they are."""
    distinct = np.unique(values)
    if len(distinct) < 3 or distinct[0] <= 0 or distinct[-1] < 4 * distinct[0]:
        return False
    even = np.linspace(0, 1, len(distinct))
    linear, log = (np.abs((own - own[0]) / np.ptp(own) - even).mean() for own in (distinct, np.log(distinct)))
    return bool(log < linear / 2)
