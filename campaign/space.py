"""The design space, as the store describes it to surrogates."""

from typing import Any

from ..solver.model import Model
from . import design as designs


def describe_input(model: Model, name: str, axis: designs.Axis) -> dict[str, Any]:
    """What a surrogate needs to know of a parameter, so that it can be trained from the store alone."""
    parameter = model.parameter(name)
    scale = {"log": parameter.log, "origin": parameter.origin}
    if isinstance(axis, designs.Range):
        return (
            {"limits": [axis.min, axis.max], "default": parameter.default} | scale | ({"log": True} if axis.log else {})
        )
    space: dict[str, Any] = {"default": axis.tolist()[0] if len(axis) == 1 else parameter.default}
    if parameter.levels:
        return space | {"levels": list(parameter.levels), "magnitudes": list(parameter.magnitudes)}
    choices = {"choices": sorted(axis.tolist())} if 1 < len(axis) <= 20 else {}
    return space | choices | {"limits": [float(axis.min()), float(axis.max())]} | scale
