"""Checking, before any solve, that what a model declares and what the campaign file says of it fit together."""

from collections.abc import Sequence

import numpy as np

from osseo import names
from osseo.campaign.store.rows import entry_name
from osseo.campaign.store.schema import check_name
from osseo.errors import InputError
from osseo.solver.model import Model
from osseo.surrogate.constraints import Constraint
from osseo.surrogate.settings import ScreeningSettings, Study

from .config import Config
from .design import Design, Range


def check_declarations(model: Model, config: Config) -> None:
    """Raise at names that would collide in the store or in a table, and at settings that the model cannot heed."""
    _check_names(model)
    if model.has_fields:
        return
    solver_settings = {
        "solver.method": config.solver.method != "auto",
        "fields.vtu": config.fields.vtu,
        "mesh.audit": config.mesh.audit is not None,
    }
    for key, is_given in solver_settings.items():
        if is_given:
            raise InputError(f"{key} has no effect on {model.name}, which does not use Osseo's solver")


def check_logarithms(model: Model, design: Design) -> None:
    """Raise if a parameter that surrogates take the logarithm of has values for which that does not exist."""
    for parameter in model.parameters:
        if not parameter.log or parameter.levels or parameter.name not in design.axes:
            continue
        axis = design.axes[parameter.name]
        values = np.array([axis.min, axis.max]) if isinstance(axis, Range) else axis
        all_above = (values > parameter.origin).all()
        all_below = parameter.origin != 0 and (values < parameter.origin).all()
        if not (all_above or all_below):
            raise InputError(f"{parameter.name} has log=True, so its values cannot reach or cross {parameter.origin:g}")


def checked_study(model: Model, config: Config, design: Design) -> Study:
    """Return the study with the model's own spelling of every output, and every other name in it checked.

    A function declares no outputs, so the names of its outputs can be checked only once it has run.
    """
    single_outputs = [output.name for output in model.outputs if not output.dimensions]
    if model.outputs:
        for name in config.convergence.outputs or ():
            names.lookup("output", name, [output.name for output in model.outputs])
    if model.outputs and config.surrogate.outputs:
        outputs = [names.lookup("output", name, single_outputs) for name in config.surrogate.outputs]
        config = config.model_copy(update={"surrogate": config.surrogate.model_copy(update={"outputs": outputs})})

    study = config.study(model.screening)
    if screening := study.screening:
        if model.outputs:
            screening = _with_exact_outputs(screening, single_outputs)
        study = study.model_copy(update={"screening": _with_classes(model, screening, design)})

    # Looking up a parameter raises if the model lacks it.
    if trend := study.surrogate.trend:
        for name in (trend.along, *trend.designs):
            model.parameter(name)
    if study.analysis.extrapolate:
        model.parameter(Constraint.parse(study.analysis.extrapolate).name)
    return study


def _check_names(model: Model) -> None:
    """Raise unless every parameter, output, entry of a list and dimension can have a column of its own name."""
    owners: dict[str, str] = {}
    for parameter in model.parameters:
        check_name(parameter.name, "parameter", model.has_fields)
        owners[parameter.name] = f"the parameter {parameter.name}"
    dimension_sizes: dict[str, int] = {}
    for output in model.outputs:
        check_name(output.name, "output", model.has_fields)
        needed = {output.name, *(entry_name(output.name, index) for index in np.ndindex(*output.dimensions.values()))}
        for dimension, size in output.dimensions.items():
            check_name(dimension, "dimension", model.has_fields)
            if dimension not in dimension_sizes:
                needed.add(dimension)
                dimension_sizes[dimension] = size
            elif dimension_sizes[dimension] != size:
                raise InputError(
                    f"the dimension {dimension} is declared with the sizes {dimension_sizes[dimension]} and {size}"
                )
        if clashes := needed & owners.keys():
            name = min(clashes)
            raise InputError(f"{owners[name]} and the output {output.name} both need the name {name}: rename one")
        owners |= dict.fromkeys(needed, f"the output {output.name}")


def _with_exact_outputs(screening: ScreeningSettings, outputs: Sequence[str]) -> ScreeningSettings:
    exact = {
        "output": names.lookup("output", screening.output, outputs),
        "vetoes": [names.lookup("output", name, outputs) for name in screening.vetoes],
        "veto_limits": names.lookup_keys("output", screening.veto_limits, outputs),
    }
    return screening.model_copy(update=exact)


def _with_classes(model: Model, screening: ScreeningSettings, design: Design) -> ScreeningSettings:
    """Check the levels that discounts go by, and return the screening for a design that may not use those levels.

    A design can give a number in place of a level, such as a modulus in place of a bone quality. The screening then
    goes by that number, with each level's magnitude as the typical value of its class.
    """
    levels = set(screening.discounts).union(*screening.schedules.values())
    if screening.classes or not (levels or screening.by):
        return screening
    parameter = model.parameter(screening.by) if screening.by else None
    if parameter is None or (levels and not parameter.levels):
        raise InputError("screening.discounts need screening.by, a parameter with named levels")
    for level in levels:
        parameter.canonical(level)
    stand_in = model.stand_ins.get(parameter.name)
    if stand_in not in design.axes:
        return screening
    classes = dict(zip(parameter.levels, parameter.magnitudes, strict=True))
    return screening.model_copy(update={"by": stand_in, "classes": classes})
