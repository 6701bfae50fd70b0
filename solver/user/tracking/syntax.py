"""What the syntax tree of a user's Python file shows. Nothing here runs the file."""

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from osseo.errors import InputError

Definition = ast.FunctionDef | ast.ClassDef

_EXISTENCE_TEST = re.compile(r"(exists|is_?file)$")
_FILE_NAME_WITH_SUFFIX = re.compile(r"\w[\w./ -]*\.\w+")
_VARIABLE_LOOKUP = re.compile(r"(?:environ\[|environ\.get\(|getenv\()'(\w+)'")


def parse(file: Path) -> ast.Module:
    """Return a file's syntax tree. Raise an InputError if the file is missing or is not valid Python."""
    if not file.is_file():
        raise InputError(f"no such file: {file}")
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}") from None


def definitions(file: Path) -> dict[str, Definition]:
    """Return the functions and classes at the top level of a file, by name."""
    return {node.name: node for node in parse(file).body if isinstance(node, Definition)}


def imported_packages(file: Path) -> set[str]:
    """Return the top-level names of all that a file imports, even inside functions, except for Osseo itself."""
    modules = []
    for node in ast.walk(parse(file)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules} - {"osseo"}


def with_local_imports(file: Path, folders: Sequence[Path] = ()) -> list[Path]:
    """Return the file, followed by the modules that it imports from its own folder or from `folders`, in sorted order.

    Their imports are followed in turn. An imported package counts with all its modules.
    """
    found = {file}
    unread = [file]
    while unread:
        for package in imported_packages(unread.pop(0)):
            for folder in (file.parent, *folders):
                modules = {*folder.glob(f"{package}.py"), *(folder / package).rglob("*.py")}
                unread += sorted(modules - found)
                found |= modules
    return [file, *sorted(found - {file})]


def files_tested_for_existence(file: Path) -> Iterator[str]:
    """Yield the file names in calls such as `os.path.exists("extra.txt")`. Only names with a suffix count."""
    for node in ast.walk(parse(file)):
        if isinstance(node, ast.Call) and _EXISTENCE_TEST.search(ast.unparse(node.func)):
            constants = [str(part.value) for part in ast.walk(node) if isinstance(part, ast.Constant)]
            yield from filter(_FILE_NAME_WITH_SUFFIX.fullmatch, constants)


def environment_variables(file: Path) -> list[str]:
    """Return the environment variables that a file looks up by a literal name."""
    return _VARIABLE_LOOKUP.findall(ast.unparse(parse(file)))  # unparsing drops comments and unifies the quotes


def literal_texts(file: Path) -> Iterator[str]:
    """Yield every string literal in a Python file. Any of them may be the name of an input."""
    for node in ast.walk(parse(file)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
