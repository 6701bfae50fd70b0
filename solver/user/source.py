"""A user's Python file: its version, and importing it in a child process."""

import ast
import hashlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...errors import InputError, OsseoError, describe, unknown


@dataclass(frozen=True)
class Source:
    """A function or class in a file."""

    file: Path
    name: str
    depends: tuple[Path, ...]
    version: str

    @classmethod
    def of(cls, file: Path, name: str, depends: Sequence[Path]) -> "Source":
        own = tuple(path.resolve() for path in depends)
        return cls(file.resolve(), name, own, digest([*with_imports(file), *own]))

    def __str__(self) -> str:
        return f"{self.file.name}:{self.name}"

    def definition(self) -> ast.FunctionDef | ast.ClassDef:
        found = {node.name: node for node in _parse(self.file).body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        if self.name not in found:
            raise unknown(f"function or class in {self.file.name}", self.name, found)
        return found[self.name]

    def explain(self, error: Exception) -> str:
        """The error, with the last line of the user's own code that it passed through."""
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in _imported_files]
        place = (
            f" ({os.path.relpath(frames[-1].filename, self.file.parent)}, line {frames[-1].lineno})" if frames else ""
        )
        return describe(error) + place


def short_hash(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def digest(paths: Sequence[Path]) -> str:
    """A hash of the content of files and folders."""
    total = hashlib.sha256()
    for path in paths:
        if not path.exists():
            raise InputError(f"no such file: {path}")
        for file in (
            sorted(one for one in path.rglob("*") if one.is_file() and one.suffix != ".pyc")
            if path.is_dir()
            else [path]
        ):
            with file.open("rb") as content:
                total.update(hashlib.file_digest(content, "sha256").digest())
    return total.hexdigest()[:16]


def with_imports(file: Path) -> list[Path]:
    """The file, and the modules beside it that it imports."""
    files = [file]
    for path in files:  # grows as it goes
        for node in ast.walk(_parse(path)):
            modules = [one.name for one in node.names] if isinstance(node, ast.Import) else []
            modules += [node.module] if isinstance(node, ast.ImportFrom) and node.module else []
            for top in {module.partition(".")[0] for module in modules} - {"osseo"}:
                found = [*file.parent.glob(f"{top}.py"), *sorted((file.parent / top).rglob("*.py"))]
                files += [one for one in found if one not in files]
    return [file, *sorted(files[1:])]


def _parse(path: Path) -> ast.Module:
    if not path.is_file():
        raise InputError(f"no such file: {path}")
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None


@lru_cache(1)
def load(source: Source) -> Any:
    file = source.file
    if Source.of(file, source.name, source.depends) != source:
        raise OsseoError(f"{file.name}, or a file that it uses, changed during the run: run the campaign again")
    for name, module in list(sys.modules.items()):  # a worker may outlive an earlier version
        if getattr(module, "__file__", None) in _imported_files:
            del sys.modules[name]
    _imported_files.update(map(str, with_imports(file)))
    sys.dont_write_bytecode = True  # its timestamps miss an edit within the same second
    sys.path.insert(0, str(file.parent))
    os.chdir(file.parent)
    spec = importlib.util.spec_from_file_location(f"osseo_model_{file.stem}", file)
    if not (spec and spec.loader):
        raise InputError(f"{file} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise OsseoError(f"cannot import {file.name}: {source.explain(error)}") from None
    return getattr(module, source.name)


_imported_files: set[str] = set()
