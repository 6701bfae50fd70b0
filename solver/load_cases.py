"""The outputs of a case that has several load cases.

Each output is measured in every load case, and the worst value is stored. A model can also store them all.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from osseo.errors import InputError

from .model import Measured, Output, OutputValue

BY_LOAD_CASE = "_by_load_case"
"""The suffix of an output that lists another output's value in each load case."""
LOAD_CASE = "load_case"
"""The dimension that such a list runs over."""
MOST_LOAD_CASES = 6


def by_load_case(output: Output, count: int = MOST_LOAD_CASES) -> Output:
    """Return the declaration of `NAME_by_load_case`, which lists an output's value in each load case.

    Add it to a model's `outputs`. `measure` returns nothing more for it.

    Args:
        output: The output whose values are listed.
        count: The most load cases that a case can have.

    Example:
        >>> deflection = Output("deflection", "mm", load_power=1, worse="high")
        >>> outputs = (deflection, by_load_case(deflection, 2))
    """
    return replace(
        output,
        name=output.name + BY_LOAD_CASE,
        description=f"{output.name} in each load case",
        primary=False,
        dimensions={LOAD_CASE: count, **output.dimensions},
    )


def combine_load_cases(declared: Sequence[Output], measured: Sequence[Measured]) -> dict[str, OutputValue]:
    """Return each output's worst value, and the list of all its values where `by_load_case` declares one.

    `measured` has one entry for each load case. If no outputs are declared, all that is measured is returned.
    """
    measured_names = measured[0].keys()
    if any(load_case.keys() != measured_names for load_case in measured):
        raise InputError("measure must return the same outputs for every load case")

    def values_of(name: str) -> np.ndarray:
        return np.array([load_case[name] for load_case in measured], float)

    outputs = {}
    for output in declared or [Output(name) for name in measured_names]:
        listed_name = output.name.removesuffix(BY_LOAD_CASE)
        if output.name in measured_names:
            outputs[output.name] = _worst(output, values_of(output.name)).tolist()
        elif listed_name in measured_names:
            if len(measured) > output.dimensions.get(LOAD_CASE, 0):
                raise InputError(
                    f"there are {len(measured)} load cases, which is more than {output.name} is declared for: "
                    "raise the count in by_load_case"
                )
            outputs[output.name] = values_of(listed_name).tolist()
    return outputs


def _worst(output: Output, values: np.ndarray) -> np.ndarray:
    """Return the worst of an output's values, whose first axis runs over the load cases."""
    if len(values) > 1 and not output.worse:
        raise InputError(
            f'there are several load cases, so the output {output.name} must declare worse="high" or worse="low"'
        )
    return values.min(axis=0) if output.worse == "low" else values.max(axis=0)
