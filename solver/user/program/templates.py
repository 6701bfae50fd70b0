"""Filling in the input files of a user's program, which are Jinja templates."""

import traceback
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import jinja2.filters
import jinja2.meta
import jinja2.nodes
import jinja2.sandbox

from osseo.errors import InputError, OsseoError, describe


class _Number(float):
    """It prints with 12 digits wherever it becomes text. CalculiX, for one, reads only 20 characters of a number."""

    def __str__(self) -> str:
        return f"{float(self):.12g}"


def _short(value: Any) -> Any:
    return _Number(value) if isinstance(value, float) else value


@jinja2.pass_eval_context
def _join(context: Any, values: Iterable[Any], *arguments: Any, **options: Any) -> str:
    return jinja2.filters.sync_do_join(context, map(_short, values), *arguments, **options)


_TEMPLATES = jinja2.sandbox.SandboxedEnvironment(
    undefined=jinja2.StrictUndefined, keep_trailing_newline=True, trim_blocks=True, finalize=_short
)
_TEMPLATES.filters["join"] = _join
_template = lru_cache(_TEMPLATES.from_string)


def filled(name: str, text: str, values: Mapping[str, Any]) -> str:
    """Return a template with the values in it. `name` is empty for a word of the command."""
    try:
        return _template(text).render({key: _short(value) for key, value in values.items()})
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "<template>"]
        place = f"{name}, line {lines[-1]}" if name and lines else name or "the command"
        raise OsseoError(f"{describe(error)} ({place})") from None


def variables(texts: Mapping[str, str]) -> tuple[set[str], set[str]]:
    """Return the templates' variables, and those of them that are compared with text, as in `locked == "true"`."""
    found, compared = set[str](), set[str]()
    for where, text in texts.items():
        try:
            tree = _TEMPLATES.parse(text)
            found |= jinja2.meta.find_undeclared_variables(tree)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{where}, line {error.lineno}: {error.message}") from None
        if list(jinja2.meta.find_referenced_templates(tree)):
            raise InputError(f"{where} includes another template, which is not supported: put its text in this one")
        for comparison in tree.find_all(jinja2.nodes.Compare):
            if any(isinstance(part.value, str) for part in comparison.find_all(jinja2.nodes.Const)):
                compared |= {part.name for part in comparison.find_all(jinja2.nodes.Name)}
    return found, compared
