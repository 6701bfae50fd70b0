"""Filling in the input files and the command of a user's program, which are Jinja templates."""

import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jinja2.filters
import jinja2.meta
import jinja2.nodes
import jinja2.sandbox

from osseo.errors import InputError, OsseoError, describe


class _ShortFloat(float):
    """A float that has 12 digits wherever it becomes text. CalculiX, for one, reads only 20 characters of a number."""

    def __str__(self) -> str:
        return f"{float(self):.12g}"


def _shorten(value: object) -> object:
    return _ShortFloat(value) if isinstance(value, float) else value


@jinja2.pass_eval_context
def _join_shortened(
    context: jinja2.nodes.EvalContext, values: Iterable[object], *arguments: Any, **options: Any
) -> str:
    """Jinja's filter `join`, with short floats. The original makes text of them before `finalize` sees them."""
    return jinja2.filters.sync_do_join(context, map(_shorten, values), *arguments, **options)


_ENVIRONMENT = jinja2.sandbox.SandboxedEnvironment(
    undefined=jinja2.StrictUndefined, keep_trailing_newline=True, trim_blocks=True, finalize=_shorten
)
_ENVIRONMENT.filters["join"] = _join_shortened
_compile = lru_cache(_ENVIRONMENT.from_string)


@dataclass(frozen=True)
class TemplateVariables:
    """The variables that some templates need values for."""

    names: set[str]
    compared_with_text: set[str]
    """The names in comparisons such as `locked == "true"`, which a boolean would never satisfy."""


def fill(template: str, values: Mapping[str, object], file_name: str = "") -> str:
    """Return a template with the values in it. `file_name` is for errors, and is empty for a word of the command."""
    try:
        return _compile(template).render({name: _shorten(value) for name, value in values.items()})
    except Exception as error:
        raise OsseoError(f"{describe(error)} ({_place_of(error, file_name)})") from None


def _place_of(error: Exception, file_name: str) -> str:
    """Return where in a template an error arose. Jinja adds the template's lines to the traceback."""
    if not file_name:
        return "the command"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
    return f"{file_name}, line {lines[-1]}" if lines else file_name


def find_variables(templates: Mapping[str, str]) -> TemplateVariables:
    """Return the variables of some templates, each of which is given under the name that an error should call it.

    Raise if a template is not valid, or includes another.
    """
    names: set[str] = set()
    compared_with_text: set[str] = set()
    for title, template in templates.items():
        try:
            tree = _ENVIRONMENT.parse(template)
            names |= jinja2.meta.find_undeclared_variables(tree)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{title}, line {error.lineno}: {error.message}") from None
        if list(jinja2.meta.find_referenced_templates(tree)):
            raise InputError(f"{title} includes another template, which is not supported: put its text in this one")
        for comparison in tree.find_all(jinja2.nodes.Compare):
            if any(isinstance(constant.value, str) for constant in comparison.find_all(jinja2.nodes.Const)):
                compared_with_text |= {variable.name for variable in comparison.find_all(jinja2.nodes.Name)}
    return TemplateVariables(names, compared_with_text)
