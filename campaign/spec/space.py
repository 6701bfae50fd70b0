"""Describing the design space to surrogates, with one `Input` for each parameter or column of a table."""

import numpy as np

from osseo.solver.model import Parameter
from osseo.surrogate.data import FEWEST_NODES, Input

from .design import Axis, Range

MOST_CHOICES = 20
"""A number with no more levels than this is searched only at those levels."""
MOST_COUNTS = 12
"""A table's column of no more consecutive whole numbers than this is searched only at those numbers."""


def input_of(parameter: Parameter, axis: Axis, log_range: bool = False) -> Input:
    """Return what a surrogate needs to know of a parameter that the design varies along this axis.

    `log_range` says that the axis has the levels of a range with `log`. The spacing of any other levels is judged by
    their values.
    """
    default = parameter.default
    choices: tuple[float, ...] = ()
    if isinstance(axis, Range):
        limits = (axis.min, axis.max)
        log = parameter.log or axis.log
        log_spaced = axis.log
    else:
        if len(axis) == 1:
            default = axis.item()
        if parameter.levels:
            levels, magnitudes = tuple(parameter.levels), tuple(parameter.magnitudes)
            return Input(parameter.name, levels=levels, magnitudes=magnitudes, default=default)
        if 1 < len(axis) <= MOST_CHOICES:
            choices = tuple(sorted(axis.tolist()))
        limits = (float(axis.min()), float(axis.max()))
        log = parameter.log
        log_spaced = log_range or is_log_spaced(axis)
    return Input(
        parameter.name,
        parameter.unit,
        limits=limits,
        log=log,
        origin=parameter.origin,
        default=default,
        choices=choices,
        log_spaced=log_spaced,
        whole=parameter.whole,
    )


def infer_input(name: str, values: np.ndarray) -> Input:
    """Describe a column of a table by its values alone."""
    distinct = sorted(set(values.tolist()))
    default = distinct[0] if len(distinct) == 1 else None
    if values.dtype == object:
        return Input(name, levels=tuple(distinct), default=default)
    low, high = distinct[0], distinct[-1]
    # Values that span two decades, and cluster at the low end, are learned by their logarithms.
    log = bool(low > 0 and high > 100 * low and np.median(distinct) < 0.2 * high)
    consecutive = len(distinct) <= MOST_COUNTS and distinct == list(range(round(low), round(low) + len(distinct)))
    has_choices = len(distinct) > 1 and (consecutive or len(distinct) < FEWEST_NODES)
    return Input(
        name,
        limits=(low, high),
        log=log,
        default=default,
        choices=tuple(distinct) if has_choices else (),
        log_spaced=log or is_log_spaced(values),
        # So few whole numbers in a row are taken for a count, such as 3, 4, 5 and 6 implants.
        whole=consecutive and len(distinct) == FEWEST_NODES,
    )


def is_log_spaced(values: np.ndarray) -> bool:
    """Return whether numbers lie clearly more evenly in their logarithms than as they are."""
    distinct = np.unique(values)
    if len(distinct) < 3 or distinct[0] <= 0 or distinct[-1] < 4 * distinct[0]:
        return False
    return _unevenness(np.log(distinct)) < _unevenness(distinct) / 2


def _unevenness(ascending: np.ndarray) -> float:
    """Return the mean distance of numbers from evenly spaced ones, as a share of their span."""
    shares = (ascending - ascending[0]) / np.ptp(ascending)
    return float(np.abs(shares - np.linspace(0, 1, len(ascending))).mean())
