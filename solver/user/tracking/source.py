"""A user's Python file, as far as it can be known without running it."""

import ast
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from osseo import names
from osseo.errors import InputError
from osseo.hashing import digest


@dataclass(frozen=True)
class Source:
    """A function or class in a file."""

    file: Path
    name: str
    depends: tuple[Path, ...]
    version: str
    token: str = field(default_factory=secrets.token_hex)
    """Makes a worker that outlives a run import the file again for the next"""

    @classmethod
    def of(cls, file: Path, name: str, depends: Sequence[Path]) -> "Source":
        own = tuple(path.absolute() for path in depends)
        name = names.lookup(f"function or class in {file.name}", name, _definitions(file))
        return cls(file.resolve(), name, own, digest([*with_imports(file.resolve()), *own]))

    def __str__(self) -> str:
        return f"{self.file.name}:{self.name}"

    def files(self) -> list[Path]:
        return [*with_imports(self.file), *self.depends]

    def definition(self) -> ast.FunctionDef | ast.ClassDef:
        return _definitions(self.file)[self.name]


def with_imports(file: Path, folders: Sequence[Path] = ()) -> list[Path]:
    """Return the file, and the modules that it imports from beside it or from those folders."""
    files = [file]
    for path in files:  # grows as it goes
        for top in imported_packages(path):
            for folder in (file.parent, *folders):
                found = [*folder.glob(f"{top}.py"), *sorted((folder / top).rglob("*.py"))]
                files += [one for one in found if one not in files]
    return [file, *sorted(files[1:])]


def imported_packages(file: Path) -> set[str]:
    modules = []
    for node in ast.walk(_parse(file)):
        if isinstance(node, ast.Import):
            modules += [one.name for one in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules} - {"osseo"}


def literal_texts(file: Path) -> Iterator[str]:
    for node in ast.walk(_parse(file)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _definitions(file: Path) -> dict[str, ast.FunctionDef | ast.ClassDef]:
    return {node.name: node for node in _parse(file).body if isinstance(node, ast.FunctionDef | ast.ClassDef)}


def _parse(path: Path) -> ast.Module:
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None


def tested_files(file: Path) -> Iterator[str]:
    """Yield the file names, with a suffix, whose existence the code tests."""
    for node in ast.walk(_parse(file)):
        if isinstance(node, ast.Call) and re.search(r"(exists|is_?file)$", ast.unparse(node.func)):
            for part in ast.walk(node):
                if isinstance(part, ast.Constant) and re.fullmatch(r"\w[\w./ -]*\.\w+", str(part.value)):
                    yield str(part.value)


def environment_variables(file: Path) -> list[str]:
    """Return the names of the environment variables that the code looks up."""
    return re.findall(r"(?:environ\[|environ\.get\(|getenv\()'(\w+)'", ast.unparse(_parse(file)))
