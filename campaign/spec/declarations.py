"""Checking, before any solve, that what a model declares and what the campaign file says of it fit together."""

from typing import Any

import numpy as np

from osseo import names
from osseo.campaign.store.rows import check_name
from osseo.errors import InputError
from osseo.solver.model import Model
from osseo.surrogate.constraints import Constraint
from osseo.surrogate.settings import Study

from .config import Config
from .design import Design, Range


def check_declarations(model: Model, config: Config) -> None:
    """Refuse names that would collide in the store or in a table, and settings that the model cannot heed."""
    columns: dict[str, str] = {}
    for parameter in model.parameters:
        check_name(parameter.name, "parameter", model.has_fields)
        columns[parameter.name] = f"the parameter {parameter.name}"
    sizes: dict[str, int] = {}
    for output in model.outputs:
        check_name(output.name, "output", model.has_fields)
        places = np.ndindex(*output.dimensions.values())
        claims = {output.name, *("_".join([output.name, *(str(at + 1) for at in place)]) for place in places)}
        for name, size in output.dimensions.items():
            check_name(name, "dimension", model.has_fields)
            if name not in sizes:
                claims.add(name)
            if sizes.setdefault(name, size) != size:
                raise InputError(f"the dimension {name} is declared with the sizes {sizes[name]} and {size}")
        if both := sorted(claims & columns.keys()):
            raise InputError(
                f"{columns[both[0]]} and the output {output.name} both need the name {both[0]}: rename one"
            )
        columns |= dict.fromkeys(claims, f"the output {output.name}")
    ours = {
        "solver.method": config.solver.method != "auto",
        "fields.vtu": config.fields.vtu,
        "mesh.audit": config.mesh.audit,
    }
    for key, given in ours.items():
        if given and not model.has_fields:
            raise InputError(f"{key} has no effect on {model.name}, which does not use Osseo's solver")


def check_logarithms(model: Model, design: Design) -> None:
    for parameter in model.parameters:
        if parameter.log and not parameter.levels and parameter.name in design.axes:
            axis = design.axes[parameter.name]
            distances = (np.array([axis.min, axis.max]) if isinstance(axis, Range) else axis) - parameter.origin
            if not ((distances > 0).all() or (parameter.origin and (distances < 0).all())):
                raise InputError(
                    f"{parameter.name} has log=True, so its values cannot reach or cross {parameter.origin:g}"
                )


def checked_study(model: Model, config: Config, design: Design) -> Study:
    """Return the study with the model's own spelling of every output, and every other name checked."""
    known = [output.name for output in model.outputs if not output.dimensions]

    def spelt(given: Any) -> Any:
        if not (given and model.outputs):  # a function's outputs are known only once it has run
            return given
        if isinstance(given, str):
            return names.lookup("output", given, known)
        return names.lookup_keys("output", given, known) if isinstance(given, dict) else list(map(spelt, given))

    def respelt(settings: Any, *keys: str) -> Any:
        return settings.model_copy(update={key: spelt(getattr(settings, key)) for key in keys})

    if model.outputs:
        for name in config.convergence.outputs or ():
            names.lookup("output", name, (output.name for output in model.outputs))
    study = config.model_copy(update={"surrogate": respelt(config.surrogate, "outputs")}).study(model.screening)
    if screening := study.screening:
        screening = _with_classes(model, respelt(screening, "output", "vetoes", "veto_limits"), design)
        study = study.model_copy(update={"screening": screening})
    trend = study.surrogate.trend
    for name in (trend.along, *trend.designs) if trend else ():
        model.parameter(name)
    if study.analysis.extrapolate:
        model.parameter(Constraint.parse(study.analysis.extrapolate).name)
    return study


def _with_classes(model: Model, screening: Any, design: Design) -> Any:
    """Where a number stands in for the level that discounts go by, flags must go by that number's class."""
    levels = {level for discounts in (screening.discounts, *screening.schedules.values()) for level in discounts}
    if screening.classes or not (levels or screening.by):
        return screening
    by = model.parameter(screening.by) if screening.by else None
    if levels and not (by and by.levels):
        raise InputError("screening.discounts need screening.by, a parameter with named levels")
    assert by
    for level in levels:
        by.canonical(level)
    if model.stand_ins.get(by.name) not in design.axes:
        return screening
    classes = dict(zip(by.levels, by.magnitudes, strict=True))
    return screening.model_copy(update={"by": model.stand_ins[by.name], "classes": classes})
