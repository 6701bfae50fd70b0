"""The base class of every table in a campaign file."""

from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

from . import names


class StrictModel(BaseModel):
    """Settings that cannot be changed once read, and that refuse unknown keys, infinity and NaN.

    Wherever a field offers a fixed set of choices with `Literal`, the user may spell the choice loosely, as `SLURM`
    for `slurm`. The field always holds the exact spelling.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _spell_choices_exactly(cls, value: object, info: ValidationInfo) -> object:
        name = str(info.field_name)
        return _with_exact_choices(name, value, cls.model_fields[name].annotation)


def alternatives(annotation: object) -> Iterator[object]:
    """Yield the types that an annotation allows: each member of a union, without any `Annotated` around it."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from alternatives(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from alternatives(member)
    else:
        yield annotation


def _with_exact_choices(name: str, value: object, annotation: object) -> object:
    """Return the value with each loosely spelled choice replaced by the exact one, inside lists and tables too.

    Anything that is not recognised stays as it is, for pydantic to refuse.
    """
    for allowed in alternatives(annotation):
        origin, arguments = get_origin(allowed), get_args(allowed)
        if origin is Literal and isinstance(value, str):
            return names.find(name, value, arguments) or value
        if origin is list and isinstance(value, list):
            return [_with_exact_choices(name, entry, arguments[0]) for entry in value]
        if origin is dict and isinstance(value, dict):
            return {key: _with_exact_choices(name, entry, arguments[1]) for key, entry in value.items()}
    return value
