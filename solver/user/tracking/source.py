"""The identity of a user's Python model: where its code is, and a version that covers its declared inputs."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from osseo import names
from osseo.hashing import digest

from .syntax import Definition, definitions, with_local_imports


@dataclass(frozen=True)
class Source:
    """A function or class in a user's file. The driver makes this record, and workers import the code by it."""

    file: Path
    name: str
    depends: tuple[Path, ...]
    """The further files and folders that the campaign file declares as inputs."""
    version: str
    """A hash of the content of `files()`."""
    run_token: str = field(default_factory=secrets.token_hex)
    """Differs from run to run, so that a worker that outlives one run imports the file again for the next."""

    @classmethod
    def of(cls, file: Path, name: str, depends: Sequence[Path]) -> "Source":
        """Return the source as it is on the disk now. Raise if the file defines nothing of that name."""
        name = names.lookup(f"function or class in {file.name}", name, definitions(file))
        file = file.resolve()
        depends = tuple(path.absolute() for path in depends)
        return cls(file, name, depends, version=digest([*with_local_imports(file), *depends]))

    def __str__(self) -> str:
        return f"{self.file.name}:{self.name}"

    def files(self) -> list[Path]:
        """Return the declared inputs: the file, the modules next to it that it imports, and `depends`."""
        return [*with_local_imports(self.file), *self.depends]

    def definition(self) -> Definition:
        """Return the syntax tree of the function or class."""
        return definitions(self.file)[self.name]
