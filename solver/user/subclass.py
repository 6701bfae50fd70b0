"""A user's own class of model, such as a parametric Gmsh geometry for our solver.

Only child processes import its file. The driver holds a stand-in that knows what it declares.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...errors import InputError, OsseoError
from ..model import Case, Model, Result
from ..settings import MeshSettings, RunSettings
from .source import Source, load


class StandIn(Model):
    """Make it in a child process."""

    def __init__(self, source: Source) -> None:
        model = _instance(source)
        self.source, self.name, self.version = source, str(source), source.version
        self.parameters, self.outputs, self.screening = (
            tuple(model.parameters),
            tuple(model.outputs),
            dict(model.screening),
        )
        self.meshed, self.has_fields, self.sweep = model.meshed, model.has_fields, tuple(model.sweep)

    def prepare(self) -> None:
        _instance(self.source).prepare()

    def run(self, cases: Sequence[Case], mesh: MeshSettings, settings: RunSettings) -> Iterator[Result]:
        return _instance(self.source).run(cases, mesh, settings)

    def mesh(self, p: Any, settings: MeshSettings) -> Any:
        return _instance(self.source).mesh(p, settings)

    def export_deck(self, field_file: Path, deck: Path) -> None:
        _instance(self.source).export_deck(field_file, deck)


@lru_cache(1)
def _instance(source: Source) -> Any:
    try:
        if not issubclass(kind := load(source), Model):
            raise InputError(f"{source} must be a function, or a subclass of osseo.modelling.FiniteElementModel")
        model = kind()
        model.name, _ = str(source), model.parameters
    except Exception as error:
        raise InputError(
            source.explain(error) if isinstance(error, OsseoError) else f"{source}: {source.explain(error)}"
        ) from None
    return model
