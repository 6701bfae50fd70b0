"""What the syntax tree of a user's function shows about its arguments and how it uses them."""

import ast
import re
from dataclasses import dataclass

from osseo.solver.model import Value

_PLAIN_TYPES = {"float", "int", "bool", "str"}


@dataclass(frozen=True)
class Argument:
    """An argument that can be passed by keyword."""

    name: str
    annotation: str = ""
    """`float`, `int`, `bool` or `str` if it is annotated as that, perhaps with None, and else empty."""
    has_default: bool = False
    default: Value | None = None
    """Its default if that is a literal number, text or boolean, and else None."""


def keyword_arguments(function: ast.FunctionDef) -> dict[str, Argument]:
    """Return the named arguments that can be passed by keyword, by name."""
    signature = function.args
    # Positional defaults belong to the last arguments.
    defaults: dict[ast.arg, ast.expr | None] = dict(zip(signature.args[::-1], signature.defaults[::-1], strict=False))
    defaults.update(zip(signature.kwonlyargs, signature.kw_defaults, strict=True))
    arguments = {}
    for node in (*signature.args, *signature.kwonlyargs):
        default = defaults.get(node)
        arguments[node.arg] = Argument(node.arg, _plain_type(node.annotation), default is not None, _literal(default))
    return arguments


def may_use(function: ast.FunctionDef, argument: str) -> bool:
    """Return whether a function may use an argument: by its name, through `locals()` or `vars()`, or in a decorator."""
    if function.decorator_list:
        return True
    return not _names_in(function).isdisjoint({argument, "locals", "vars"})


def compared_with_text(function: ast.FunctionDef) -> set[str]:
    """Return the names in comparisons such as `locked == "true"`, which a boolean would never satisfy."""
    compared = set()
    for node in ast.walk(function):
        if isinstance(node, ast.Compare) and _contains_text(node):
            compared |= _names_in(node)
    return compared


def keys_looked_up(function: ast.FunctionDef, mapping: str) -> list[object] | None:
    """Return the literal keys that a function looks up in a variable, or None if it uses it in any other way too.

    The look-ups that count are `mapping["key"]`, `mapping.get("key")` and `mapping.pop("key")`.
    """
    keys: list[object] = []
    use_count = 0
    for node in ast.walk(function):
        match node:
            case ast.Name(name) if name == mapping:
                use_count += 1
            case ast.Subscript(ast.Name(name), ast.Constant(key)) if name == mapping:
                keys.append(key)
            case ast.Call(ast.Attribute(ast.Name(name), "get" | "pop"), [ast.Constant(key), *_]) if name == mapping:
                keys.append(key)
    return keys if use_count == len(keys) else None


def _names_in(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _contains_text(tree: ast.AST) -> bool:
    return any(isinstance(node, ast.Constant) and isinstance(node.value, str) for node in ast.walk(tree))


def _literal(node: ast.expr | None) -> Value | None:
    if node is None:
        return None
    try:
        value = ast.literal_eval(node)
    except ValueError:
        return None
    return value if isinstance(value, str | int | float) else None


def _plain_type(annotation: ast.expr | None) -> str:
    if annotation is None:
        return ""
    words = set(re.findall(r"\w+", ast.unparse(annotation))) - {"None", "Optional", "typing"}
    if len(words) == 1 and words <= _PLAIN_TYPES:
        return words.pop()
    return ""
